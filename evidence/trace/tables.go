package trace

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// maxRowCount limits every table except the kernels'.
const maxRowCount = 50

// sortSitesByTime also orders equal times, so that one trace always gives one digest.
func sortSitesByTime(sums map[site]sum) []site {
	return slices.SortedFunc(maps.Keys(sums), func(a, b site) int {
		return cmp.Or(cmp.Compare(sums[b].time, sums[a].time), cmp.Compare(a.name, b.name), cmp.Compare(a.operator, b.operator), cmp.Compare(a.source, b.source))
	})
}

// mergeSitesByName merges the sites of each name into its costliest.
func mergeSitesByName(sums map[site]sum) (merged map[site]sum, total sum) {
	merged = map[site]sum{}
	costliest := map[string]site{}
	for _, key := range sortSitesByTime(sums) {
		own := sums[key]
		key = cmp.Or(costliest[key.name], key)
		costliest[key.name] = key
		merged[key], total = sum{merged[key].count + own.count, merged[key].time + own.time}, sum{total.count + own.count, total.time + own.time}
	}
	return merged, total
}

func (t *tally) buildDigest() *Digest {
	d := &t.Digest
	d.BusyTime, d.SpanTime = convertToMicroseconds(t.busy), convertToMicroseconds(t.span)
	d.Stages, d.Overlap, d.Fusion, d.Arithmetic = []Stage{}, []Overlap{}, []Chain{}, []Arithmetic{}
	kernels, total := mergeSitesByName(t.kernels)
	if d.Basis == ByKernel {
		d.KernelCount, d.KernelTime = total.count, convertToMicroseconds(total.time)
	}
	for _, key := range sortSitesByTime(kernels) {
		d.Kernels = append(d.Kernels, Kernel{key.name, kernels[key].cost(total.time), t.getClass(key.name), key.operator, key.source, convertToMicroseconds(t.denoisingTimes[key.name])})
	}
	for _, key := range sortSitesByTime(t.overlap)[:min(maxRowCount, len(t.overlap))] {
		d.Overlap = append(d.Overlap, Overlap{key.operator, key.name, key.source, t.overlap[key].cost(t.span)})
	}
	chains, _ := mergeSitesByName(t.chains)
	for _, key := range sortSitesByTime(chains) {
		if chains[key].count > 1 && len(d.Fusion) < maxRowCount {
			d.Fusion = append(d.Fusion, Chain{strings.Split(key.name, "\n"), key.source, chains[key].cost(t.span)})
		}
	}
	for _, name := range t.stageOrder {
		stage := Stage{name, convertToMicroseconds(t.stages[name].time), t.stages[name].flops, map[string]float64{}}
		for class, time := range t.stages[name].classes {
			stage.Classes[class] = convertToMicroseconds(time)
		}
		if name != "" {
			d.Stages = append(d.Stages, stage)
		}
	}
	for name, counted := range t.counted {
		flops := t.flops[name]
		d.Arithmetic = append(d.Arithmetic, Arithmetic{name, counted.count, flops, convertToMicroseconds(counted.time), computeRatio(flops, float64(counted.time)) / 1000, 0})
	}
	slices.SortFunc(d.Arithmetic, func(a, b Arithmetic) int {
		return cmp.Or(cmp.Compare(b.FLOPs, a.FLOPs), cmp.Compare(a.Operator, b.Operator))
	})
	return d
}
