package remote

import (
	"os"
	"path/filepath"
	"runtime"

	"sgl-diffusion-engine/campaign"
)

// readBinary returns the build of this program for system, the output of uname -sm on the remote machine.
func readBinary(system string) ([]byte, error) {
	architecture := map[string]string{"Linux x86_64": "amd64", "Linux aarch64": "arm64"}[system]
	if architecture == "" {
		return nil, campaign.BadInput("the remote system is %q, but campaigns require Linux on amd64 or arm64", system)
	}
	executable, err := os.Executable()
	if err == nil {
		executable, err = filepath.EvalSymlinks(executable)
	}
	if err != nil {
		return nil, err
	}
	if runtime.GOOS == "linux" && runtime.GOARCH == architecture {
		return os.ReadFile(executable)
	}
	binaryPath := filepath.Join(filepath.Dir(executable), "sgl-diffusion-engine-linux-"+architecture)
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return nil, campaign.BadInput("the remote system %q requires the binary %s, which cannot be read; copy it there from a release archive (task dist)", system, binaryPath)
	}
	return binary, nil
}
