package trace

import "sort"

// intervals is a union of times, added in the order of their starts.
type intervals []struct{ start, end, before int64 }

func (u *intervals) add(start, end int64) {
	var before int64
	if len(*u) > 0 {
		last := &(*u)[len(*u)-1]
		if start <= last.end {
			last.end = max(last.end, end)
			return
		}
		before = last.before + last.end - last.start
	}
	*u = append(*u, struct{ start, end, before int64 }{start, end, before})
}

// measureBefore is how much of the union lies before a moment.
func (u intervals) measureBefore(moment int64) int64 {
	i := sort.Search(len(u), func(i int) bool { return u[i].start > moment }) - 1
	if i < 0 {
		return 0
	}
	return u[i].before + min(moment, u[i].end) - u[i].start
}

// measureUncovered is how much of a stretch of time the union leaves free.
func (u intervals) measureUncovered(start, end int64) int64 {
	if end <= start {
		return 0
	}
	return end - start - (u.measureBefore(end) - u.measureBefore(start))
}
