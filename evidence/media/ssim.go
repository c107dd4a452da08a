package media

import (
	"math"
	"sync"

	"sgl-diffusion-engine/evidence"
)

const (
	window = 7
)

// moments are sums over a column of the window, or over all of it, of the two frames' sum and of their difference.
// SSIM needs nothing else. Each word holds the sum of the levels above the sum of their squares, so one addition moves both.
type moments struct{ sum, difference uint64 }

// levelMoments holds that word for every sum of two levels, and for every difference plus 255.
var levelMoments = sync.OnceValue(func() (table *[512]moments) {
	table = new([512]moments)
	for level := range 511 {
		table[level] = moments{uint64(level<<32 | level*level), uint64(level<<32 | (level-255)*(level-255))}
	}
	return table
})

// computeSimilarity returns SSIM and PSNR as scikit-image computes them by default for 8-bit RGB: a uniform 7x7 window
// with sample covariance, averaged over the windows inside the frame. Integer sums keep the sliding window exact.
func computeSimilarity(a, b Frame) (ssim, psnr float64) {
	// The count is fixed, so that every machine adds in one order.
	const bands = 4
	var totals, squaredErrors [bands]float64
	var work sync.WaitGroup
	rows := a.Height - window + 1
	for band := range bands {
		work.Go(func() {
			totals[band], squaredErrors[band] = sumBandSimilarity(a, b, band*rows/bands, (band+1)*rows/bands)
		})
	}
	work.Wait()
	var total, squaredError float64
	for band := range bands {
		total, squaredError = total+totals[band], squaredError+squaredErrors[band]
	}
	return total / float64(3*(a.Width-window+1)*rows), min(evidence.PerfectPSNR, 10*math.Log10(255*255*float64(len(a.RGB))/squaredError))
}

// sumBandSimilarity adds up the windows that start in some rows, and the squared error of the rows that no band above has.
func sumBandSimilarity(a, b Frame, first, end int) (total, squaredError float64) {
	stride := 3 * a.Width
	columns, blank := make([]moments, stride), make([]byte, stride)
	// Blank rows fill the window at first, and leave it one by one.
	for x := range columns {
		columns[x].difference = window * levelMoments()[255].difference
	}
	for y := first; first < end && y < end+window-1; y++ {
		leavingA, leavingB := blank, blank
		if y >= first+window {
			leavingA, leavingB = a.RGB[(y-window)*stride:], b.RGB[(y-window)*stride:]
		}
		rowError := slideWindow(columns, a.RGB[y*stride:], b.RGB[y*stride:], leavingA, leavingB)
		if y >= first+window-1 {
			total += sumRowSimilarity(columns)
		} else if first > 0 {
			continue
		}
		squaredError += float64(rowError)
	}
	return total, squaredError
}

// slideWindow moves every column down by one row, and returns the entering rows' squared error.
func slideWindow(columns []moments, enteringA, enteringB, leavingA, leavingB []byte) (squaredError uint32) {
	enteringA, enteringB = enteringA[:len(columns)], enteringB[:len(columns)]
	leavingA, leavingB = leavingA[:len(columns)], leavingB[:len(columns)]
	table := levelMoments()
	for x := range columns {
		a, b, oldA, oldB := uint(enteringA[x]), uint(enteringB[x]), uint(leavingA[x]), uint(leavingB[x])
		difference := table[(a+255-b)%512].difference
		columns[x].sum += table[(a+b)%512].sum - table[(oldA+oldB)%512].sum
		columns[x].difference += difference - table[(oldA+255-oldB)%512].difference
		squaredError += uint32(difference) // the widest row cannot overflow it
	}
	return squaredError
}

func sumRowSimilarity(columns []moments) (total float64) {
	const (
		n    = window * window
		c1   = 2 * (0.01 * 255) * (0.01 * 255) * n * n
		c2   = 2 * (0.03 * 255) * (0.03 * 255) * n * (n - 1)
		span = 3 * (window - 1)
	)
	// Channels lie three apart, so a ring of three windows walks along the row in one pass.
	var ring [3]moments
	for x, column := range columns[:span] {
		ring[x%3] = moments{ring[x%3].sum + column.sum, ring[x%3].difference + column.difference}
	}
	now, next, last := ring[0], ring[1], ring[2]
	entering := columns[span:]
	leaving := columns[:len(entering)]
	for x, column := range entering {
		sum, difference := now.sum+column.sum, now.difference+column.difference
		now, next, last = next, last, moments{sum - leaving[x].sum, difference - leaving[x].difference}
		s, d := int64(sum>>32), int64(difference>>32)-255*n
		means, meansApart := s*s, d*d
		spread, spreadApart := float64(n*int64(uint32(sum))-means)+c2, float64(n*int64(uint32(difference))-meansApart)
		level, levelApart := float64(means)+c1, float64(meansApart)
		total += (level - levelApart) * (spread - spreadApart) / ((level + levelApart) * (spread + spreadApart))
	}
	return total
}
