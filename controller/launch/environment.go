package launch

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/engine/python"
	"sgl-diffusion-engine/controller/secret"
	"sgl-diffusion-engine/controller/shell"
	"sgl-diffusion-engine/controller/shim"
	"sgl-diffusion-engine/controller/workspace"
	"sgl-diffusion-engine/verifier/policies"
)

func (b *configBuilder) findInterpreter() (err error) {
	b.Runtime = python.PinEnvironment(b.command, b.request.Baseline.Cwd, b.environ, func(string, string) bool { return true })
	b.Runtime.Python, err = python.FindInterpreter(b.command, b.request.Baseline.Cwd, b.Runtime)
	return err
}

// pinEnvironment keeps the values of the variables that are known to be settings, which takes the locked commit.
func (b *configBuilder) pinEnvironment() error {
	b.classifier = secret.NewCommitClassifier(b.home.GetRepository(), b.Commit)
	interpreter := b.Runtime.Python
	b.Runtime = python.PinEnvironment(b.command, b.request.Baseline.Cwd, b.environ, b.isSetting)
	b.Runtime.Python = interpreter
	if names := b.Runtime.Secrets; len(names) > 0 {
		b.addNotice("Only the names of these variables are stored, so export them for later commands too: %s. "+
			"For one that is no secret, launch with --setting NAME instead.", strings.Join(names, ", "))
	}
	return b.exportWithheld(b.Runtime)
}

// pinDeclaredVariables pins those of names that were only in the shell and are settings, as if the command had set them.
func (b *configBuilder) pinDeclaredVariables(names []string) {
	declared := shell.Command{Env: campaign.Env{}}
	for _, name := range names {
		if slices.Contains(b.Runtime.Inherited, name) {
			declared.Env[name] = ""
		}
	}
	pinned := python.PinEnvironment(declared, b.request.Baseline.Cwd, b.environ, b.isSetting)
	for _, name := range pinned.Typed {
		if value, isPinned := pinned.Env[name]; isPinned {
			b.Runtime.Env[name], b.Runtime.Typed = value, append(b.Runtime.Typed, name)
			b.Runtime.Inherited = slices.DeleteFunc(b.Runtime.Inherited, func(other string) bool { return other == name })
		}
	}
}

func (b *configBuilder) isSetting(name, value string) bool {
	return slices.Contains(b.request.Settings, name) || b.classifier.IsSetting(name, value)
}

// exportWithheld hands the values that are stored nowhere to the processes that this one starts.
func (l Launch) exportWithheld(runtime campaign.Runtime) (err error) {
	for name, value := range l.command.Env {
		if slices.Contains(runtime.Inherited, name) {
			err = errors.Join(err, os.Setenv(name, string(value)))
		}
	}
	for _, source := range l.listSources() {
		if source.URL != campaign.WithoutURLUser(source.URL) {
			err = errors.Join(err, os.Setenv(workspace.GetURLVariable(source), source.URL))
		}
	}
	return err
}

// locatorFlag matches the server flags whose value names a model, a device or an address.
var locatorFlag = regexp.MustCompile(`(^|_)(paths?|model|revision|subfolder|variant|id|ids|name|nickname|host|hostname|addr|device|urls?|endpoint|` +
	`resolutions|layers)$`)

// checkArguments refuses an argument that is not known to be a setting. A run needs its value, so its name is not enough.
func (b *configBuilder) checkArguments() error {
	credentials := slices.DeleteFunc(slices.Clone(b.environ), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return !secret.IsCredential(name, value)
	})
	redactor := secret.NewRedactor(credentials, b.classifier, "")
	for _, flag := range campaign.ParseFlags(b.Workload.ServerArgs) {
		spelling, value := "--"+strings.ReplaceAll(flag.Name, "_", "-"), strings.Join(flag.Values, " ")
		isKnown := locatorFlag.MatchString(flag.Name) || b.classifier.IsPublicValue(value) || secret.IsNumber(value)
		isDeclared := slices.Contains(b.request.Settings, spelling)
		if !isDeclared && (!isKnown || secret.IsCredential("", value) || redactor.FindSecret(value, "") != "") {
			return campaign.BadInput("the value of %s is not known to be a setting, and flags are stored and exported. "+
				"If it holds no secret, launch with --setting=%[1]s; otherwise move it to a file or a variable", spelling)
		}
	}
	for i, request := range b.Workload.Requests {
		values, _ := policies.Get(b.kind).ReplaceInputs(request, func(string) (string, error) { return "", nil }) // copies replace those
		if found := redactor.FindSecret(string(campaign.JSON(values)), ""); found != "" {
			return campaign.BadInput("request %d holds %s, and requests are stored and exported; remove it", i+1, found)
		}
	}
	options := strings.Join(campaign.ConvertToStrings(b.request.Slurm.Args), " ")
	if slurmExport.MatchString(options) || redactor.FindSecret(options, "") != "" {
		return campaign.BadInput("an option of Slurm sets a variable or holds a secret, and options are stored; " +
			"export the variable instead, since a job gets the whole environment")
	}
	return nil
}

var slurmExport = regexp.MustCompile(`--export[= ]\S*=`)

// keepBuiltFiles copies the extensions and generated modules of the user's installation, which no commit holds.
func (b *configBuilder) keepBuiltFiles() error {
	checkout := b.home.GetIdleCheckoutDir()
	installation, err := python.FindInstallation(b.Runtime, shell.GetVariable(b.environ, "PYTHONPATH"), b.request.Baseline.Cwd, checkout)
	if err != nil || len(installation.BuiltFiles) == 0 {
		return err
	}
	for _, name := range installation.BuiltFiles {
		source, err := filepath.EvalSymlinks(filepath.Join(installation.Root, name))
		if err != nil {
			return err
		}
		file := campaign.SealedArtifact{Path: campaign.PackageRoot + name}
		if file.Digest, err = b.home.GetArchive().StoreArtifact(source); err != nil {
			return err
		}
		b.Runtime.BuiltFiles = append(b.Runtime.BuiltFiles, file)
	}
	b.addNotice("Runs use the %d built files of the SGLang in %s.", len(installation.BuiltFiles), installation.Root)
	if mismatch := installation.FindMismatch(checkout, b.Commit); mismatch != "" {
		b.addNotice("That installation does not match the locked commit %.12s: %s. Its extensions may differ from that commit's. "+
			"Install SGLang at the locked commit, or lock the installed one with --ref.", b.Commit, mismatch)
	}
	_, err = shim.LinkBuiltFiles(b.home.Dir, b.Runtime, checkout)
	return err
}
