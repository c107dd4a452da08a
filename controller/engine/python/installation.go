package python

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// Installation is the user's own SGLang, editable or from a wheel.
type Installation struct {
	// Root is the directory that holds the sglang package.
	Root string
	// BuiltFiles are its extensions and generated modules that the locked checkout lacks, relative to Root.
	BuiltFiles []string
}

var (
	extensionFile = regexp.MustCompile(`\.(so(\.\d+)*|dylib|cubin)$`)
	generatedFile = regexp.MustCompile(`/(_version|\w+_pb2(_grpc)?)\.py$`)
	builtCommit   = regexp.MustCompile(`commit_id = ['"]g?([0-9a-f]{7,})['"]`)
)

const findPackageScript = `import importlib.util; spec = importlib.util.find_spec("sglang"); print(spec and spec.origin or "")`

// FindInstallation returns the first SGLang with built files, among those on pythonPath and the installed one.
// Entries of pythonPath are relative to dir. Without one, BuiltFiles is empty.
func FindInstallation(runtime campaign.Runtime, pythonPath, dir, checkout string) (Installation, error) {
	roots := filepath.SplitList(pythonPath)
	command := exec.Command(runtime.Python[0], slices.Concat(runtime.Python[1:], []string{"-c", findPackageScript})...)
	command.Dir, command.Env = "/", BuildEnviron(runtime, nil)
	origin, err := command.Output()
	if err != nil {
		return Installation{}, fmt.Errorf("looking for the installed SGLang: %w", err)
	}
	if origin := strings.TrimSpace(string(origin)); origin != "" {
		roots = append(roots, filepath.Dir(filepath.Dir(origin)))
	}
	for _, root := range roots {
		if !filepath.IsAbs(root) {
			root = filepath.Join(dir, root)
		}
		if files := listBuiltFiles(root, filepath.Join(checkout, campaign.PackageRoot)); len(files) > 0 {
			return Installation{Root: root, BuiltFiles: files}, nil
		}
	}
	return Installation{}, nil
}

// walkFiles visits the files under root/name by their path relative to root. What cannot be listed has no files.
func walkFiles(root, name string, visit func(relative string)) {
	_ = fs.WalkDir(os.DirFS(root), name, func(relative string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == "__pycache__" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			visit(relative)
		}
		return nil
	})
}

func listBuiltFiles(root, lockedRoot string) (files []string) {
	isLocked := func(relative string) bool {
		_, err := os.Lstat(filepath.Join(lockedRoot, relative))
		return err == nil
	}
	walkFiles(root, "sglang", func(relative string) {
		// A directory that the locked commit lacks holds a build's intermediate files, or another version's package.
		if (extensionFile.MatchString(relative) || generatedFile.MatchString(relative)) && !isLocked(relative) && isLocked(path.Dir(relative)) {
			files = append(files, relative)
		}
	})
	// A wheel's extensions find their bundled libraries here.
	walkFiles(root, "sglang.libs", func(relative string) { files = append(files, relative) })
	return files
}

// FindMismatch says how the installation differs from the locked commit, or returns "". It goes by the commit that the
// build recorded, and without one by the Python sources. An installation with no extension has nothing to mismatch.
func (i Installation) FindMismatch(checkout, commit string) string {
	if !slices.ContainsFunc(i.BuiltFiles, extensionFile.MatchString) {
		return ""
	}
	version, _ := os.ReadFile(filepath.Join(i.Root, "sglang", "_version.py")) // not every build writes it
	if match := builtCommit.FindSubmatch(version); match != nil {
		if strings.HasPrefix(commit, string(match[1])) {
			return ""
		}
		return fmt.Sprintf("it was built at commit %s", match[1])
	}
	var differing []string
	lockedRoot := filepath.Join(checkout, campaign.PackageRoot)
	walkFiles(lockedRoot, "sglang", func(relative string) {
		if !strings.HasSuffix(relative, ".py") {
			return
		}
		locked, _ := os.ReadFile(filepath.Join(lockedRoot, relative))
		// A wheel leaves some sources out.
		if installed, err := os.ReadFile(filepath.Join(i.Root, relative)); err == nil && !bytes.Equal(locked, installed) {
			differing = append(differing, relative)
		}
	})
	if len(differing) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of its Python files differ, such as %s", len(differing), differing[0])
}

// IsSGLangModule reports whether a file belongs to an installed or checked-out copy of SGLang.
func IsSGLangModule(path string) bool {
	return strings.Contains(path, "-packages/sglang/") || strings.Contains(path, "/"+campaign.PackageRoot+"sglang/")
}
