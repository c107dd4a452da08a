package trace

import (
	"encoding/json"
	"math"
)

type shape []float64

func (s shape) countElements() float64 {
	size := 1.0
	for _, length := range s {
		size *= length
	}
	return size
}

// getDimensionFromEnd returns a length counted from the end, and 0 where there is none, so that an unexpected shape counts nothing.
func (s shape) getDimensionFromEnd(offset int) float64 {
	if offset > len(s) {
		return 0
	}
	return s[len(s)-offset]
}

// inputs are an operator's arguments as the profiler records them.
type inputs struct {
	Dims   []json.RawMessage `json:"Input Dims"`
	Values []string          `json:"Concrete Inputs"`
}

func (in inputs) shape(i int) (dims shape) {
	if i < len(in.Dims) {
		_ = json.Unmarshal(in.Dims[i], &dims) // a list of tensors has no one shape
	}
	return dims
}

func (in inputs) list(i int) (values shape) {
	if i < len(in.Values) {
		_ = json.Unmarshal([]byte(in.Values[i]), &values) // older profilers record no values
	}
	return values
}

func newMatmulCounter(left int) func(inputs) float64 {
	return func(in inputs) float64 {
		return 2 * in.shape(left).countElements() * in.shape(left+1).getDimensionFromEnd(1)
	}
}

// formulas count a multiply-add as 2 FLOPs, and biases and softmax as 0, as in PyTorch's FlopCounterMode.
var formulas = map[string]func(inputs) float64{
	"aten::mm": newMatmulCounter(0), "aten::bmm": newMatmulCounter(0), "aten::_scaled_mm": newMatmulCounter(0), "aten::_int_mm": newMatmulCounter(0),
	"aten::addmm": newMatmulCounter(1), "aten::baddbmm": newMatmulCounter(1), "aten::_addmm_activation": newMatmulCounter(1),
	"aten::linear":      func(in inputs) float64 { return 2 * in.shape(0).countElements() * in.shape(1).getDimensionFromEnd(2) },
	"aten::convolution": countConvolutionFLOPs,
	"aten::scaled_dot_product_attention": func(in inputs) float64 {
		query, value := in.shape(0), in.shape(2)
		return 2 * query.countElements() / query.getDimensionFromEnd(1) * value.getDimensionFromEnd(2) * (query.getDimensionFromEnd(1) + value.getDimensionFromEnd(1))
	},
}

func countConvolutionFLOPs(in inputs) float64 {
	input, weight := in.shape(0), in.shape(1)
	stride, padding, dilation := in.list(3), in.list(4), in.list(5)
	if len(in.Values) < 7 || len(input) < 3 {
		return 0
	}
	positions := input[0]
	for offset := 1; offset <= len(input)-2; offset++ {
		length := input.getDimensionFromEnd(offset)
		if in.Values[6] != "True" { // a transposed one applies its weights once per input position
			length = math.Floor((length+2*padding.getDimensionFromEnd(offset)-dilation.getDimensionFromEnd(offset)*(weight.getDimensionFromEnd(offset)-1)-1)/stride.getDimensionFromEnd(offset)) + 1
		}
		positions *= length
	}
	return 2 * positions * weight.countElements()
}

// countFLOPs returns 0 for an operator that has no formula or no recorded shapes.
func countFLOPs(name string, args []byte) int64 {
	formula := formulas[name]
	var in inputs
	if formula == nil || json.Unmarshal(args, &in) != nil {
		return 0
	}
	if flops := formula(in); flops > 0 && flops < 1e18 {
		return int64(flops)
	}
	return 0
}
