package trace

// What the rows of a digest are.
const (
	ByKernel   = "kernels"
	ByOperator = "operators" // the trace has no kernel, so its outermost operators stand in
)

// Digest sums up a run's traces. Times are in microseconds, added over the ranks; tables have their largest row first.
type Digest struct {
	Basis  string `json:"basis"`
	Ranks  int    `json:"ranks"`
	Device string `json:"device,omitempty"`
	// Notices say what was skipped in malformed or truncated traces, and where.
	Notices []string `json:"notices,omitempty"`

	KernelCount int     `json:"kernel_count"`
	KernelTime  float64 `json:"kernel_time_us"`
	// BusyTime includes memory copies, and counts streams that overlap once. SpanTime runs from the first work to the last.
	BusyTime float64 `json:"busy_time_us"`
	SpanTime float64 `json:"span_time_us"`

	Stages     []Stage      `json:"stages"`
	Kernels    []Kernel     `json:"kernels"`
	Overlap    []Overlap    `json:"overlap"`
	Fusion     []Chain      `json:"fusion"`
	Arithmetic []Arithmetic `json:"flops"`
}

// Stage is one stage of SGLang's pipeline, with the work that it launched.
type Stage struct {
	Name  string  `json:"name"`
	Time  float64 `json:"time_us"` // on the host
	FLOPs float64 `json:"flops"`
	// Classes holds the time of each class of work. Copies and collectives count only where no computing hides them.
	Classes map[string]float64 `json:"class_time_us"`
}

// Cost is how often something happens, and what that takes.
type Cost struct {
	Count int     `json:"count"`
	Time  float64 `json:"time_us"`
	Share float64 `json:"share"`
}

// Kernel is all launches of one name. Its share is of all kernels' time, and its operator and source are the costliest.
type Kernel struct {
	Name string `json:"name"`
	Cost
	Class    string `json:"class"`
	Operator string `json:"operator,omitempty"`
	Source   string `json:"source,omitempty"`
	// DenoisingTime is the part of Time that a denoising stage launched. Older stored digests lack it.
	DenoisingTime float64 `json:"denoising_time_us,omitzero"`
}

// Overlap is time in which nothing is computed. Its share is of the span.
type Overlap struct {
	Kind string `json:"kind"` // idle, copy or collective
	// Name is the exposed work, or the work that ends the idle gap.
	Name   string `json:"name"`
	Source string `json:"source,omitempty"`
	Cost
}

// Chain is a repeated sequence of memory-bound work on one stream. Its share is of the span.
type Chain struct {
	Steps  []string `json:"steps"`
	Source string   `json:"source,omitempty"` // of its costliest step
	Cost
}

// Arithmetic is the work of one operator whose FLOPs follow from its recorded shapes.
type Arithmetic struct {
	Operator string  `json:"operator"`
	Count    int     `json:"count"`
	FLOPs    float64 `json:"flops"`
	Time     float64 `json:"time_us"`
	TFLOPS   float64 `json:"tflops"`
	// Utilisation is TFLOPS over the data sheet's peak, where there is one.
	Utilisation float64 `json:"utilisation,omitempty"`
}

// SetUtilisation sets each operator against one device's peak.
func (d *Digest) SetUtilisation(peakTFLOPS float64) {
	for i := range d.Arithmetic {
		d.Arithmetic[i].Utilisation = computeRatio(d.Arithmetic[i].TFLOPS, peakTFLOPS)
	}
}

func computeRatio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
