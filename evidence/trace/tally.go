package trace

import (
	"cmp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// sum counts in nanoseconds, so that totals are exact.
type sum struct {
	count int
	time  int64
}

func (s sum) plus(time int64) sum { return sum{s.count + 1, s.time + time} }

func convertToMicroseconds(nanoseconds int64) float64 { return float64(nanoseconds) / 1000 }

func (s sum) cost(whole int64) Cost {
	return Cost{s.count, convertToMicroseconds(s.time), computeRatio(float64(s.time), float64(whole))}
}

// site is a name with where it came from.
type site struct{ name, operator, source string }

type stageTally struct {
	time    int64
	flops   float64
	classes map[string]int64

	isDenoising bool
}

func isDenoisingStage(name string) bool { return campaign.GetStageRole(name) == "denoise" }

// tally adds up the files of one run.
type tally struct {
	Digest
	busy, span int64
	classes    map[string]string // by name

	stageOrder []string
	stages     map[string]*stageTally
	kernels    map[site]sum
	overlap    map[site]sum // the operator's place holds the kind
	chains     map[site]sum // the name holds the steps, one per line
	counted    map[string]sum
	flops      map[string]float64

	denoisingTimes map[string]int64 // by kernel name
}

func newTally(basis string) *tally {
	return &tally{
		Basis: basis, classes: map[string]string{}, stages: map[string]*stageTally{},
		kernels: map[site]sum{}, overlap: map[site]sum{}, chains: map[site]sum{}, counted: map[string]sum{}, flops: map[string]float64{},
		denoisingTimes: map[string]int64{},
	}
}

func (t *tally) getClass(name string) string {
	if t.classes[name] == "" {
		t.classes[name] = classifyWork(name)
	}
	return t.classes[name]
}

func (t *tally) getStage(name string) *stageTally {
	if t.stages[name] == nil {
		t.stages[name] = &stageTally{classes: map[string]int64{}, isDenoising: isDenoisingStage(name)}
		t.stageOrder = append(t.stageOrder, name)
	}
	return t.stages[name]
}

func (t *tally) add(file *timeline) {
	onDevice := t.Basis == ByKernel
	slices.SortFunc(file.stages, compareSpans)
	for _, stage := range file.stages {
		t.getStage(file.findStage(stage.start)).time += stage.end - stage.start
	}
	devices := file.extractQueues(onDevice, func(counted span) {
		name, time := file.getName(counted.name), counted.end-counted.start
		if onDevice {
			time = 0 // its kernels add theirs
		}
		t.counted[name] = t.counted[name].plus(time)
		t.flops[name] += float64(counted.detail)
		t.getStage(file.findStage(counted.start)).flops += float64(counted.detail)
	})
	t.Ranks, t.Device = t.Ranks+min(1, len(devices)), cmp.Or(t.Device, file.device)
	for _, streams := range devices {
		for _, stream := range streams {
			t.addKernels(file, stream)
			t.addChains(file, stream)
		}
		t.addDevice(file, streams)
	}
}

func (t *tally) addKernels(file *timeline, stream []work) {
	for _, w := range stream {
		if w.kind == transfer {
			continue
		}
		key := site{file.getName(w.name), file.getName(w.operator), file.getName(w.source)}
		t.kernels[key] = t.kernels[key].plus(w.end - w.start)
		if name := file.getName(w.counted); name != "" {
			t.counted[name] = sum{t.counted[name].count, t.counted[name].time + w.end - w.start}
		}
	}
}

// maxChainLength is the length at which a sequence of fusible work is split.
const maxChainLength = 24

func (t *tally) addChains(file *timeline, stream []work) {
	var steps []string
	var time int64
	var costliest work
	flush := func() {
		if len(steps) > 1 {
			key := site{name: strings.Join(steps, "\n"), source: file.getName(costliest.source)}
			t.chains[key] = t.chains[key].plus(time)
		}
		steps, time, costliest = steps[:0], 0, work{}
	}
	for _, w := range stream {
		class := t.getClass(file.getName(w.name))
		if class == View {
			continue
		}
		if !isFusible(class) || w.kind == transfer {
			flush()
			continue
		}
		// An operator says more than the name of its generic kernel.
		steps, time = append(steps, cmp.Or(file.getName(w.operator), file.getName(w.name))), time+w.end-w.start
		if w.end-w.start >= costliest.end-costliest.start {
			costliest = w
		}
		if len(steps) == maxChainLength {
			flush()
		}
	}
	flush()
}

// minIdleGap excludes shorter gaps, which are the usual distance between two launches.
const minIdleGap = 20_000

// addDevice walks all of a device's streams at once, to find the time in which none of them computes.
func (t *tally) addDevice(file *timeline, streams [][]work) {
	all := streams[0]
	if len(streams) > 1 {
		all = slices.Concat(streams...)
		slices.SortStableFunc(all, func(a, b work) int { return compareSpans(a.span, b.span) })
	}
	moves := func(w work) bool {
		class := t.getClass(file.getName(w.name))
		return w.kind == transfer || class == Collective || class == Copy && t.Basis == ByOperator
	}
	var computing intervals
	for _, w := range all {
		if !moves(w) {
			computing.add(w.start, w.end)
		}
	}
	busyUntil, movingUntil := all[0].start, all[0].start
	for _, w := range all {
		name, source, stage := file.getName(w.name), file.getName(w.source), t.getStage(file.findStage(w.at))
		class, time := t.getClass(name), w.end-w.start
		if stage.isDenoising && w.kind != transfer {
			t.denoisingTimes[name] += time
		}
		if gap := w.start - busyUntil; gap > 0 {
			stage.classes[Idle] += gap
			if key := (site{name, Idle, source}); gap >= minIdleGap {
				t.overlap[key] = t.overlap[key].plus(gap)
			}
		}
		if moves(w) {
			time, movingUntil = computing.measureUncovered(max(w.start, movingUntil), w.end), max(movingUntil, w.end)
			if key := (site{name, class, source}); time > 0 {
				t.overlap[key] = t.overlap[key].plus(time)
			}
		}
		stage.classes[class] += time
		t.busy, busyUntil = t.busy+max(0, w.end-max(w.start, busyUntil)), max(busyUntil, w.end)
	}
	t.span += busyUntil - all[0].start
}
