package executor

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/device"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/shim"
)

// slurmExecutor runs each block as one job. Its shim on the login node waits for the job, in which ServeJob runs.
type slurmExecutor struct {
	shimStarter
	slurm campaign.Slurm
}

// FindObstacle sees only an exec of this campaign. The cluster queues everything else.
func (e slurmExecutor) FindObstacle() (string, error) {
	return localExecutor{shimStarter: e.shimStarter}.FindObstacle()
}

func (e slurmExecutor) GetQueueStatus(block []campaign.Run) (isQueued bool, message string) {
	first := e.getHandle(block[0])
	return block[0].IsActive() && first.HasShim() && first.ReadStatus().Stage == "" && !first.IsCancelled(), first.ReadQueueMessage()
}

func (e slurmExecutor) WaitForRun(ctx context.Context, block []campaign.Run, causeIfUnsealed string) (campaign.RunSealed, error) {
	return e.waitForRun(ctx, block, causeIfUnsealed, func() { e.cancelJob(block[0].ID) })
}

func (e slurmExecutor) getJobName(firstRun string) string {
	return "sgl-" + campaign.Digest([]byte(e.dir))[:8] + "-" + firstRun
}

// cancelJob cancels the block's job, if it has one, and waits up to a minute for it to end.
func (e slurmExecutor) cancelJob(firstRun string) {
	filter := []string{"--name=" + e.getJobName(firstRun), fmt.Sprint("--user=", os.Getuid())}
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Second) {
		_ = exec.Command("scancel", filter...).Run() // the listing tells whether it worked
		if jobs, err := exec.Command("squeue", append(filter, "--noheader")...).Output(); err == nil && len(jobs) == 0 {
			return
		}
	}
}

var jobEndMessage = regexp.MustCompile(`DUE TO|(?i)revoked|node failure|preempt`)

// executeBlock submits the job, and seals the run during which it ended early.
func (e slurmExecutor) executeBlock(_ context.Context, block shim.Block, _ func(int)) error {
	lease, err := device.WaitForLease(e.dir, campaign.Runtime{}, func() bool { return true })
	if err != nil {
		return err
	}
	defer lease.Release()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	first := block.GetHandle(0)
	argv := append(BuildSrunArgs(e.slurm, "--job-name="+e.getJobName(first.Run), "--chdir=/", self), formatShimArgs(JobCommand, e.dir, block.Specs)...)
	srun := exec.Command(argv[0], argv[1:]...)
	srun.SysProcAttr = process.EndsWithParent(syscall.SIGTERM)
	messages, err := srun.StderrPipe()
	if err == nil {
		err = srun.Start()
	}
	if err != nil {
		return err
	}
	go func() {
		for range time.Tick(200 * time.Millisecond) {
			if first.IsCancelled() {
				e.cancelJob(first.Run)
			}
		}
	}()
	var endMessage, lastLine string
	for lines := bufio.NewScanner(messages); lines.Scan(); {
		switch lastLine = lines.Text(); {
		case strings.Contains(lastLine, "queued and waiting"):
			err = first.WriteQueueMessage(strings.TrimPrefix(lastLine, "srun: "))
		case endMessage == "" && jobEndMessage.MatchString(lastLine):
			endMessage = lastLine
		}
	}
	cause := fmt.Sprintf("its job ended early: %s (%v)", cmp.Or(endMessage, lastLine), srun.Wait())
	for index := range block.Specs {
		if handle := block.GetHandle(index); !handle.IsSealed() {
			return errors.Join(err, handle.SealUnfinished(campaign.RunInterrupted, cause))
		}
	}
	return err
}

// ServeJob executes the block of the named runs on a cluster node. Slurm has given it the devices, and ends its processes.
func ServeJob(ctx context.Context, dir string, runs []string) error {
	block, err := shim.ReadBlock(dir, runs)
	if err != nil {
		return err
	}
	if block.GetHandle(0).IsSealed() {
		return fmt.Errorf("%s was sealed before its job started", runs[0])
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	block.Node = os.Getenv("SLURMD_NODENAME")
	for index := range block.Specs {
		if err := selectJobDevices(&block.Specs[index].Config.Runtime); err != nil {
			return err
		}
	}
	return block.Execute(ctx, func(int) {})
}

// selectJobDevices replaces the workload's device indexes with the job's devices.
func selectJobDevices(runtime *campaign.Runtime) error {
	if runtime.Platform != campaign.CUDA {
		return nil
	}
	given := os.Getenv("CUDA_VISIBLE_DEVICES")
	runtime.Env = campaign.Overlay(runtime.Env, campaign.Env{"CUDA_VISIBLE_DEVICES": campaign.Scalar(given), "CUDA_DEVICE_ORDER": "PCI_BUS_ID"})
	visible := strings.Split(given, ",")
	for i, selector := range runtime.DeviceSelectors {
		index, _ := strconv.Atoi(selector) // on a cluster they are all numbers
		if given == "" || index >= len(visible) {
			return fmt.Errorf("the command uses device %d, and the job was given %q", index, given)
		}
		runtime.DeviceSelectors[i] = visible[index]
	}
	devices, err := device.FindDevices(*runtime)
	runtime.Devices = devices.ListUUIDs()
	return err
}
