package media

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/gif"
	"io"
	"slices"
	"time"

	"golang.org/x/image/riff"
	"golang.org/x/image/webp"
)

// readWebP returns the frames of an animation, which x/image/webp does not decode. A still image has no layers.
func readWebP(data []byte, canvas image.Rectangle) (layers []layer, parameters []string, err error) {
	_, chunks, err := riff.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, nil, err
	}
	for {
		id, _, chunk, err := chunks.Next()
		if errors.Is(err, io.EOF) {
			return layers, parameters, nil
		}
		if err != nil {
			return nil, nil, err
		}
		payload, err := io.ReadAll(chunk)
		if err != nil {
			return nil, nil, err
		}
		switch name := string(id[:]); {
		case name == "VP8 ":
			parameters = append(parameters, "webp_compression=lossy")
		case name == "VP8L":
			parameters = append(parameters, "webp_compression=lossless")
		case name == "ANIM" && len(payload) >= 6:
			parameters = append(parameters, fmt.Sprintf("loop_count=%d", binary.LittleEndian.Uint16(payload[4:])))
		case name == "ANMF":
			frame, err := parseWebPFrame(payload, canvas)
			if err != nil {
				return nil, nil, fmt.Errorf("WebP frame %d: %w", len(layers)+1, err)
			}
			layers = append(layers, frame)
		}
	}
}

// parseWebPFrame reads the payload of an ANMF chunk: five 24-bit fields, a byte of flags, and the chunks of a still image.
func parseWebPFrame(payload []byte, canvas image.Rectangle) (layer, error) {
	const headerSize, disposeFlag, replaceFlag = 16, 1, 2
	if len(payload) < headerSize {
		return layer{}, fmt.Errorf("its header has %d of %d bytes", len(payload), headerSize)
	}
	readField := func(index int) int { return int(binary.LittleEndian.Uint32(payload[3*index:]) & 0xffffff) }
	frame := layer{
		bounds:   image.Rect(0, 0, readField(2)+1, readField(3)+1).Add(image.Pt(2*readField(0), 2*readField(1))),
		duration: time.Duration(readField(4)) * time.Millisecond, operator: draw.Over,
	}
	if !frame.bounds.In(canvas) {
		return layer{}, fmt.Errorf("its rectangle %v lies outside the canvas %v", frame.bounds, canvas)
	}
	if payload[headerSize-1]&disposeFlag != 0 {
		frame.disposal = gif.DisposalBackground
	}
	if payload[headerSize-1]&replaceFlag != 0 {
		frame.operator = draw.Src
	}
	frame.decode = func() (image.Image, error) {
		return webp.Decode(bytes.NewReader(buildStillWebP(payload[6:12], payload[headerSize:])))
	}
	return frame, nil
}

// buildStillWebP wraps the chunks of one frame in a file. size is the frame's two 24-bit size fields.
func buildStillWebP(size, chunks []byte) []byte {
	const alphaFlag = 0x10
	flags := make([]byte, 4)
	if bytes.HasPrefix(chunks, []byte("ALPH")) {
		flags[0] = alphaFlag
	}
	body := slices.Concat([]byte("WEBPVP8X\x0a\x00\x00\x00"), flags, size, chunks)
	return slices.Concat([]byte("RIFF"), binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body)
}
