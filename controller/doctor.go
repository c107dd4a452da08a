package controller

import (
	"errors"
	"fmt"
	"os"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/device"
	"sgl-diffusion-engine/controller/doctor"
	"sgl-diffusion-engine/controller/engine/engines"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/controller/process"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/controller/shell"
	"sgl-diffusion-engine/controller/workspace"
)

// CheckMachine examines a machine that has no campaign yet.
func CheckMachine(interpreter, checkout string) ([]doctor.Check, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	command := shell.Command{Program: interpreter}
	runtime := python.PinEnvironment(command, dir, os.Environ(), secret.NewClassifier(nil).IsSetting)
	if runtime.Python, err = python.FindInterpreter(command, dir, runtime); err != nil {
		runtime.Python = []string{interpreter} // its check says what is wrong
	}
	return doctor.RunChecks(doctor.Subject{Engine: engines.Get(campaign.DiffusionKind), Runtime: runtime, Checkout: shell.ResolvePath(dir, checkout), Dir: workspace.GetDefaultRoot()}), nil
}

// CheckCampaign examines the campaign's database, and its machine at the locked commit.
func (c Campaign) CheckCampaign() ([]doctor.Check, error) {
	state, entries, err := c.GetStore().ReadLedger()
	database := doctor.NewCheck("database", fmt.Sprintf("%d ledger entries", len(entries)), err, doctor.Failed, "Run doctor --repair.")
	if err != nil || state.Seq == 0 {
		return append([]doctor.Check{database}, doctor.CheckStorage(c.Dir)...), nil
	}
	lease, err := device.TryLease(c.Dir, campaign.Runtime{})
	if errors.Is(err, process.ErrHeld) {
		return nil, campaign.Illegal("importing SGLang now would slow the active run; wait for it, or pause")
	}
	defer lease.Release()
	checkout, err := os.MkdirTemp("", "sgl-doctor-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(checkout)
	if _, err := c.GetRepository().CreatePatchedRepository(checkout, nil); err != nil {
		return nil, err
	}
	return append([]doctor.Check{database}, doctor.RunChecks(doctor.Subject{Engine: engines.Get(state.LaunchConfig.Workload.Kind), Runtime: state.LaunchConfig.Runtime, Checkout: checkout, Dir: c.Dir})...), nil
}

// Repair rebuilds a damaged database, and returns where the damaged one is kept.
func (c Campaign) Repair() (kept string, err error) {
	lock, err := process.Lock(c.GetPath(workspace.CommandLock))
	if err != nil {
		return "", err
	}
	defer lock.Close()
	return c.GetStore().Repair()
}
