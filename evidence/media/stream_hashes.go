package media

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const ticksPerSecond = 90000

// streamHashOptions make ffmpeg print a timestamp and a hash for each decoded frame of each stream, without loss of depth.
// MD5 takes a third of the time of ffmpeg's SHA-256, and no method is known to match a given MD5 digest.
var streamHashOptions = []string{
	"-map", "0:v", "-map", "0:a?", "-map", "0:s?", "-c:v", "rawvideo", "-c:a", "pcm_f64le", "-c:s", "copy",
	"-enc_time_base:v", fmt.Sprint("1:", ticksPerSecond), "-max_muxing_queue_size", "4096", "-f", "framemd5",
}

// streamHashes summarizes that output.
type streamHashes struct {
	digest     []byte
	timestamps []float64 // of the first video stream, in seconds
}

// readStreamHashes reads lines of "stream, dts, pts, duration, size, hash". It digests each stream separately,
// because the interleaving depends on ffmpeg's threads.
func readStreamHashes(output io.Reader) (result streamHashes, err error) {
	streams := map[string]hash.Hash{}
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		fields := strings.Split(strings.ReplaceAll(lines.Text(), " ", ""), ",")
		if strings.HasPrefix(fields[0], "#") {
			continue
		}
		if len(fields) < 6 {
			return result, fmt.Errorf("the line %q has %d of 6 fields", lines.Text(), len(fields))
		}
		ticks, err := strconv.ParseInt(fields[2], 10, 64)
		if err != nil {
			return result, err
		}
		stream := fields[0]
		if streams[stream] == nil {
			streams[stream] = sha256.New()
		}
		streams[stream].Write(fmt.Appendln(nil, ticks, fields[4], fields[5]))
		if stream == "0" {
			result.timestamps = append(result.timestamps, float64(ticks)/ticksPerSecond)
		}
	}
	for _, stream := range slices.Sorted(maps.Keys(streams)) {
		result.digest = streams[stream].Sum(result.digest)
	}
	return result, lines.Err()
}
