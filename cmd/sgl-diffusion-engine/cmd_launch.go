package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/launch"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/progress"
)

var requestFlags = []cli.Flag{
	newStringFlag("sglang", "the `DIR` of your SGLang checkout, which is never modified"),
	newStringFlag("command", "the `COMMAND` to optimize: the offline benchmark or sglang generate"),
	newStringFlag("target", "the target speed-up, such as `2x`"),
	newStringFlag("prompts", "a `FILE` of five benchmark prompts, one per line (default: the command's)"),
	newStringFlag("holdout-prompts", "a `FILE` of three or more prompts that only the final verification uses (default: bundled prompts)"),
	newStringFlag("holdout-images", "a `DIR` of three or more input images for the final verification (default: the dataset's unused images, or generated ones)"),
	&cli.StringSliceFlag{Name: "setting", Usage: "the `NAME` of a variable or server flag whose value is not a secret and may be stored"},
	newStringFlag("ref", "the git `REF` to lock (default: main, after a fetch)"),
	newStringFlag("quality", "the lowest quality `CLASS` to accept: exact, lossless or high (default: high)"),
	newStringFlag("machine", "a `NAME` for this machine in reports (default: its host name)"),
	newStringFlag("cwd", "the `DIR` against which the command's relative paths are resolved (default: the current directory)"),
	newStringFlag("slurm-partition", "submit runs as Slurm jobs to the partition with this `NAME`"),
	newStringFlag("slurm-time", "the `TIME` limit of a Slurm job, such as 2:00:00; it must cover two runs"),
	&cli.IntFlag{Name: "slurm-gpus", Usage: "the `COUNT` of GPUs per Slurm job", DefaultText: "the command's"},
	&cli.StringSliceFlag{Name: "slurm-arg", Usage: "an additional srun `OPTION`, such as --cpus-per-task=16"},
}

var launchSpec = commandSpec{
	name: "launch", usage: "start a campaign: lock the SGLang commit, freeze the workload, measure and profile the baseline", canWait: true, isCampaignOptional: true,
	detail: "Pass --request, or --sglang, --command and --target. Repeating a request resumes its campaign.",
	flags: append([]cli.Flag{
		newStringFlag("request", "a YAML or JSON `FILE` that replaces the other flags"),
		newStringFlag("from", "start with the stack of the campaign in this `DIR`, and with its request unless --command is set"),
		newBoolFlag("dry-run", "print the frozen workload without loading a model"),
	}, requestFlags...),
	handler: newHandler(runLaunch),
}

type launchResponse struct {
	jobResult
	IsDryRun bool `json:"dry_run,omitzero"`
	// IsResumed is nil in a dry run.
	IsResumed *bool `json:"resumed,omitzero"`
}

// launchFields is the part of jobResult that is set if the job is a launch.
type launchFields struct {
	Workload       campaign.Params     `json:"workload,omitzero"`
	Commit         *string             `json:"commit,omitzero"`
	Baseline       *campaign.Baseline  `json:"baseline,omitzero"`
	MissingSources []string            `json:"missing_knowledge,omitempty"`
	WorkOrder      *progress.WorkOrder `json:"work_order,omitzero"`
}

func runLaunch(inv *invocation) (*launchResponse, error) {
	request, baseDir, err := inv.readRequest()
	if err != nil {
		return nil, err
	}
	if inv.IsSet("from") {
		request.From, err = filepath.Abs(inv.String("from"))
		if err != nil {
			return nil, err
		}
	}
	plan, err := launch.New(request, baseDir)
	if err != nil {
		return nil, err
	}
	logProgress("locking the SGLang commit and freezing the workload")
	if inv.Bool("dry-run") {
		config, err := plan.DryRun(inv.ctx)
		if err != nil {
			return nil, err
		}
		body := &launchResponse{IsDryRun: true}
		inv.status.Status = campaign.New
		inv.addLaunchResult(&body.jobResult, campaign.State{LaunchConfig: config})
		return body, nil
	}
	campaignWorkspace, isResumed, err := plan.Start(inv.ctx, cmp.Or(inv.String("campaign"), plan.ChooseDir(os.Getenv(campaignVariable))))
	inv.campaign.Workspace = campaignWorkspace
	if err != nil {
		return nil, err
	}
	body := &launchResponse{IsResumed: &isResumed}
	inv.appendLine("campaign: %s", inv.campaign.Dir)
	if isResumed {
		inv.appendLine("This request was already launched; resuming its campaign.")
		if state, err := inv.campaign.LoadState(); err == nil && state.Job.Command != "launch" {
			inv.addLaunchResult(&body.jobResult, state)
			inv.appendState(state)
			return body, nil
		}
	}
	return body, inv.waitForJob(&body.jobResult)
}

// readRequest returns the request from --request or from the flags, and the directory of its relative paths.
func (inv *invocation) readRequest() (request campaign.Request, baseDir string, err error) {
	if !inv.IsSet("request") {
		return inv.parseRequestFlags()
	}
	for _, flag := range requestFlags {
		if name := flag.Names()[0]; inv.IsSet(name) {
			return request, "", campaign.BadInput("--%s cannot be combined with --request; set it in the request file", name)
		}
	}
	path := inv.String("request")
	data, err := workspace.ReadDocument(path)
	if err != nil {
		return request, "", err
	}
	request, err = campaign.ParseRequest(data)
	if err != nil {
		return request, "", campaign.BadInput("%s: %v", path, err)
	}
	baseDir, err = filepath.Abs(filepath.Dir(path))
	return request, baseDir, err
}

func (inv *invocation) parseRequestFlags() (request campaign.Request, baseDir string, err error) {
	request = campaign.NewRequest()
	request.SGLangCheckout = inv.String("sglang")
	request.SGLangRef = inv.String("ref")
	request.Baseline.Command = inv.String("command")
	request.Baseline.Cwd = inv.String("cwd")
	request.Prompts = inv.String("prompts")
	request.HoldoutPrompts.File = inv.String("holdout-prompts")
	request.HoldoutImages = inv.String("holdout-images")
	request.Settings = inv.StringSlice("setting")
	request.Quality = campaign.Class(inv.String("quality"))
	request.Machine = inv.String("machine")
	request.Slurm = inv.parseSlurmFlags()
	if inv.IsSet("target") {
		request.TargetSpeedup, err = campaign.ParseTarget(inv.String("target"))
		if err != nil {
			return request, "", err
		}
	}
	baseDir, err = os.Getwd()
	return request, baseDir, err
}

func (inv *invocation) parseSlurmFlags() campaign.Slurm {
	slurm := campaign.Slurm{Partition: inv.String("slurm-partition"), Time: campaign.Scalar(inv.String("slurm-time"))}
	for _, option := range inv.StringSlice("slurm-arg") {
		slurm.Args = append(slurm.Args, campaign.Scalar(option))
	}
	if inv.IsSet("slurm-gpus") {
		slurm.GPUs = new(inv.Int("slurm-gpus"))
	}
	return slurm
}

// setLaunchConfig sets the fields that are known before the baseline is measured.
func (r *jobResult) setLaunchConfig(state campaign.State) {
	r.Workload = state.DescribeWorkload()
	r.Notices = new(state.ListNotices())
	r.Commit = new(state.LaunchConfig.Commit)
	r.Platform = new(state.LaunchConfig.Runtime.Platform)
}

// addLaunchResult reports the frozen workload and, once it is measured, the baseline.
func (inv *invocation) addLaunchResult(result *jobResult, state campaign.State) {
	result.setLaunchConfig(state)
	inv.appendLine("workload: %s", state.LaunchConfig.Workload.Model)
	for _, name := range []string{"width", "height", "num_frames", "fps", "num_inference_steps", "guidance_scale", "seed"} {
		inv.appendLine("  %s: %s", name, cmp.Or(result.Workload.Text(name), "model default"))
	}
	for _, prompt := range state.LaunchConfig.Workload.ListPrompts() {
		inv.appendLine("  prompt: %s", prompt)
	}
	inv.appendNotices(state.ListNotices())
	if state.Baseline == nil {
		return
	}
	result.Baseline = state.Baseline
	inv.appendLine("baseline: %.4f s per request; estimated run-to-run variation in latency (noise): %.1f%%", state.Baseline.Seconds, 100*state.Baseline.Noise)
	result.MissingSources = inv.reportMissingSources()
	result.WorkOrder = inv.campaign.DescribeClaim(state)
	inv.appendWorkOrder(result.WorkOrder)
}
