package trace

import (
	"bytes"
	"regexp"
	"strings"
)

// The classes of work.
const (
	Attention   = "attention"
	GEMM        = "gemm"
	Convolution = "convolution"
	Norm        = "norm"
	Elementwise = "elementwise"
	Reduction   = "reduction"
	Copy        = "copy"
	Collective  = "collective"
	View        = "view" // an operator that touches no data
	Other       = "other"
	// Idle is time in which the device, or on a CPU every operator, did nothing.
	Idle = "idle"
)

type classRule struct {
	class   string
	pattern *regexp.Regexp
}

const (
	attentionPattern = `attention|attn|flash_[fb]wd|(^|[^a-z])sage_?[fb]wd|fmha|sdpa`
	matmulPattern    = `(^|[^a-z])(add|b|addb|baddb)?mm([^a-z]|$)`
	normPattern      = `norm(_|$|[^a])`
)

// classRules apply in order, and the first match decides: an attention kernel's name also says gemm, and a copy's says elementwise.
var classRules = []classRule{
	// Inductor names a kernel after every operator that contributed to it, so its prefix says more than those names.
	// Only a template (tem) multiplies matrices; red and per reduce, and poi is pointwise.
	{GEMM, regexp.MustCompile(`^triton_tem.*` + matmulPattern)},
	{Attention, regexp.MustCompile(`^triton_tem_.*(` + attentionPattern + `)`)},
	{Convolution, regexp.MustCompile(`^triton_tem_.*convolution`)},
	{Norm, regexp.MustCompile(`^triton_(red|per|poi)_.*` + normPattern + `|^triton_(red|per)_.*rsqrt`)},
	{Reduction, regexp.MustCompile(`^triton_(red|per)_`)},
	{Copy, regexp.MustCompile(`^triton_poi_fused(_+(to_copy|copy|clone|cat|stack|constant_pad_nd|t|transpose|permute|(unsafe_)?view|` +
		`expand|slice|select|split(_with_sizes)?|(un)?squeeze))+[_\d]*$`)},
	{Elementwise, regexp.MustCompile(`^triton_poi_`)},

	{Collective, regexp.MustCompile(`nccl|rccl|c10d|gloo|all_?(reduce|gather|to_?all)|reduce_?scatter`)},
	{Attention, regexp.MustCompile(attentionPattern)},
	{View, regexp.MustCompile(`^aten::(view(_as\w*)?|reshape|t|transpose|permute|slice|select|narrow|expand(_as)?|(un)?squeeze|(un)?flatten|` +
		`as_strided|split(_with_sizes)?|chunk|unbind|detach_?|alias|empty\w*|new_empty|lift_fresh|result_type|resolve_\w+)$`)},
	{Copy, regexp.MustCompile(`^mem(cpy|set)|copy_kernel|nchwtonhwc|nhwctonchw|cublastranspose|^aten::(to|type_as|contiguous|clone|cat|stack|pad|repeat\w*)$`)},
	{Norm, regexp.MustCompile(normPattern + `|bn_[fb]w|rowwisemoments`)},
	{Convolution, regexp.MustCompile(`conv(\d|olution|olve|_|$)|fprop|[dw]grad|scudnn|winograd|fft`)},
	{GEMM, regexp.MustCompile(`gemm|gemv|matmul|nvjet|cijk_|cublas|` + matmulPattern + `|^aten::(linear|einsum|\w*mm)$`)},
	{Reduction, regexp.MustCompile(`reduce|softmax|^aten::(sum|mean|var|std|a?max|a?min|all|any)$`)},
	{Elementwise, regexp.MustCompile(`gelu|silu|rope|rotary|scale_shift|modulat|` +
		`^aten::(add|addcmul|r?sub|mul|div|neg|pow|r?sqrt|exp|log|sin|cos|tanh|sigmoid|relu|clamp\w*|where|(masked_)?fill|zeros?|lerp)_?$`)},
	// Kernels that compute have these words in their names too, so they decide only if nothing above matched.
	{Copy, regexp.MustCompile(`copy|transpose`)},
	{Elementwise, regexp.MustCompile(`elementwise`)},
}

func classifyWork(name string) string {
	name = strings.ToLower(name)
	for _, rule := range classRules {
		if rule.pattern.MatchString(name) {
			return rule.class
		}
	}
	return Other
}

// isFusible reports whether work of a class is bound by memory, so that a chain of it could become one pass.
func isFusible(class string) bool {
	return class == Norm || class == Elementwise || class == Reduction || class == Copy
}

// isWrapper reports whether an operator only groups others, and would hide them.
func isWrapper(name string) bool {
	return strings.Contains(name, " ") || strings.HasPrefix(name, "Compiled")
}

// isOwnCode reports whether a Python frame, in its quotes, is one that a person would edit.
func isOwnCode(quoted []byte) bool {
	for _, library := range []string{`"<`, `"torch/`, `"nn.Module`, `"triton/`, `"contextlib.py`} {
		if bytes.HasPrefix(quoted, []byte(library)) {
			return false
		}
	}
	return true
}

// ShortenKernelName cuts a C++ kernel's name to what tells it from others at a glance.
func ShortenKernelName(name string) string {
	name = strings.NewReplacer("void ", "", "at::native::", "", "(anonymous namespace)::", "").Replace(name)
	if runes := []rune(name); len(runes) > 72 {
		return string(runes[:71]) + "…"
	}
	return name
}
