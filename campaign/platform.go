package campaign

import "strings"

// ParseHubModel returns the model that a file in the hub's cache belongs to, or "".
func ParseHubModel(path string) string {
	_, rest, _ := strings.Cut(path, "/models--")
	directory, _, _ := strings.Cut(rest, "/")
	return strings.ReplaceAll(directory, "--", "/")
}

// PackageRoot is the directory of a checkout that belongs on PYTHONPATH.
const PackageRoot = "python/"

// The platforms that the controller tells apart. NVML can monitor only CUDA.
const (
	CPU  = "cpu"
	CUDA = "cuda"
)
