package media

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"gonum.org/v1/gonum/dsp/fourier"
	dspwindow "gonum.org/v1/gonum/dsp/window"

	"sgl-diffusion-engine/evidence"
)

const (
	sampleRate      = 48000
	fftSize         = 2048
	hopSize         = fftSize / 2
	bandCount       = 24
	maxChannelCount = 64
)

// bandPowers are mean squares, as fractions of full scale, in mel bands from 0 Hz to half of sampleRate.
type bandPowers [bandCount]float64

// spectrogram is one audio stream. The samples themselves are not kept.
type spectrogram struct {
	channels    [][]bandPowers // per channel, one entry per hopSize samples
	sampleCount int            // per channel
	energy      float64        // the sum of the squares of all samples
}

func (s spectrogram) summarize() *evidence.Audio {
	return &evidence.Audio{
		Seconds: float64(s.sampleCount) / sampleRate, Loudness: math.Sqrt(s.energy / float64(max(1, s.sampleCount*len(s.channels)))),
	}
}

// decodeAudio reads the audio stream with streamIndex. A stream that starts late is padded with silence, as a player does.
func decodeAudio(ffmpeg, path string, streamIndex int) (spectrogram, error) {
	command := newFFmpegCommand(ffmpeg, path, nil, "-map", "0:a:"+strconv.Itoa(streamIndex),
		"-af", fmt.Sprintf("aresample=%d:async=1:first_pts=0", sampleRate), "-c:a", "pcm_f32be", "-f", "au", "pipe:1")
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return spectrogram{}, fmt.Errorf("%w: %w", ErrTool, err)
	}
	stream, err := readSpectrogram(bufio.NewReader(stdout))
	if err != nil {
		_ = command.Process.Kill() // it may have ended already
	}
	return stream, errors.Join(err, command.Wait())
}

// readSpectrogram reads a Sun AU stream of 32-bit floats, whose header states the channel count.
func readSpectrogram(input io.Reader) (spectrogram, error) {
	var header struct{ Signature, DataOffset, DataSize, Encoding, Rate, ChannelCount uint32 }
	if err := binary.Read(input, binary.BigEndian, &header); err != nil {
		return spectrogram{}, fmt.Errorf("reading the AU header: %w", err)
	}
	channelCount := int(header.ChannelCount)
	if channelCount < 1 || channelCount > maxChannelCount {
		return spectrogram{}, fmt.Errorf("its channel count of %d is outside 1 to %d", channelCount, maxChannelCount)
	}
	if _, err := io.CopyN(io.Discard, input, int64(header.DataOffset)-int64(binary.Size(header))); err != nil {
		return spectrogram{}, fmt.Errorf("reading the AU header: %w", err)
	}
	stream := spectrogram{channels: make([][]bandPowers, channelCount)}
	analyzer, encoded, windows := newBandAnalyzer(), make([]byte, 4*hopSize*channelCount), make([][fftSize]float64, channelCount)
	// The last iteration reads nothing, so that the final samples also lie in two windows.
	for count := hopSize; count > 0; {
		size, err := io.ReadFull(input, encoded)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return spectrogram{}, err
		}
		count = size / (4 * channelCount)
		stream.sampleCount += count
		for channel := range windows {
			samples := windows[channel][:]
			copy(samples, samples[hopSize:])
			clear(samples[hopSize:])
			for i := range count {
				sample := float64(math.Float32frombits(binary.BigEndian.Uint32(encoded[4*(i*channelCount+channel):])))
				samples[hopSize+i] = sample
				stream.energy += sample * sample
			}
			stream.channels[channel] = append(stream.channels[channel], analyzer.computePowers(samples))
		}
	}
	if math.IsNaN(stream.energy) || math.IsInf(stream.energy, 0) {
		return spectrogram{}, errors.New("it has a sample that is not a finite number")
	}
	return stream, nil
}

// bandAnalyzer holds the tables and buffers of the short-time Fourier transform.
type bandAnalyzer struct {
	fft          *fourier.FFT
	taper        dspwindow.Values
	bandOfBin    []int
	tapered      []float64
	coefficients []complex128
}

func newBandAnalyzer() *bandAnalyzer {
	analyzer := &bandAnalyzer{fft: fourier.NewFFT(fftSize), taper: dspwindow.NewValues(dspwindow.Hann, fftSize), tapered: make([]float64, fftSize)}
	convertToMel := func(hertz float64) float64 { return math.Log1p(hertz / 700) }
	for bin := range fftSize/2 + 1 {
		band := int(bandCount * convertToMel(float64(bin)*sampleRate/fftSize) / convertToMel(sampleRate/2))
		analyzer.bandOfBin = append(analyzer.bandOfBin, min(band, bandCount-1))
	}
	return analyzer
}

func (a *bandAnalyzer) computePowers(samples []float64) (powers bandPowers) {
	// The factor 2 stands for the negative frequencies, and 3/8 is the mean square of the Hann window.
	const scale = 2 / (3.0 / 8 * fftSize * fftSize)
	a.taper.TransformTo(a.tapered, samples)
	a.coefficients = a.fft.Coefficients(a.coefficients, a.tapered)
	for bin, value := range a.coefficients {
		powers[a.bandOfBin[bin]] += scale * (real(value)*real(value) + imag(value)*imag(value))
	}
	return powers
}
