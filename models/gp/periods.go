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
func periodSpans(columns []*columnScale, residuals []float64) (spans []span) {
	for _, c := range columns {
		spans = append(spans, span{low: c.gap, high: 2 * c.width, choices: append(c.periods(residuals), 2*c.width)})
	}
	return spans
}

// periods lists the strongest peaks once a trend is taken out, a flexible one and then a stiff one.
// The strongest of all may be a harmonic, so its multiples are listed too.
func (c *columnScale) periods(residuals []float64) (periods []float64) {
	const flexible, stiff, peaksOfEach = 16, 2, 2 // The trends' degrees.
	for _, degree := range []int{min(flexible, len(residuals)/8), stiff} {
		power, step := c.periodogram(c.detrended(residuals, degree))
		var peaks []int
		for k := 1; k < len(power)-1; k++ {
			if power[k] > power[k-1] && power[k] >= power[k+1] {
				peaks = append(peaks, k)
			}
		}
		slices.SortStableFunc(peaks, func(a, b int) int { return cmp.Compare(power[b], power[a]) })
		for _, k := range peaks[:min(len(peaks), peaksOfEach)] {
			before, here, after := power[k-1], power[k], power[k+1]
			period := 1 / (step * (float64(k) + (before-after)/(2*(before-2*here+after)))) // At the vertex of a parabola.
			if !slices.ContainsFunc(periods, func(known float64) bool { return math.Abs(1/known-1/period) < step }) {
				periods = append(periods, period)
			}
		}
	}
	if periods == nil {
		return nil
	}
	return append(periods, 2*periods[0], 3*periods[0])
}

// periodogram gives the power at multiples of step, up to half a cycle for each gap. It moves
// each row to the nearest cell of a fine grid, so that uneven x costs one FFT.
func (c *columnScale) periodogram(residuals []float64) (power []float64, step float64) {
	const cellsPerGap, mostCells, padding = 4, 1 << 19, 4 // padding is the frequencies to the width of a peak.
	cells := 1 << bits.Len(uint(min(cellsPerGap*c.width/c.gap, mostCells-1)))
	grid, first := make([]float64, padding*cells), floats.Min(c.values)
	for i, v := range residuals {
		grid[int(math.Round((c.values[i]-first)/c.width*float64(cells)))] += v
	}
	step = 1 / (padding * c.width)
	coefficients := fourier.NewFFT(len(grid)).Coefficients(nil, grid)
	for _, z := range coefficients[:min(len(coefficients), 1+int(1/(2*c.gap*step)))] {
		power = append(power, real(z*cmplx.Conj(z)))
	}
	return power, step
}

// detrended takes out a polynomial, whose power would leak over the other frequencies.
func (c *columnScale) detrended(residuals []float64, degree int) []float64 {
	first := floats.Min(c.values)
	chebyshev := Functions(func(x graph.Expr) graph.Expr {
		u := x.Plus(-first).Times(2 / c.width).Plus(-1)
		powers := []graph.Expr{graph.Const(1), u}
		for k := 2; k <= degree; k++ {
			powers = append(powers, u.Times(2).Mul(powers[k-1]).Sub(powers[k-2]))
		}
		return graph.Columns(powers...)
	})
	x := graph.Array{Shape: graph.Shape{len(c.values), 1}, Data: c.values}
	_, columns, err := Model{Basis: chebyshev}.newTrend(x, residuals)
	if err != nil { // There are too few distinct values for it.
		return residuals
	}
	return rows{Columns: columns}.residuals()
}
