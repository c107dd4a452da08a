package diffusion

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"time"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/catalog"
	"sgl-diffusion-engine/controller/engine"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/media"
	"sgl-diffusion-engine/verifier/stats"
)

// session implements engine.Session.
type session struct {
	ctx     context.Context
	spec    engine.SessionSpec
	driver  *driver
	outputs outputStore

	untimed UntimedRequests
	images  *warmupImages
	scored  []campaign.Params
	// settings are as SGLang resolved them.
	settings campaign.Params
	// perturbsNoise is set for the control of a model whose guidance cannot be perturbed.
	perturbsNoise bool
}

// StartSession implements engine.Engine.
func (Engine) StartSession(ctx context.Context, spec engine.SessionSpec) (engine.Session, error) {
	s := &session{ctx: ctx, spec: spec, outputs: outputStore{
		campaignDir: spec.CampaignDir, run: spec.Run.ID, tools: media.Tools{FFmpeg: spec.Config.Runtime.FFmpeg},
		outputDir: filepath.Join(spec.WorkDir, "outputs"), traceDir: filepath.Join(spec.PrivateDir, "traces"),
	}}
	if spec.Config.Runtime.LPIPS {
		s.outputs.tools.LPIPS = newLPIPS(spec.Config.Runtime)
	}
	err := s.planRequests()
	if err == nil {
		s.driver, err = startDriver(ctx, spec, s.buildVariables())
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *session) planRequests() (err error) {
	workload := s.spec.Config.Workload
	s.images = &warmupImages{tools: s.outputs.tools, dir: s.spec.PrivateDir}
	s.untimed, err = PlanUntimedRequests(workload, s.spec.Requests, chooseWarmupOptions(s.spec), s.images)
	switch s.spec.Run.Purpose {
	case campaign.ControlRun:
		s.scored, s.perturbsNoise = PlanControl(workload)
	case campaign.ProfileRun:
		s.scored = []campaign.Params{s.untimed.Profile}
	default:
		s.scored = s.spec.Requests
	}
	return err
}

func (s *session) getNoiseFactorPath() string {
	return filepath.Join(s.spec.PrivateDir, "noise-factor")
}

func (s *session) buildVariables() campaign.Env {
	env := campaign.Overlay(s.spec.Env, campaign.Env{
		"TMPDIR":                              campaign.Scalar(s.spec.PrivateDir),
		"SGL_DIFFUSION_ACCESS_LOG":            campaign.Scalar(s.spec.AccessLog),
		"SGLANG_DIFFUSION_TORCH_PROFILER_DIR": campaign.Scalar(s.outputs.traceDir),
	})
	if s.perturbsNoise {
		env[noiseFactorVariable] = campaign.Scalar(s.getNoiseFactorPath())
	}
	if s.spec.Run.Purpose == campaign.ProfileRun {
		// This makes the stage clocks true on a GPU. It also stalls each step, so no timed run has it.
		env["SGLANG_DIFFUSION_SYNC_STAGE_PROFILING"] = "1"
	}
	return env
}

func (s *session) applyActivation(request campaign.Params) campaign.Params {
	return campaign.Overlay(request, s.spec.Criteria.Build.Activation.SamplingParams)
}

func (s *session) GetProcessID() int { return s.driver.command.Process.Pid }

func (s *session) Resolve(timeout time.Duration) (engine.Environment, error) {
	args := campaign.OverrideFlags(s.spec.Config.Workload.ServerArgs, s.spec.Criteria.Build.Activation.ServerArgs)
	response, err := s.driver.resolve(args, s.applyActivation(s.untimed.Described), catalog.ListOptionalModules(), timeout)
	return engine.Environment{Settings: response.Settings, Packages: response.Packages, Modules: response.Modules}, s.driver.wrapError(err)
}

func (s *session) Load(timeout time.Duration) (campaign.Params, error) {
	response, err := s.driver.load(s.applyActivation(s.untimed.Described), timeout)
	s.settings = response.Settings
	return response.Settings, s.driver.wrapError(err)
}

func (s *session) RunTrial(trial engine.Trial, timeout time.Duration) (evidence.Measurement, error) {
	// The control's warm-ups stay unperturbed, to show whether the baseline is deterministic.
	if s.perturbsNoise && trial.Role == engine.Scored {
		if err := os.WriteFile(s.getNoiseFactorPath(), campaign.JSON(controlFactor), 0o600); err != nil {
			return evidence.Measurement{}, err
		}
	}
	requestID := trial.Name
	if s.spec.Run.PromptSet != campaign.BenchmarkPrompts {
		requestID = rand.Text() // the workload must not tell a check by its name
	}
	response, err := s.driver.generate(s.applyActivation(trial.Request), s.outputs.outputDir, requestID, timeout)
	if err != nil {
		return evidence.Measurement{}, s.driver.wrapError(err)
	}
	if trial.Role == engine.Extra {
		return evidence.Measurement{Request: trial.Request, Seconds: response.Elapsed.Seconds(), Steps: response.Steps}, nil
	}
	return s.outputs.storeOutputs(trial.Name, trial.Request, response)
}

func (s *session) MeasureOutputs(measurement *evidence.Measurement, reference *evidence.Record, expected *evidence.Measurement) error {
	return s.outputs.measureOutputs(measurement, reference, expected)
}

func (s *session) ComputePSNR(first, second evidence.Measurement) float64 {
	comparison, err := media.Tools{FFmpeg: s.outputs.tools.FFmpeg}.Compare(s.outputs.getPath(first.File), s.outputs.getPath(second.File))
	if err != nil || comparison.Distance == nil {
		return 0 // MeasureOutputs reports an unreadable output
	}
	return stats.Round(stats.Mean(comparison.Distance.PSNR))
}

func (s *session) Observe(record *evidence.Record) { s.outputs.markRewritten(record) }

func (s *session) Close() []string {
	s.outputs.tools.LPIPS.Close()
	if s.ctx.Err() != nil {
		return nil
	}
	return s.driver.shutDown()
}

func (s *session) CollectFiles(record *evidence.Record) ([]string, error) {
	s.outputs.tools.LPIPS.Close()
	err := s.outputs.storeTraces()
	if err == nil && s.spec.Run.Purpose == campaign.ProfileRun && record.Stage == evidence.Finished {
		s.outputs.digestTraces(record)
	}
	return s.outputs.files, err
}
