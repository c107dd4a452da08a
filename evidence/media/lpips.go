package media

import (
	"bufio"
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

//go:embed lpips_worker.py
var lpipsWorker string

// LPIPS asks the lpips package in another interpreter. Its process starts with the first pair of frames that
// differ, and sleeps between pairs.
type LPIPS struct {
	Python []string
	Env    []string

	command *exec.Cmd
	frames  io.WriteCloser
	answers *bufio.Reader
	stderr  bytes.Buffer
}

func (l *LPIPS) start() (err error) {
	l.command = exec.Command(l.Python[0], slices.Concat(l.Python[1:], []string{"-c", lpipsWorker})...)
	// It must take no GPU memory from the run that it judges, nor import from the caller's directory.
	l.command.Env, l.command.Dir, l.command.Stderr = slices.Concat(l.Env, []string{"CUDA_VISIBLE_DEVICES="}), "/", &l.stderr
	if l.frames, err = l.command.StdinPipe(); err != nil {
		return err
	}
	stdout, err := l.command.StdoutPipe()
	if err != nil {
		return err
	}
	l.answers = bufio.NewReader(stdout)
	return l.command.Start()
}

func (l *LPIPS) computeDistance(a, b Frame) (float64, error) {
	if l.command == nil {
		if err := l.start(); err != nil {
			l.command = nil
			return 0, fmt.Errorf("%w: LPIPS: %w", ErrTool, err)
		}
	}
	// A failed write shows as a missing answer, with the cause on stderr.
	_, _ = io.Copy(l.frames, io.MultiReader(strings.NewReader(fmt.Sprintln(a.Width, a.Height)), bytes.NewReader(a.RGB), bytes.NewReader(b.RGB)))
	answer, _ := l.answers.ReadString('\n')
	value, err := strconv.ParseFloat(strings.TrimSpace(answer), 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		l.Close()
		report := strings.TrimSpace(l.stderr.String() + answer)
		return 0, fmt.Errorf("%w: the LPIPS worker returned no finite value: %s", ErrTool, report[strings.LastIndexByte(report, '\n')+1:])
	}
	return value, nil
}

// Check reports why LPIPS cannot be computed on frames of that size.
func (l *LPIPS) Check(width, height int) error {
	var blank Frame
	if err := blank.resize(width, height); err != nil {
		return err
	}
	_, err := l.computeDistance(blank, blank)
	return err
}

// Close ends the process, if there is one.
func (l *LPIPS) Close() {
	if l != nil && l.command != nil {
		_ = l.command.Process.Kill() // it holds nothing worth saving
		_ = l.command.Wait()
		l.command = nil
	}
}
