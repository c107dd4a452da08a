package device

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// SamplerCommand is the hidden command that calls ServeReadings. NVML can hang or kill its caller, so only a child loads it.
const SamplerCommand = "nvml"

// samplingInterval is the minimum time between two readings.
const samplingInterval = 200 * time.Millisecond

// ServeReadings writes readings until nobody reads them.
func ServeReadings(out io.Writer) error {
	read, err := open()
	for encoder := json.NewEncoder(out); err == nil; time.Sleep(samplingInterval) {
		var reading Reading
		if reading, err = read(); err == nil {
			err = encoder.Encode(reading)
		}
	}
	return err
}

// Sample passes each reading to take until take returns false or ctx is done.
func Sample(ctx context.Context, take func(Reading) (more bool)) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	var stderr bytes.Buffer
	child := exec.CommandContext(running, "/proc/self/exe", SamplerCommand)
	child.Stderr = &stderr
	output, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return err
	}
	more := true
	for decoder := json.NewDecoder(output); more; {
		var reading Reading
		if decoder.Decode(&reading) != nil {
			break
		}
		more = take(reading)
	}
	stop()
	ending := child.Wait()
	if !more || errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return fmt.Errorf("NVML: %s", cmp.Or(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "error: "), fmt.Sprint(cmp.Or(ctx.Err(), ending))))
}

// ReadWhenIdle returns the first reading in which the devices are free, or else the last of some seconds.
// A process that has just ended still shows for a moment.
func ReadWhenIdle(uuids []string) (last Reading, err error) {
	const maxReadingCount = 10
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	count := 0
	err = Sample(ctx, func(reading Reading) bool {
		last, count = reading, count+1
		return reading.DescribeOtherUse(uuids) != "" && count < maxReadingCount
	})
	return last, err
}
