package search

import (
	"math"
	"math/bits"
	"slices"

	"github.com/gradfit/gradfit/internal/vec"
)

// spikes lists the rows whose observations lie far from the running median along the curve's first column, as in
// Hampel's filter. A robust loss would all but ignore them, and so must the least squares that stands in for it.
func (s *sample) spikes() (rows []int) {
	const window, far = 5, 5 // far is in typical steps between neighbours
	if s.predicted == nil || !s.predicted.vector || s.rows != s.allRows || s.rows <= window ||
		len(s.observations()) != s.rows || len(s.values[s.predicted.column().id]) != s.rows {
		return nil
	}
	order := orderOf(s.values[s.predicted.column().id], 1)
	y := vec.Take(s.values[s.observed.id], order)
	steps := make([]float64, len(y)-1)
	for i := range steps {
		steps[i] = math.Abs(y[i+1] - y[i])
	}
	step := median(steps)
	for i, row := range order {
		from := min(max(i-window/2, 0), len(y)-window)
		if math.Abs(y[i]-median(y[from:from+window])) > far*step {
			rows = append(rows, row)
		}
	}
	return rows
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// roughMedian is that of about a hundred of the values.
func roughMedian(values []float64) float64 {
	stride := len(values)/100 + 1
	order := orderOf(values, stride)
	return values[order[len(order)/2]]
}

// orderOf lists every so many rows by ascending value. It sorts plain integers, which is three times
// quicker than comparing through a function: each has a value's leading bits, and then its place.
func orderOf(column []float64, stride int) []int {
	keys := make([]int64, 0, len(column)/stride+1)
	placeBits := int64(1)<<bits.Len(uint(cap(keys))) - 1
	for row := 0; row < len(column); row += stride {
		key := int64(math.Float64bits(math.Abs(column[row])))
		if column[row] < 0 {
			key = -key
		}
		keys = append(keys, key&^placeBits|int64(len(keys)))
	}
	slices.Sort(keys)
	order := make([]int, len(keys))
	for i, key := range keys {
		order[i] = int(key&placeBits) * stride
	}
	return order
}

// ignore has least squares, and the guide, pass over some rows.
func (s *space) ignore(rows []int) {
	if len(s.workers[0].projector.basis.columns[0]) != s.sample.rows { // The residuals are not one to a row.
		return
	}
	s.ignored = rows
	for _, w := range s.workers {
		w.projector.basis.ignored, w.projector.jacobian.ignored = rows, rows
	}
}

// guideBy points the draws at what stands out in the values, of which there is one for each row.
func (s *space) guideBy(values []float64) {
	if values = s.sample.thin(values); len(s.ignored) > 0 && len(values) == s.sample.rows {
		centre := median(values)
		for _, row := range s.ignored {
			values[row] = centre
		}
	}
	s.guide = s.sample.newGuide(values)
}
