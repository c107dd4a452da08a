package main

import (
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"

	"sgl-diffusion-engine/progress"
)

// appendTable adds rows to the text output as aligned columns without borders or color. headers may be nil, and the
// first numericColumnCount columns are right-aligned. Cells are never wrapped or truncated. No rows add no output.
func (r *response) appendTable(headers []string, numericColumnCount int, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	layout := table.New().BorderTop(false).BorderBottom(false).BorderLeft(false).BorderRight(false).BorderColumn(false).BorderHeader(false)
	layout.Headers(headers...).StyleFunc(func(_, column int) lipgloss.Style {
		style := lipgloss.NewStyle().PaddingRight(2)
		if column < numericColumnCount {
			return style.Align(lipgloss.Right)
		}
		return style
	})
	for _, row := range rows {
		// Escape before layout: lipgloss gives an escape sequence no width, and expands tabs after it has measured a cell.
		cells := make([]string, len(row))
		for index, cell := range row {
			cells[index] = strings.ReplaceAll(progress.EscapeControls(cell), "\t", " ")
		}
		layout.Row(cells...)
	}
	for line := range strings.Lines(layout.String()) {
		r.appendLine("%s", strings.TrimRight(line, " \n"))
	}
}
