package media

import (
	"bytes"
	"image/png"
)

// Still returns one frame of a file, counted from 0, as a PNG.
func (t Tools) Still(path string, index int) ([]byte, error) {
	frame, err := t.readFrame(path, index)
	if err != nil {
		return nil, err
	}
	var still bytes.Buffer
	err = png.Encode(&still, frame.convertToImage())
	return still.Bytes(), err
}

func (t Tools) readFrame(path string, index int) (frame Frame, err error) {
	frames, err := t.open(path)
	if err != nil {
		return frame, err
	}
	defer frames.close()
	for range index + 1 {
		if err := frames.next(&frame); err != nil {
			return frame, err
		}
	}
	return frame, nil
}
