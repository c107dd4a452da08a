package media

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"regexp"
)

var (
	x264Options = regexp.MustCompile(`x264 - core [ -~]*? options: ([ -~]+)`)
	// Thread counts follow the machine, not the quality that was asked for.
	threadOptions = regexp.MustCompile(`\b\w*threads=\d+ ?`)
)

// readEncoderSettings reads the effort and quality that an encoder notes in its own output. That shows a cheaper
// encoding however it was brought about.
func readEncoderSettings(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 1<<20))
	if err != nil {
		return "", err
	}
	if _, data, found := bytes.Cut(head, []byte("IDAT")); bytes.HasPrefix(head, []byte("\x89PNG")) && found && len(data) > 1 {
		return fmt.Sprintf("zlib_effort=%d", data[1]>>6), nil
	}
	if options := x264Options.FindSubmatch(head); options != nil {
		return threadOptions.ReplaceAllString(string(options[1]), ""), nil
	}
	return "", nil
}

// isAnimatedPNG reports whether an acTL chunk precedes the image data.
func isAnimatedPNG(data []byte) bool {
	const signatureSize, framingSize = 8, 12
	for offset := int64(signatureSize); offset+framingSize <= int64(len(data)); offset += framingSize + int64(binary.BigEndian.Uint32(data[offset:])) {
		switch string(data[offset+4 : offset+8]) {
		case "acTL":
			return true
		case "IDAT":
			return false
		}
	}
	return false
}

// listPNGParameters returns the sample layout in the IHDR chunk. A depth under 8 follows the size of the palette, so it counts as 8.
func listPNGParameters(data []byte) []string {
	const depthOffset, colourTypeOffset = 24, 25
	if len(data) <= colourTypeOffset {
		return nil
	}
	return []string{fmt.Sprintf("bit_depth=%d", max(8, data[depthOffset])), fmt.Sprintf("png_colour_type=%d", data[colourTypeOffset])}
}

// listJPEGParameters returns the chroma subsampling and the quantization tables, which the encoder's quality determines.
func listJPEGParameters(data []byte) (parameters []string) {
	const baselineFrame, progressiveFrame, startOfScan, quantizationTables = 0xc0, 0xc2, 0xda, 0xdb
	var tables []byte
	for rest := data[min(2, len(data)):]; len(rest) >= 4; {
		marker, end := rest[1], 2+int(binary.BigEndian.Uint16(rest[2:]))
		if rest[0] != 0xff || marker == 0xff {
			rest = rest[1:] // padding between segments
			continue
		}
		if marker == startOfScan || end < 4 || end > len(rest) {
			break
		}
		segment := rest[4:end]
		rest = rest[end:]
		if marker == quantizationTables {
			tables = append(tables, segment...)
		}
		if marker >= baselineFrame && marker <= progressiveFrame && len(segment) > 7 {
			parameters = append(parameters, fmt.Sprintf("jpeg_subsampling=%dx%d", segment[7]>>4, segment[7]&0xf))
		}
	}
	sum := 0
	for _, step := range tables {
		sum += int(step)
	}
	return append(parameters, fmt.Sprintf("jpeg_mean_quantizer=%.1f", float64(sum)/float64(max(1, len(tables)))),
		fmt.Sprintf("jpeg_tables=%08x", crc32.ChecksumIEEE(tables)))
}
