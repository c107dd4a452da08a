// Package secret decides which values may be stored, and removes all others from text.
//
// A value is stored only if it is known to be a setting. A name can only make that rule stricter.
package secret

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
)

var (
	// A trivial value holds too little information to be a secret: a boolean, a small number or a list of indices.
	trivialValue = regexp.MustCompile(`(?i)^(|true|false|yes|no|on|off|-?\d{0,3}\.?\d{1,3}|\d{1,2}(,\d{1,2})+)$`)
	longInteger  = regexp.MustCompile(`^\d{4,}$`)
	// credentialName marks a name whose value is never a setting.
	credentialName = regexp.MustCompile(`(?i)(^|_)(TOKEN|KEY|PASS|PIN)(_(ID|VALUE|\d+))?$|(^|_)(PAT|PW|JWT|AUTH|COOKIE|DSN)(_|$)|PASSW|PASSPHRASE|SECRET|APIKEY|CREDENTIAL`)
	// credentialShape matches hub, GitHub and AWS keys, private keys, and passwords and tokens in URLs.
	credentialShape = regexp.MustCompile(`\bhf_[A-Za-z0-9]{30,}|\bgh[pousr]_[A-Za-z0-9]{30,}|\bAKIA[A-Z0-9]{16}\b|` +
		`-----BEGIN [A-Z ]*PRIVATE KEY-----|://[^/\s:@{$<]+:[^/\s@{$<]+@|https?://[\w.~%-]{12,}@`)
	urlWithCredentials = regexp.MustCompile(`://([^/\s@]+@|\S*\?\S)`)

	// knownName matches the namespaces of the compute libraries and schedulers, and the variables of
	// Python, the loader, the model hub and the shell that are documented as settings.
	knownName = regexp.MustCompile(`^(CUDA|CUBLAS|CUDNN|NCCL|HIP|ROCR|TOKENIZERS|TORCH|TORCHINDUCTOR|TORCHDYNAMO|PYTORCH|TRITON|FLASHINFER|` +
		`SLURM|PBS|LSB|OMP|MKL|KMP|ONEDNN|OPENBLAS|MALLOC|GLIBC|LC|LD|XDG)_|` +
		`^PYTHON(PATH|HOME|USERBASE|HASHSEED|WARNINGS|IOENCODING|MALLOC|OPTIMIZE)$|^NVIDIA_(VISIBLE_DEVICES|DRIVER_CAPABILITIES)$|` +
		`^(HF_(HOME|ENDPOINT|\w+_CACHE|\w+_TIMEOUT)|HUGGINGFACE_HUB_CACHE|(TRANSFORMERS|DIFFUSERS)_(CACHE|VERBOSITY)|IMAGEIO_FFMPEG_EXE)$|` +
		`^SGL_DIFFUSION_(CAMPAIGN|LOCK_DIR)$|^(PATH|HOME|PWD|OLDPWD|TMPDIR|LANG|LANGUAGE|TZ|USER|LOGNAME|HOSTNAME|SHELL|TERM|EDITOR|PAGER|VIRTUAL_ENV|CONDA_(PREFIX|DEFAULT_ENV))$`)

	wordPattern = regexp.MustCompile(`[\pL\pN_]+`)
)

// A value of more words is not looked up, and so is not a setting.
const maxWordCount = 64

// Classifier tells settings from possible secrets. It is safe for concurrent use.
type Classifier struct {
	hasWord func(word string) bool
	cache   sync.Map
}

// NewClassifier takes a search for a whole word in public source code, such as the locked commit.
// With a nil search no word is public.
func NewClassifier(hasWord func(word string) bool) *Classifier { return &Classifier{hasWord: hasWord} }

func (c *Classifier) isPublic(word string) bool {
	if c.hasWord == nil {
		return false
	}
	found, cached := c.cache.Load(word)
	if !cached {
		found = c.hasWord(word)
		c.cache.Store(word, found)
	}
	return found == true
}

// IsCredential reports whether the name or the shape of a value marks it as a credential.
func IsCredential(name, value string) bool {
	if credentialShape.MatchString(value) || urlWithCredentials.MatchString(value) {
		return true
	}
	return credentialName.MatchString(name) && !isTrivial(value) && !isExistingPath(value)
}

func isTrivial(value string) bool {
	return trivialValue.MatchString(value) && !longInteger.MatchString(value)
}

func isExistingPath(value string) bool {
	return value != "" && !slices.ContainsFunc(filepath.SplitList(value), func(path string) bool {
		_, err := os.Stat(path)
		return !filepath.IsAbs(path) || err != nil
	})
}

// IsSetting reports whether a variable's value may be stored: it is no credential, and the variable is a documented
// setting, the public source names it, or its value is public.
func (c *Classifier) IsSetting(name, value string) bool {
	if IsCredential(name, value) {
		return false
	}
	return knownName.MatchString(name) || isTrivial(value) || c.isPublic(name) || c.IsPublicValue(value)
}

// IsPublicValue reports whether value is trivial, is an existing path, or consists of words of the public source.
func (c *Classifier) IsPublicValue(value string) bool {
	if isTrivial(value) || isExistingPath(value) {
		return true
	}
	words := wordPattern.FindAllString(value, maxWordCount+1)
	if len(words) == 0 || len(words) > maxWordCount {
		return false
	}
	return !slices.ContainsFunc(words, func(word string) bool { return !isTrivial(word) && !c.isPublic(word) })
}

var numberPattern = regexp.MustCompile(`^[-+]?[\d.]+([eE][-+]?\d+)?$`)

// IsNumber reports whether value is one number of any size.
func IsNumber(value string) bool { return numberPattern.MatchString(value) }
