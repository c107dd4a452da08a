package trace

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

const stagePrefix = "STAGE "

// origin is where on the host a piece of work came from. The numbers are names, or unnamed.
type origin struct {
	at               int64
	operator, source int32
	// counted is the operator around it whose FLOPs are known.
	counted int32
}

const unnamed = -1

// work is a kernel or a transfer or, in a trace without any, an outermost operator.
type work struct {
	span
	origin
}

func (t *timeline) hasKernels() bool {
	return slices.ContainsFunc(t.lanes, func(l *lane) bool {
		return slices.ContainsFunc(l.spans, func(s span) bool { return s.kind == kernel })
	})
}

func (t *timeline) getName(id int32) string {
	if id == unnamed {
		return ""
	}
	return t.names[id]
}

// findStage names the pipeline stage that the host was in, or returns "".
func (t *timeline) findStage(moment int64) string {
	i := sort.Search(len(t.stages), func(i int) bool { return t.stages[i].start > moment }) - 1
	if i < 0 || t.stages[i].end < moment {
		return ""
	}
	return strings.TrimPrefix(t.names[t.stages[i].name], stagePrefix)
}

// visitNestedSpans visits each span of a host thread with what lies around it.
func (l *lane) visitNestedSpans(visit func(event span, around origin)) {
	type level struct {
		end int64
		origin
	}
	var stack []level
	for _, event := range l.spans {
		for len(stack) > 0 && stack[len(stack)-1].end <= event.start {
			stack = stack[:len(stack)-1]
		}
		around := origin{operator: unnamed, source: unnamed, counted: unnamed}
		if len(stack) > 0 {
			around = stack[len(stack)-1].origin
		}
		around.at = event.start
		visit(event, around)
		switch event.kind {
		case frame:
			around.source = event.name
		case operator:
			around.operator = event.name
			if event.detail > 0 && around.counted == unnamed {
				around.counted = event.name
			}
		}
		stack = append(stack, level{event.end, around})
	}
}

// extractQueues returns the work in order, by device and then by stream, and hands each counted operator to count.
// It uses the timeline's lanes up.
func (t *timeline) extractQueues(onDevice bool, count func(span)) (devices [][][]work) {
	launches, queues := map[int64]origin{}, map[*lane][]work{}
	for _, l := range t.lanes {
		slices.SortStableFunc(l.spans, compareSpans)
		if l.spans[0].kind >= kernel {
			continue
		}
		l.visitNestedSpans(func(event span, around origin) {
			if event.kind == operator && event.detail > 0 && around.counted == unnamed {
				count(event)
			}
			if event.kind == launch && event.detail != 0 {
				launches[event.detail] = around
			}
			if event.kind == operator && around.operator == unnamed && !onDevice {
				queues[l] = append(queues[l], work{event, around})
			}
		})
		l.spans = nil
	}
	places := map[string]int{}
	for _, l := range t.lanes {
		if onDevice {
			for _, event := range l.spans {
				queues[l] = append(queues[l], work{event, cmp.Or(launches[event.detail], origin{event.start, unnamed, unnamed, unnamed})})
			}
		}
		if len(queues[l]) == 0 {
			continue
		}
		if _, seen := places[l.pid]; !seen {
			places[l.pid], devices = len(devices), append(devices, nil)
		}
		devices[places[l.pid]] = append(devices[places[l.pid]], queues[l])
	}
	return devices
}
