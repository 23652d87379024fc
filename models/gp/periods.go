package gp

import (
	"cmp"
	"math"
	"math/bits"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
)

// periodSpans offers the periods that each column's periodogram suggests. The likelihood has a narrow
// peak at a period, which random starts would miss.
func periodSpans(columns []*columnScale, residuals []float64, isVector bool) (spans []span) {
	for _, c := range columns {
		s := span{low: c.gap, high: 2 * c.width, choices: append(c.periods(residuals), 2*c.width)}
		if isVector || spans == nil {
			spans = append(spans, s)
		} else {
			spans[0] = span{min(spans[0].low, s.low), max(spans[0].high, s.high), append(spans[0].choices, s.choices...)}
		}
	}
	return spans
}

// periods lists the strongest peaks, and those that stand furthest above their neighbours, as a
// season does beside a trend. The strongest may be a harmonic, so its multiples are listed too.
func (c *columnScale) periods(residuals []float64) (periods []float64) {
	const strongest, sharpest = 2, 2
	power, step := c.periodogram(residuals)
	type peak struct{ period, power, contrast float64 }
	var peaks []peak
	for k := 1; k < len(power)-1; k++ {
		if before, here, after := power[k-1], power[k], power[k+1]; here > before && here >= after {
			vertex := float64(k) + (before-after)/(2*(before-2*here+after))
			around := power[max(0, k-neighbourhood):min(len(power), k+neighbourhood)]
			peaks = append(peaks, peak{1 / (vertex * step), here, here / floats.Sum(around) * float64(len(around))})
		}
	}
	slices.SortStableFunc(peaks, func(a, b peak) int { return cmp.Compare(b.power, a.power) })
	const considered = 50 // Weaker peaks than these can be sharp by chance.
	peaks = peaks[:min(len(peaks), considered)]
	slices.SortStableFunc(peaks[min(len(peaks), strongest):], func(a, b peak) int { return cmp.Compare(b.contrast, a.contrast) })
	for i, p := range peaks[:min(len(peaks), strongest+sharpest)] {
		if periods = append(periods, p.period); i == 0 {
			periods = append(periods, 2*p.period, 3*p.period)
		}
	}
	return periods
}

const (
	padding       = 4            // Frequencies to the width of a peak.
	neighbourhood = 10 * padding // Those on each side that a peak is set against.
)

// periodogram gives the power at multiples of step, up to half a cycle for each gap. It moves
// each row to the nearest cell of a fine grid, so that uneven x costs one FFT.
func (c *columnScale) periodogram(residuals []float64) (power []float64, step float64) {
	const cellsPerGap, mostCells = 4, 1 << 19
	cells := 1 << bits.Len(uint(min(cellsPerGap*c.width/c.gap, mostCells-1)))
	grid, first := make([]float64, padding*cells), floats.Min(c.values)
	for i, v := range c.detrended(residuals) {
		grid[int(math.Round((c.values[i]-first)/c.width*float64(cells)))] += v
	}
	step = 1 / (padding * c.width)
	coefficients := fourier.NewFFT(len(grid)).Coefficients(nil, grid)
	for _, z := range coefficients[:min(len(coefficients), 1+int(1/(2*c.gap*step)))] {
		power = append(power, real(z*cmplx.Conj(z)))
	}
	return power, step
}

// detrended takes out a parabola, whose power would leak over the low frequencies.
func (c *columnScale) detrended(residuals []float64) []float64 {
	x := graph.Array{Shape: graph.Shape{len(c.values), 1}, Data: c.values}
	_, columns, err := Model{Basis: Quadratic}.newTrend(x, residuals)
	if err != nil { // There are too few distinct values for a parabola.
		return residuals
	}
	return rows{Columns: columns}.residuals()
}
