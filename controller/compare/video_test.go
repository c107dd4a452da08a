package compare

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine/python"
)

// findFFmpeg skips the test if neither PATH nor the testbed has ffmpeg. In CI that is a failure.
func findFFmpeg(t *testing.T) string {
	path, err := exec.LookPath("ffmpeg")
	if err != nil {
		path = python.FindBundledFFmpeg(filepath.Join(os.Getenv("SGL_TESTBED"), "venv/bin/python"))
	}
	if path == "" {
		require.Empty(t, os.Getenv("SGL_REQUIRE_ALL"), "this test needs ffmpeg")
		t.Skip("skipped: it needs ffmpeg on PATH or in the testbed")
	}
	return path
}

// encodeClip runs ffmpeg on a test pattern (input 0) and a stereo tone (input 1). The last word of arguments names the file.
func encodeClip(t *testing.T, ffmpeg, arguments string) string {
	const inputs = "-v error -f lavfi -i testsrc2=size=160x96:rate=8:duration=1 -f lavfi -i aevalsrc=0.2*sin(2000*t)*sin(7*t)|0.1*sin(5000*t):d=1 "
	words := strings.Fields(inputs + arguments)
	command := exec.Command(ffmpeg, words...)
	command.Dir = t.TempDir()
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return filepath.Join(command.Dir, words[len(words)-1])
}

func TestVideosAreClassified(t *testing.T) {
	const (
		h264        = " -crf 12 a.mp4"
		twoStreams  = "-map 0 -map 1 -map 1 -c:v ffv1 -c:a pcm_s24le "
		tenBits     = "-c:v ffv1 -an -vf format=yuv420p10le"
		halfVisible = "-an -vf format=yuva420p,geq=lum=lum(X\\,Y):cb=cb(X\\,Y):cr=cr(X\\,Y):a=255*gt(X\\,80)"
		alphaScaled = halfVisible + ",lutyuv=a=val/2"
		laterCast   = "-an -vf eq=brightness=0.1:enable=gte(n\\,4)"
	)
	ffmpeg := findFFmpeg(t)
	for name, test := range map[string]struct {
		baseline, candidate string
		class               campaign.Class
		finding             string
	}{
		"another container layout": {h264, "-movflags faststart -metadata title=other" + h264, campaign.Exact, ""},
		"rounding":                 {h264, "-vf noise=alls=2:allf=t+u:all_seed=1 -af volume=1.004" + h264, campaign.Lossless, ""},
		"flicker":                  {h264, "-vf eq=brightness=0.05-0.1*mod(n\\,2):eval=frame" + h264, campaign.High, "flicker is"},
		"a lost channel":           {h264, "-af pan=stereo|c0=c0|c1=0*c1" + h264, campaign.High, "spectrum distance is"},
		"late audio":               {"-c:a flac a.mkv", "-af asetpts=PTS+0.08/TB -c:a flac a.mkv", campaign.High, "spectrogram distance is"},
		"mono audio":               {h264, "-ac 1" + h264, campaign.High, "stream2=audio:aac:44100Hz:mono"},
		"added audio":              {"-an" + h264, h264, campaign.High, "workload_changed"},
		"the second audio stream":  {twoStreams + "a.mkv", twoStreams + "-filter:a:1 volume=0.2 a.mkv", campaign.High, "spectrum distance is"},
		"a low bit of audio":       {twoStreams + "a.mkv", twoStreams + "-filter:a:1 volume=1.000002 a.mkv", campaign.Lossless, ""},
		"the second video stream":  {"-map 0 -map 0 -c:v ffv1 a.mkv", "-map 0 -map 0 -c:v ffv1 -filter:v:1 negate a.mkv", campaign.Lossless, ""},
		"a low bit of ten":         {tenBits + " a.mkv", tenBits + ",lutyuv=y=val+1 a.mkv", campaign.Lossless, ""},
		"alpha in FFV1":            {halfVisible + " -c:v ffv1 a.mkv", alphaScaled + " -c:v ffv1 a.mkv", campaign.High, "alpha error is"},
		"alpha in VP9":             {halfVisible + " -c:v libvpx-vp9 a.webm", alphaScaled + " -c:v libvpx-vp9 a.webm", campaign.High, "alpha error is"},
		"alpha in lossy WebP":      {halfVisible + " -c:v libwebp_anim a.webp", alphaScaled + " -c:v libwebp_anim a.webp", campaign.High, "alpha error is"},
		"later frames of a WebP":   {"-an -lossless 1 a.webp", laterCast + " -lossless 1 a.webp", campaign.High, "frame 5"},
		"later frames of an APNG":  {"-an a.apng", laterCast + " a.apng", campaign.High, "frame 5"},
		"the last delay of a GIF":  {"-an a.gif", "-an -final_delay 300 a.gif", campaign.Lossless, "at other times"},
	} {
		t.Run(name, func(t *testing.T) {
			report, err := MeasurePaths(encodeClip(t, ffmpeg, test.baseline), encodeClip(t, ffmpeg, test.candidate), Options{FFmpeg: ffmpeg})
			require.NoError(t, err)
			assert.Equal(t, test.class, report.QualityClass)
			assert.Equal(t, test.finding == "", len(report.Findings) == 0, "%s", report.Findings)
			assert.Contains(t, report.Findings.String(), test.finding)
		})
	}
}

func TestAFileWithoutVideoIsUnreadable(t *testing.T) {
	ffmpeg := findFFmpeg(t)
	report, err := MeasurePaths(encodeClip(t, ffmpeg, "a.mp4"), encodeClip(t, ffmpeg, "-vn a.mp4"), Options{FFmpeg: ffmpeg})
	require.NoError(t, err)
	assert.Equal(t, "bad_media: a.mp4 is unreadable: it has audio and no video stream.", report.Findings.String())
}
