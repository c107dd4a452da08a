package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/urfave/cli/v3"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/cmd/sgl-diffusion-engine/remote"
	"sgl-diffusion-engine/controller/export"
)

func newTransportFlags() []cli.Flag {
	return []cli.Flag{
		newStringFlag("host", "run the command through ssh on the host with this `ALIAS`; input paths refer to that host"),
		newStringFlag("container", "run the command through docker exec in the container with this `NAME`"),
		&cli.StringSliceFlag{Name: "send-env", Usage: "with --host or --container, forward the environment variable with this `NAME`, such as HF_TOKEN"},
	}
}

func (inv *invocation) getRoute() remote.Route {
	return remote.Route{Host: inv.String("host"), Container: inv.String("container")}
}

// listTransportArgs returns the transport flags, which each next command repeats.
func (inv *invocation) listTransportArgs() (args []string) {
	for _, name := range []string{"host", "container"} {
		if value := inv.String(name); value != "" {
			args = append(args, "--"+name, value)
		}
	}
	for _, name := range inv.StringSlice("send-env") {
		args = append(args, "--send-env", name)
	}
	return args
}

// forwardCommand executes the command line on the remote machine, which prints the response.
func (inv *invocation) forwardCommand(spec commandSpec) error {
	cacheDir, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	request := remote.Request{
		Args: os.Args, Program: findExecutable(), Env: map[string]string{campaignVariable: os.Getenv(campaignVariable)},
		DownloadDir: filepath.Join(cacheDir, programName, "inbox", campaign.DigestValues(inv.getRoute())[:8]),
	}
	request.IsTerminal, request.HasColor = inv.detectTerminal()
	for _, name := range inv.StringSlice("send-env") {
		if value, isSet := os.LookupEnv(name); isSet {
			request.Env[name] = value
		}
	}
	if inv.String("out") != "" {
		request.OutputPath, err = inv.getOutputPath()
		if err != nil {
			return err
		}
	}
	if spec.name == "export" {
		if err := export.CheckOutputDir(request.OutputPath); err != nil {
			return err
		}
	}
	var stdin io.Reader
	if spec.takesArgs {
		stdin = os.Stdin
	}
	inv.exitCode, err = inv.getRoute().RunCommand(request, stdin, writeFileSet)
	return err
}

// writeFileSet writes fileSet on this machine.
func writeFileSet(fileSet remote.FileSet) (err error) {
	if _, isBundle := fileSet.Files[export.ManifestFile]; isBundle {
		return export.WriteBundle(fileSet.Files, fileSet.Path)
	}
	for name, content := range fileSet.Files {
		path := filepath.Join(fileSet.Path, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o644))
	}
	return err
}

// writeClientFiles writes files under path on the client: the machine where the user ran the command.
func (inv *invocation) writeClientFiles(path string, files map[string][]byte) error {
	fileSet := remote.FileSet{Path: path, Files: files}
	if inv.caller != nil {
		return inv.caller.SendFiles(fileSet)
	}
	return writeFileSet(fileSet)
}

// getDownloadPath returns the path of name in the remote client's download directory for this campaign.
func (inv *invocation) getDownloadPath(state campaign.State, name string) string {
	return filepath.Join(inv.caller.DownloadDir, campaign.DigestValues(inv.campaign.Dir, state.LaunchConfig.LaunchedAt)[:8], name)
}

// getOutputPath returns --out as an absolute path on the client.
func (inv *invocation) getOutputPath() (string, error) {
	if inv.caller != nil {
		return inv.caller.OutputPath, nil
	}
	return filepath.Abs(inv.String("out"))
}

// getProgramPath returns the name by which the client runs this program.
func (inv *invocation) getProgramPath() string {
	if inv.caller != nil {
		return cmp.Or(inv.caller.Program, programName)
	}
	return findExecutable()
}

// findExecutable returns programName if $PATH resolves it to this executable, and otherwise the absolute path.
func findExecutable() string {
	path, err := os.Executable()
	if err != nil {
		return programName
	}
	if resolved, _ := exec.LookPath(programName); resolved == path {
		return programName
	}
	return path
}
