package media

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
)

var (
	streamLine    = regexp.MustCompile(`(?m)^ +Stream #0:\d+\S*: (\w+): (.*)`)
	videoFormat   = regexp.MustCompile(`^(\w+).*?, (\w+)(\([^)]*\))?`)
	audioFormat   = regexp.MustCompile(`^(\w+).*?, (\d+) Hz, ([^,]+)`)
	frameRate     = regexp.MustCompile(`(\d+(?:\.\d+)?) (?:fps|tbr)`)
	alphaMetadata = regexp.MustCompile(`(?im)^ +alpha_mode +: 1`)
)

// streamReport is what ffmpeg prints about its input. format and fps are those of the first video stream.
type streamReport struct {
	format     string
	fps        float64
	parameters []string // one word per stream
	audioCount int
}

func parseStreamReport(text string) (report streamReport) {
	input, _, _ := strings.Cut(text, "\nStream mapping:")
	for index, stream := range streamLine.FindAllStringSubmatch(input, -1) {
		kind, details := strings.ToLower(stream[1]), stream[2]
		properties := []string{kind}
		if video := videoFormat.FindStringSubmatch(details); kind == "video" && video != nil {
			properties = append(properties, video[1], video[2]+video[3])
			if report.format == "" {
				report.format, report.fps = video[1]+" "+video[2], parseFrameRate(details)
			}
		}
		if kind == "audio" {
			report.audioCount++
			if audio := audioFormat.FindStringSubmatch(details); audio != nil {
				properties = append(properties, audio[1], audio[2]+"Hz", audio[3])
			}
		}
		report.parameters = append(report.parameters, fmt.Sprintf("stream%d=%s", index+1, strings.ReplaceAll(strings.Join(properties, ":"), " ", "")))
	}
	return report
}

// parseFrameRate returns 0 if details state no frame rate.
func parseFrameRate(details string) float64 {
	if match := frameRate.FindStringSubmatch(details); match != nil {
		if rate, err := strconv.ParseFloat(match[1], 64); err == nil {
			return rate
		}
	}
	return 0
}

// chooseDecoder returns the input options that select libvpx for a WebM file with alpha, which ffmpeg's own VP8 and VP9
// decoders drop. It ignores errors, since decoding reports them.
func (t Tools) chooseDecoder(path string) []string {
	const matroskaSignature = "\x1a\x45\xdf\xa3"
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	if signature, _ := io.ReadAll(io.LimitReader(file, int64(len(matroskaSignature)))); string(signature) != matroskaSignature {
		return nil
	}
	report, _ := newFFmpegCommand(t.FFmpeg, path, nil).CombinedOutput() // without an output, ffmpeg prints its report and fails
	codec, _, _ := strings.Cut(parseStreamReport(string(report)).format, " ")
	if library, isVPX := map[string]string{"vp8": "libvpx", "vp9": "libvpx-vp9"}[codec]; isVPX && alphaMetadata.Match(report) {
		return []string{"-c:v:0", library}
	}
	return nil
}
