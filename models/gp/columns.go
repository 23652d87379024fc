package gp

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/periodogram"
	"github.com/gradfit/gradfit/models/gp/internal/starts"
)

// columnScale holds the lengths of one column of x. Each is 1 if the column is constant.
type columnScale struct {
	values         []float64
	gap, sd, width float64 // gap is the median step between distinct values.
	extent         extent
	periodSpan     func() starts.Span
}

// An extent is where a column's values lie.
type extent struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	Step float64 `json:"step"` // The usual one between distinct values.
}

// columnScales measures each column of the rows when it is first asked for.
func (r rows) columnScales() []func() *columnScale {
	scales := make([]func() *columnScale, r.X.Shape.Cols())
	for j := range scales {
		scales[j] = sync.OnceValue(func() *columnScale {
			c := newColumnScale(array.Column(r.X, j))
			c.periodSpan = sync.OnceValue(func() starts.Span { // The likelihood has a narrow peak at a period, which random starts would miss.
				s := c.lengthSpan(1)
				s.Choices = append(periodogram.Periods(c.values, r.residuals(), c.gap), s.High)
				return s
			})
			return c
		})
	}
	return scales
}

func newColumnScale(values []float64) *columnScale {
	const (
		mostGaps = 10_000
		// Rows that come in near-identical pairs say nothing of how far apart the pairs are, so the gap is at
		// least this share of the mean one.
		leastGap = 1e-3
		// Steps within this share of the median are regular, as months of 28 to 31 days are.
		regular = 0.25
	)
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	if sorted = slices.Compact(sorted); len(sorted) == 1 {
		return &columnScale{values: values, gap: 1, sd: 1, width: 1, extent: extent{sorted[0], sorted[0], 0}}
	}
	var gaps []float64
	for _, i := range array.Evenly(len(sorted)-1, mostGaps) {
		gaps = append(gaps, sorted[i+1]-sorted[i])
	}
	slices.Sort(gaps)
	low, high, median := sorted[0], sorted[len(sorted)-1], gaps[len(gaps)/2]
	gaps = slices.DeleteFunc(gaps, func(gap float64) bool { return math.Abs(gap-median) > regular*median })
	return &columnScale{
		values: values, gap: max(median, leastGap*(high-low)/float64(len(sorted))), sd: stat.PopStdDev(values, nil), width: high - low,
		extent: extent{low, high, stat.Mean(gaps, nil)},
	}
}

// lengthSpan runs from about the distance between neighbouring rows to beyond the width of the data, for a
// kernel of so many columns.
func (c *columnScale) lengthSpan(columns int) starts.Span {
	if columns == 1 {
		return starts.Span{Low: c.gap, High: 2 * c.width}
	}
	// In units of each column's deviation, two rows lie about √d apart, and neighbours 2/ᵈ√n.
	// Within a factor of 5 of the first, the kernel is neither nearly 0 nor nearly 1 between most rows.
	const factor = 5
	d, n := float64(columns), float64(len(c.values))
	return starts.Span{Low: c.sd * min(math.Sqrt(d)/factor, 2*math.Pow(n, -1/d)), High: c.sd * math.Sqrt(d) * factor}
}
