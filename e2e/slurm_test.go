package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/executor"
)

// occupyCluster starts somebody else's job, and returns once it runs.
func (a *agent) occupyCluster(options string) (leave func()) {
	a.Helper()
	job := a.runShell(`env -u HF_TOKEN sbatch --parsable -o /dev/null ` + options + ` --wrap 'sleep 600'`)
	a.waitForShell(`test "$(squeue -hj ` + job + ` -o %t)" = R`)
	return func() {
		a.runShell(`scancel "$1"`, job)
		a.waitForShell(`test -z "$(squeue -hj ` + job + `)"`)
	}
}

func TestACampaignOnSlurm(t *testing.T) {
	a := newAgent(t)
	a.startSlurm()
	a.useStubGPUs("gpu{os.environ['CUDA_VISIBLE_DEVICES']}")
	a.env = append(a.env, "LD_LIBRARY_PATH="+a.getPath("stub"), "HF_TOKEN=job-secret-0123456789")
	refusal := a.requireExit(2, "launch", "--sglang", "sglang", "--target", "2", "--command", demoCommand, "--slurm-partition", "absent", "--slurm-time", "5")
	assert.Contains(t, strings.ToLower(refusal.Error.Message), "invalid partition")
	a.launchFromRequest("target_speedup: 1000\nslurm: {partition: gpu, gpus: 1, time: 0:10:00}")
	assert.Equal(t, 989.0, a.loadState().LaunchConfig.Sheet.PeakTFLOPS, "the baseline's node shows the kind of GPU")
	assert.Empty(t, a.runShell(`squeue -ht PD,R`), "a GPU is held while the agent thinks")
	assert.Equal(t, []campaign.Scalar{"--cpus-per-task=8"}, a.loadState().LaunchConfig.Runtime.Slurm.Args)

	t.Run("launch keeps the user's resources and fits the CPUs to the node", func(t *testing.T) {
		a := a.forSubtest(t)
		a.campaign = a.getPath("dry-run")
		launch := []string{"launch", "--dry-run", "--sglang", "sglang", "--target", "2", "--command", demoCommand, "--slurm-partition", "gpu", "--slurm-time", "5"}
		notices := strings.Join(a.requireSuccess(append(launch, "--slurm-arg=--gres=gpu:h100:2")...).Notices, "\n")
		assert.Contains(t, notices, "with 2 GPUs")
		assert.Contains(t, notices, "requests 12 CPUs")
		assert.NotContains(t, strings.Join(a.requireSuccess(append(launch, "--slurm-arg=-c2")...).Notices, "\n"), "CPUs")
		assert.Contains(t, a.requireExit(2, append(launch, "--slurm-arg=--gres=gpu:a100:1")...).Error.Message, "the cluster refuses the job")
		assert.Contains(t, a.requireExit(2, append(launch, "--slurm-gpus=2", "--slurm-arg=-G1")...).Error.Message, "slurm.args request 1 GPUs")
	})
	t.Run("jobs get the resources in args", func(t *testing.T) {
		a := a.forSubtest(t)
		for option, expected := range map[campaign.Scalar]string{
			"--gres=gpu:h100:2": "0,1 gres:gpu:h100:2", "--gres=scratch:1": "0,1 gres:scratch:1,gres:gpu:2", "-G2": "0,1 N/A", "--gpus-per-task=2": "0,1 N/A",
		} {
			srun := executor.BuildSrunArgs(campaign.Slurm{Partition: "gpu", Time: "5", GPUs: new(2), Args: []campaign.Scalar{option}})
			output := a.runShell(`"$@" sh -c 'echo $CUDA_VISIBLE_DEVICES $(squeue -hj $SLURM_JOB_ID -o %b)'`, srun...)
			assert.Equal(t, expected, strings.ReplaceAll(output, "gres/", "gres:"), option)
		}
	})

	t.Run("the queue, a new daemon, and pause", func(t *testing.T) {
		a := a.forSubtest(t)
		leave := a.occupyCluster("-p gpu --gres=gpu:2")
		a.prepareBlockingCandidate()
		assert.Empty(t, a.runShell(`"$1" exec --no-devices -- printenv SLURM_JOB_ID || true`, binary))
		a.requireExit(8, "measure", "--detach")
		a.waitForStatus(campaign.WaitingResource)
		assert.Equal(t, campaign.Paused, a.requireSuccess("pause").Status)
		assert.Empty(t, a.runShell(`squeue -ht PD`))
		a.runCommand("amend", "--slurm-time", "20")
		a.requireExit(8, "resume", "--detach")
		a.waitForStatus(campaign.WaitingResource)
		assert.Equal(t, "20:00", a.runShell(`squeue -ht PD -o %l`))
		job := a.runShell(`squeue -ht PD -o %i`)
		a.killProcess("daemon")
		a.requireExit(8, "wait", "--timeout", "300ms")
		leave()
		a.waitForFile("outside/arrived")
		a.waitForStatus(campaign.Verifying)
		assert.Equal(t, job, a.runShell(`squeue -ht R -o %i`))
		assert.Empty(t, a.runShell(`grep -rlaF job-secret-0123456789 . "$(dirname "$SLURM_CONF")"/{state,spool} -D skip || true`))
	})
	t.Run("pre-emption and node failure cost nothing", func(t *testing.T) {
		a := a.forSubtest(t)
		a.runShell(`rmdir outside/arrived`)
		a.occupyCluster("-p urgent --gres=gpu:2 -c 12")()
		a.waitForFile("outside/arrived")
		a.runShell(`scontrol update nodename=node state=down reason=test`)
		a.waitForShell(`test -e campaign/runs/r0008/evidence.json`)
		a.runShell(`touch outside/open; scontrol update nodename=node state=resume`)
		verdict := a.requireSuccess("wait").Verdict
		assert.Equal(t, campaign.Verified, verdict.Outcome)
		runs := a.loadState().ListRuns(campaign.Run.IsCandidateUnderTest)[:4]
		assert.Equal(t, []campaign.RunOutcome{campaign.RunCancelled, campaign.RunInterrupted, campaign.RunInterrupted, campaign.RunComplete}, listOutcomes(runs))
		assert.Contains(t, strings.ToLower(runs[1].Result.Cause), "preempt")
		assert.Contains(t, strings.ToLower(runs[2].Result.Cause), "node failure")
		assert.Equal(t, a.loadState().Runs[0].Result.Allocation, runs[3].Result.Allocation, "it had the baseline's GPU")
		assert.Equal(t, 6, a.loadState().GetTechniqueStatus(campaign.Kernel).RemainingFailureCount)
	})
	t.Run("other devices, and an enclosing allocation", func(t *testing.T) {
		a := a.forSubtest(t)
		defer a.occupyCluster("-p gpu --gres=gpu:1")()
		a.prepare(getCandidate(t, "lossy-win"))
		assert.Equal(t, "1 8 unset", a.runShell(`SRUN_CPUS_PER_TASK=1 salloc -Q -p gpu -c 1 --mem=100 env SLURM_GPUS_PER_NODE=2 "$1" exec -- \
			sh -c 'echo $CUDA_VISIBLE_DEVICES $SLURM_CPUS_ON_NODE ${SLURM_GPUS_PER_NODE:-unset}'`, binary))
		assert.Equal(t, "1", a.runShell(`"$1" exec -- printenv CUDA_VISIBLE_DEVICES`, binary))
		state, verdict := a.loadState(), a.requireSuccess("measure").Verdict
		assert.Equal(t, campaign.NeedsReview, verdict.Outcome)
		assert.Positive(t, verdict.BlockCount)
		runs := a.loadState().Runs[len(state.Runs):]
		assert.Equal(t, runs[0].Block, runs[1].Block)
		for _, run := range runs {
			assert.Equal(t, []string{"GPU-stub-1"}, a.readRunRecord(run).Devices)
		}
	})
}
