package diffusion

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/controller/process"
	policy "sgl-diffusion-engine/verifier/diffusion"
)

const (
	shutdownTimeout = 15 * time.Second
	// leftoverTimeout is how long SGLang's workers may outlive the driver.
	leftoverTimeout = 3 * time.Second
)

// driver is the process of python/driver.py. It learns of each request only when the one before is answered.
type driver struct {
	command           *exec.Cmd
	requests, replies *os.File
	lines             *bufio.Reader
	exited            chan struct{}
}

// startDriver starts the process. Requests and replies use descriptors 3 and 4, which SGLang's workers do not inherit.
// Cancelling ctx makes the call in progress, and every later one, return errNoReply.
func startDriver(ctx context.Context, spec engine.SessionSpec, env campaign.Env) (*driver, error) {
	command, err := buildScriptCommand(context.WithoutCancel(ctx), spec.Config.Runtime, spec.PrivateDir, "driver.py")
	if err != nil {
		return nil, err
	}
	command.Args = slices.Concat(spec.CommandPrefix, []string{command.Path}, command.Args[1:])
	command.Path = command.Args[0]
	command.Dir, command.Stdout, command.Stderr = spec.WorkDir, spec.Log, spec.Log
	command.Env = python.BuildEnviron(spec.Config.Runtime, campaign.Overlay(env, policy.GetPrivateVariables(filepath.Join(spec.PrivateDir, "cache"))))
	d := &driver{command: command, exited: make(chan struct{})}
	childRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childRequests.Close()
	replies, childReplies, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childReplies.Close()
	d.requests, d.replies, d.lines = requests, replies, bufio.NewReader(replies)
	command.ExtraFiles = []*os.File{childRequests, childReplies}

	// The driver dies with the thread that started it, so a killed shim leaves no model on the GPU.
	runtime.LockOSThread()
	command.SysProcAttr = process.EndsWithParent(syscall.SIGKILL)
	command.SysProcAttr.Setpgid = true
	if err := command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = command.Wait() // wrapError reports the exit status
		close(d.exited)
		_ = replies.Close()
	}()
	context.AfterFunc(ctx, func() { _ = replies.Close() })
	return d, nil
}

func (d *driver) waitForExit(timeout time.Duration) (hasExited bool) {
	select {
	case <-d.exited:
		return true
	case <-time.After(timeout):
		return false
	}
}

// wrapError marks the error of a call as the workload's, and adds the exit status if there was no reply.
func (d *driver) wrapError(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, errNoReply) && d.waitForExit(time.Second) {
		err = fmt.Errorf("%w (%s)", err, d.command.ProcessState)
	}
	return &engine.WorkloadError{Err: err}
}

// shutDown lets the driver stop SGLang, and returns the names of the processes that outlive it.
func (d *driver) shutDown() []string {
	_ = d.requests.Close() // the driver exits at the end of its input
	if !d.waitForExit(shutdownTimeout) {
		return nil
	}
	return slices.Sorted(slices.Values(process.KillDescendants(leftoverTimeout)))
}

// reply is the driver's response to one message.
type reply struct {
	Error    string             `json:"error"`
	Settings campaign.Params    `json:"settings"`
	Packages []string           `json:"packages"`
	Modules  []string           `json:"modules"`
	Outputs  []string           `json:"outputs"`
	TotalMS  *float64           `json:"total_ms"`
	Steps    int                `json:"steps"`
	StageMS  map[string]float64 `json:"stage_ms"`
	// Elapsed is on the caller's clock, from the message to the reply.
	Elapsed time.Duration `json:"-"`
}

// errNoReply says that the process closed its end without a reply.
var errNoReply = errors.New("the workload's process ended without a reply")

func (d *driver) call(message map[string]any, timeout time.Duration) (response reply, err error) {
	line := append(campaign.JSON(message), '\n')
	start := time.Now()
	// A process that is gone shows in the read below.
	_ = d.replies.SetReadDeadline(start.Add(timeout))
	_, _ = d.requests.Write(line)
	answer, err := d.lines.ReadBytes('\n')
	response.Elapsed = time.Since(start)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		_ = d.replies.Close() // a late reply must not be taken for that of the next message
		return response, fmt.Errorf("no reply within %s", timeout.Round(time.Second))
	case err != nil:
		return response, errNoReply
	}
	if err := json.Unmarshal(answer, &response); err != nil {
		return response, fmt.Errorf("the reply is malformed: %w", err)
	}
	if response.Error != "" {
		return response, errors.New(response.Error)
	}
	return response, nil
}

// resolve parses the server's arguments and a request without loading anything. The reply lists which of modules can be imported.
func (d *driver) resolve(serverArgs []campaign.Scalar, request campaign.Params, modules []string, timeout time.Duration) (reply, error) {
	ports, err := findFreePorts("--port", "--master-port", "--scheduler-port")
	if err != nil {
		return reply{}, err
	}
	return d.call(map[string]any{
		"do": "resolve", "server_args": campaign.OverrideFlags(serverArgs, ports), "request": request, "modules": append([]string{}, modules...),
	}, timeout)
}

func findFreePorts(flags ...string) (args []campaign.Scalar, err error) {
	for _, flag := range flags {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held until all are chosen, so that they differ
		address, _ := listener.Addr().(*net.TCPAddr)
		args = append(args, campaign.Scalar(flag), campaign.Scalar(strconv.Itoa(address.Port)))
	}
	return args, nil
}

// load loads the model, and describes the settings once more.
func (d *driver) load(request campaign.Params, timeout time.Duration) (reply, error) {
	return d.call(map[string]any{"do": "load", "request": request}, timeout)
}

// generate runs one request, saving included, as the benchmark does with --save-output-dir.
func (d *driver) generate(request campaign.Params, dir, name string, timeout time.Duration) (reply, error) {
	return d.call(map[string]any{"do": "generate", "request": campaign.Overlay(request, campaign.Params{
		"request_id": campaign.JSON(name), "output_path": campaign.JSON(dir), "output_file_name": campaign.JSON(name),
		"save_output": campaign.JSON(true), "return_file_paths_only": campaign.JSON(true),
	})}, timeout)
}
