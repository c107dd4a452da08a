package shim

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"sgl-diffusion-engine/controller/process"
)

// Block is the runs that one shim executes on one device allocation.
type Block struct {
	Dir   string
	Specs []Spec
	// Node names the cluster node, and is empty outside a cluster.
	Node string
}

// ReadBlock returns the block that the named runs of the campaign in dir were assigned to.
func ReadBlock(dir string, runs []string) (Block, error) {
	block := Block{Dir: dir}
	for _, run := range runs {
		spec, err := RunHandle{dir, run}.ReadSpec()
		if err != nil {
			return block, err
		}
		block.Specs = append(block.Specs, spec)
	}
	return block, nil
}

// GetHandle returns the handle of the run at index.
func (b Block) GetHandle(index int) RunHandle { return RunHandle{b.Dir, b.Specs[index].Run.ID} }

// RunnerCommand is the hidden command that calls ServeRun.
const RunnerCommand = "runner"

// runnerProcess executes one run. It adopts that run's orphans, so every process belongs to exactly one run.
type runnerProcess struct {
	command *exec.Cmd
	input   io.WriteCloser
	output  *json.Decoder
	state   runState
}

func startRunner(ctx context.Context, assigned assignment) (*runnerProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &runnerProcess{command: exec.CommandContext(ctx, self, RunnerCommand)}
	p.command.Stderr, p.command.SysProcAttr = os.Stderr, process.EndsWithParent(syscall.SIGKILL)
	p.command.Cancel = func() error { return p.command.Process.Signal(syscall.SIGTERM) }
	if p.input, err = p.command.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := p.command.StdoutPipe()
	if err == nil {
		err = p.command.Start()
	}
	if err != nil {
		return nil, err
	}
	p.output = json.NewDecoder(output)
	return p, p.exchange(assigned)
}

// exchange lets the runner work until it yields or has sealed its run.
func (p *runnerProcess) exchange(message any) error {
	if err := json.NewEncoder(p.input).Encode(message); err != nil {
		return err
	}
	p.state = runState{}
	return p.output.Decode(&p.state)
}

// stop waits for the runner to exit. One that has not sealed its run ends its workload first.
func (p *runnerProcess) stop() {
	_ = p.input.Close()  // nothing is buffered
	_ = p.command.Wait() // its outcome is on disk
}

// Execute runs and seals the runs, on devices that the caller holds, and calls onSealed with the index of each.
// Only one of them works at any time. If ctx ends first, or a runner dies, the runs in progress stay unsealed.
func (b Block) Execute(ctx context.Context, onSealed func(index int)) error {
	// The runners die with the thread that started them.
	runtime.LockOSThread()
	runners := make([]*runnerProcess, len(b.Specs))
	for index, spec := range b.Specs {
		runner, err := startRunner(ctx, assignment{b.Dir, b.Node, spec, index, len(b.Specs) > 1})
		if runner != nil {
			defer runner.stop()
		}
		if err != nil {
			return fmt.Errorf("starting the runner of %s: %w", spec.Run.ID, err)
		}
		runners[index] = runner
	}
	for index, activeCount := 0, len(runners); activeCount > 0; index = (index + 1) % len(runners) {
		runner, other := runners[index], runners[(index+1)%len(runners)]
		if runner.state.Outcome != "" {
			continue
		}
		if err := runner.exchange(other.state); err != nil {
			return fmt.Errorf("the runner of %s ended without sealing it: %w", b.Specs[index].Run.ID, err)
		}
		if runner.state.Outcome != "" {
			activeCount--
			onSealed(index)
		}
	}
	return nil
}
