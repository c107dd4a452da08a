package media

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"sgl-diffusion-engine/evidence"
)

// videoDecoder reads PAM frames from ffmpeg. Each carries its size and depth, so nothing has to be probed first.
// The same process hashes every stream in its native format, so the video is decoded once.
type videoDecoder struct {
	ffmpeg, path string
	command      *exec.Cmd
	frames       *bufio.Reader
	rgba         []byte
	report       bytes.Buffer

	hashReader errgroup.Group
	hashes     streamHashes
}

func newFFmpegCommand(ffmpeg, path string, inputOptions []string, outputs ...string) *exec.Cmd {
	common := []string{"-nostdin", "-hide_banner", "-nostats", "-xerror", "-protocol_whitelist", "file"}
	return exec.Command(ffmpeg, slices.Concat(common, inputOptions, []string{"-i", "file:" + path}, outputs)...)
}

func (t Tools) openVideo(path string) (decoder, error) {
	if t.FFmpeg == "" {
		return nil, errors.New("it is not a still image, a GIF or a WebP, and no ffmpeg was found to decode it as a video")
	}
	v := &videoDecoder{ffmpeg: t.FFmpeg, path: path}
	frameOutput := []string{"-map", "0:v:0", "-vf", "format=rgb24|rgba", "-f", "image2pipe", "-vcodec", "pam", "pipe:1"}
	v.command = newFFmpegCommand(t.FFmpeg, path, t.chooseDecoder(path), slices.Concat(frameOutput, streamHashOptions, []string{"pipe:3"})...)
	hashes, hashWriter, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrTool, err)
	}
	defer hashWriter.Close()
	v.hashReader.Go(func() (err error) {
		defer hashes.Close()
		v.hashes, err = readStreamHashes(hashes)
		return err
	})
	v.command.Stderr, v.command.ExtraFiles = &v.report, []*os.File{hashWriter}
	stdout, err := v.command.StdoutPipe()
	if err == nil {
		err = v.command.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrTool, err)
	}
	v.frames = bufio.NewReader(stdout)
	return v, nil
}

func (v *videoDecoder) next(into *Frame) error {
	if _, err := v.frames.Peek(1); err != nil {
		if v.command.Wait() != nil {
			if streams := parseStreamReport(v.report.String()); streams.audioCount > 0 && streams.format == "" {
				return errors.New("it has audio and no video stream")
			}
			report := strings.TrimSpace(strings.ReplaceAll(v.report.String(), "file:"+v.path, "the file"))
			return fmt.Errorf("ffmpeg: %s", report[strings.LastIndexByte(report, '\n')+1:])
		}
		return io.EOF
	}
	var width, height, depth int
	var tupleType string
	if _, err := fmt.Fscanf(v.frames, "P7\nWIDTH %d\nHEIGHT %d\nDEPTH %d\nMAXVAL 255\nTUPLTYPE %s\nENDHDR\n", &width, &height, &depth, &tupleType); err != nil {
		return fmt.Errorf("ffmpeg wrote no frame header: %w", err)
	}
	if err := into.resize(width, height); err != nil {
		return err
	}
	if depth == 4 {
		return v.readRGBA(into)
	}
	if _, err := io.ReadFull(v.frames, into.RGB); err != nil {
		return io.ErrUnexpectedEOF
	}
	return nil
}

func (v *videoDecoder) readRGBA(into *Frame) error {
	size := 4 * into.Width * into.Height
	v.rgba = slices.Grow(v.rgba[:0], size)[:size]
	if _, err := io.ReadFull(v.frames, v.rgba); err != nil {
		return io.ErrUnexpectedEOF
	}
	for pixel := range slices.Chunk(v.rgba, 4) {
		for channel := range 3 {
			pixel[channel] = byte(int(pixel[channel]) * int(pixel[3]) / 255)
		}
	}
	into.setPixels(v.rgba)
	return nil
}

func (v *videoDecoder) describe(clip *evidence.Clip, content io.Writer) (audio []spectrogram, err error) {
	if err := v.hashReader.Wait(); err != nil {
		return nil, fmt.Errorf("%w: reading ffmpeg's frame hashes: %w", ErrTool, err)
	}
	if _, err := content.Write(v.hashes.digest); err != nil {
		return nil, err
	}
	streams := parseStreamReport(v.report.String())
	clip.Format, clip.FPS, clip.Parameters, clip.Timestamps = streams.format, streams.fps, strings.Join(streams.parameters, " "), v.hashes.timestamps
	for index := range streams.audioCount {
		stream, err := decodeAudio(v.ffmpeg, v.path, index)
		if err != nil {
			return nil, fmt.Errorf("its audio stream %d does not decode: %w", index+1, err)
		}
		audio = append(audio, stream)
	}
	return audio, nil
}

func (v *videoDecoder) close() {
	// Both fail when ffmpeg has already ended, which is the usual case.
	_ = v.command.Process.Kill()
	_ = v.command.Wait()
	_ = v.hashReader.Wait() // describe reports its error
}
