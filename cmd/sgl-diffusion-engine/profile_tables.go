package main

import (
	"fmt"
	"strconv"
	"strings"

	"sgl-diffusion-engine/evidence/trace"
)

func limitRows[T any](rows []T, maxRowCount uint) []T {
	return rows[:min(maxRowCount, uint(len(rows)))]
}

func formatMilliseconds(microseconds float64) string { return fmt.Sprintf("%.3f", microseconds/1000) }

// formatCostRows returns a row for cost and, unless origin is blank, a second row for origin.
func formatCostRows(cost trace.Cost, name, origin string) [][]string {
	rows := [][]string{{fmt.Sprintf("%.1f%%", 100*cost.Share), formatMilliseconds(cost.Time), strconv.Itoa(cost.Count), name}}
	if trimmed := strings.TrimSpace(origin); trimmed != "" {
		rows = append(rows, []string{"", "", "", "  " + trimmed})
	}
	return rows
}

func (r *response) appendCostTable(title string, rows [][]string) {
	r.appendLine("\n%s", title)
	r.appendTable([]string{"SHARE", "TIME (ms)", "COUNT", "NAME"}, 3, rows)
}

func (r *response) appendDigest(digest *trace.Digest, maxRowCount uint) {
	busySubject := digest.Basis
	if digest.Basis == trace.ByKernel {
		r.appendLine("%d kernels take %.3f ms", digest.KernelCount, digest.KernelTime/1000)
		busySubject = "kernels and memory copies"
	}
	r.appendLine("%s are busy for %.3f of %.3f ms; ranks: %d", busySubject, digest.BusyTime/1000, digest.SpanTime/1000, digest.Ranks)
	var stageRows, kernelRows, overlapRows, fusionRows, arithmeticRows [][]string
	for _, stage := range digest.Stages {
		stageRows = append(stageRows, []string{formatMilliseconds(stage.Time), stage.Name})
	}
	r.appendTable([]string{"TIME (ms)", "STAGE"}, 1, stageRows)
	for _, kernel := range limitRows(digest.Kernels, maxRowCount) {
		name := fmt.Sprintf("%s: %s", kernel.Class, trace.ShortenKernelName(kernel.Name))
		kernelRows = append(kernelRows, formatCostRows(kernel.Cost, name, kernel.Operator+" "+kernel.Source)...)
	}
	r.appendCostTable(digest.Basis+", by total time", kernelRows)
	for _, overlap := range limitRows(digest.Overlap, maxRowCount) {
		name := fmt.Sprintf("%s: %s", overlap.Kind, trace.ShortenKernelName(overlap.Name))
		overlapRows = append(overlapRows, formatCostRows(overlap.Cost, name, overlap.Source)...)
	}
	r.appendCostTable("overlap opportunities: idle time before a kernel, and copies and collectives that no computation overlaps", overlapRows)
	for _, chain := range limitRows(digest.Fusion, maxRowCount) {
		name := fmt.Sprintf("%.150s", strings.ReplaceAll(strings.Join(chain.Steps, " > "), "aten::", ""))
		fusionRows = append(fusionRows, formatCostRows(chain.Cost, name, chain.Source)...)
	}
	r.appendCostTable("fusion opportunities: repeated sequences of short operations", fusionRows)
	for _, row := range digest.Arithmetic {
		utilization := "unknown"
		if row.Utilisation > 0 {
			utilization = fmt.Sprintf("%.0f%%", 100*row.Utilisation)
		}
		arithmeticRows = append(arithmeticRows, []string{
			fmt.Sprintf("%.4g", row.FLOPs), formatMilliseconds(row.Time), fmt.Sprintf("%.3g", row.TFLOPS), utilization, row.Operator,
		})
	}
	r.appendLine("\narithmetic throughput, from the recorded tensor shapes")
	r.appendTable([]string{"FLOPs", "TIME (ms)", "TFLOPS", "OF PEAK", "OPERATOR"}, 4, arithmeticRows)
}

func (r *response) appendComparison(comparison *trace.Comparison, maxRowCount uint) {
	r.appendNotices(comparison.Notices)
	r.appendDifferences("STAGE", limitRows(comparison.Stages, maxRowCount))
	r.appendDifferences("CLASS", limitRows(comparison.Classes, maxRowCount))
	r.appendDifferences("KERNEL", limitRows(comparison.Kernels, maxRowCount))
}

func (r *response) appendDifferences(nameHeader string, differences []trace.Difference) {
	var rows [][]string
	for _, difference := range differences {
		rows = append(rows, []string{formatMilliseconds(difference.Before), formatMilliseconds(difference.After), trace.ShortenKernelName(difference.Name)})
	}
	r.appendLine("")
	r.appendTable([]string{"BEFORE (ms)", "AFTER (ms)", nameHeader}, 2, rows)
}
