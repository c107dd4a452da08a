package launch

import (
	"maps"
	"path/filepath"
	"regexp"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/evidence/archive"
)

// computeKey identifies the request, apart from the variables that isSecret selects.
func (l Launch) computeKey(carriedCommit string, isSecret func(name, value string) bool) string {
	request, command := l.request, l.command
	request.Baseline = campaign.RequestBaseline{Cwd: request.Baseline.Cwd}
	command.Env = campaign.Overlay(command.Env)
	maps.DeleteFunc(command.Env, func(name string, value campaign.Scalar) bool { return isSecret(name, string(value)) })
	if l.script.VirtualEnv != "" {
		command.Program = filepath.Join(l.script.VirtualEnv, command.Program)
	}
	return campaign.DigestValues(request, command, carriedCommit)
}

var formatOneSecretName = regexp.MustCompile(`(?i)(^|_)(TOKEN|KEY|APIKEY|SECRET|PASSWORD|PASSWD|PASS|PAT|AUTH|CREDENTIALS?)$`)

// isFormatOneSecret selects the variables that the key of a format-1 campaign left out.
func isFormatOneSecret(name, value string) bool {
	return formatOneSecretName.MatchString(name) && len(value) >= 8 || secret.IsCredential("", value)
}

func (l Launch) matches(config campaign.LaunchConfig) bool {
	return config.RequestKey == l.key || config.RequestKey == l.formatOneKey
}

func (l Launch) checkSameRequest(config campaign.LaunchConfig, dir string) error {
	if !l.matches(config) {
		return campaign.BadInput("%s holds the campaign of a different request; use amend to change its target, limits or budget, or launch elsewhere", dir)
	}
	for path, digest := range campaign.Sorted(config.ReadFiles) {
		if now, err := archive.ComputeFileDigest(path); err == nil && now != digest {
			return campaign.BadInput("%s has changed since this request launched %s. Restore it to resume, or give --campaign a new directory", path, dir)
		}
	}
	return nil
}
