package media

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The first line of streams is spelt as ffmpeg 7 does, and the others as ffmpeg 4 does.
const sampleReport = `Input #0, mov,mp4,m4a,3gp,3g2,mj2, from 'file:a.mp4':
  Stream #0:0[0x1](und): Video: hevc (Main 10) (hvc1 / 0x31637668), yuv420p10le(tv, bt709), 832x480, 509 kb/s, 23.98 fps, 24 tbr
    Stream #0:1(und): Audio: aac (LC) (mp4a / 0x6134706D), 24000 Hz, stereo, fltp, 100 kb/s (default)
    Stream #0:2: Audio: pcm_s16le, 48000 Hz, 3 channels, s16
    Stream #0:3(und): Subtitle: mov_text (tx3g / 0x67337874)
Stream mapping:
    Stream #0:0(und): Video: pam, rgb24, 832x480
`

const sampleHashes = "#tb 0: 1/90000\n0, 0, 0, 3750, 6, aa\n1, 0, 0, 1024, 8, bb\n0, 45000, 45000, 3750, 6, cc\n"

func TestStreamReportListsEveryInputStream(t *testing.T) {
	assert.Equal(t, streamReport{format: "hevc yuv420p10le", fps: 23.98, audioCount: 2, parameters: []string{
		"stream1=video:hevc:yuv420p10le(tv,bt709)", "stream2=audio:aac:24000Hz:stereo", "stream3=audio:pcm_s16le:48000Hz:3channels", "stream4=subtitle",
	}}, parseStreamReport(sampleReport))
}

func TestStreamHashesIgnoreInterleaving(t *testing.T) {
	readLines := func(lines ...string) streamHashes {
		hashes, err := readStreamHashes(strings.NewReader(strings.Join(lines, "\n")))
		require.NoError(t, err)
		return hashes
	}
	lines := strings.Split(sampleHashes, "\n")
	expected := readLines(sampleHashes)
	assert.Equal(t, []float64{0, 0.5}, expected.timestamps)
	assert.Equal(t, expected, readLines(lines[2], lines[1], lines[3]))
	assert.NotEqual(t, expected.digest, readLines(lines[1], lines[3]).digest)
	assert.NotEqual(t, expected.digest, readLines(strings.Replace(sampleHashes, "bb", "bc", 1)).digest)
}

func FuzzFFmpegOutput(f *testing.F) {
	f.Add(sampleReport)
	f.Add(sampleHashes)
	f.Fuzz(func(t *testing.T, text string) {
		report := parseStreamReport(text)
		assert.LessOrEqual(t, report.audioCount, len(report.parameters))
		if hashes, err := readStreamHashes(strings.NewReader(text)); err == nil {
			assert.False(t, len(hashes.timestamps) > 0 && len(hashes.digest) == 0)
		}
	})
}
