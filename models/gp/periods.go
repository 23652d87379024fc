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

// findPeriods offers the periods that the periodogram suggests. The likelihood has a narrow peak at a period, which
// random starts would miss. A trend is first taken out, a flexible one and then a stiff one.
func (c *columnScale) findPeriods(residuals []float64) span {
	const flexible, stiff, rowsPerDegree = 16, 2, 8  // The trends' degrees.
	const peaksAfterFlexible, peaksAfterStiff = 5, 4 // A short cycle and its harmonics may fill the first few.
	var periods []float64
	add := func(period float64) {
		if !slices.ContainsFunc(periods, func(known float64) bool { return math.Abs(1/known-1/period)*c.width < 1.0/padding }) {
			periods = append(periods, period)
		}
	}
	fine := c.peaks(c.detrended(residuals, min(flexible, len(residuals)/rowsPerDegree)), peaksAfterFlexible)
	coarse := c.peaks(c.detrended(residuals, stiff), peaksAfterStiff)
	first := min(len(fine), 2)
	for _, period := range slices.Concat(fine[:first], coarse, fine[first:]) {
		add(period)
	}
	for _, period := range fine[:first] { // The strongest may be harmonics.
		add(2 * period)
		add(3 * period)
	}
	return span{low: c.gap, high: 2 * c.width, choices: append(periods, 2*c.width)}
}

// peaks finds the strongest periods by prewhitening: each one's sinusoid is taken out before the next is looked for,
// so that its side lobes and aliases go with it.
func (c *columnScale) peaks(residuals []float64, count int) (periods []float64) {
	residuals = slices.Clone(residuals)
	for range count {
		power, step := c.periodogram(residuals)
		k := 0
		for i := 1; i < len(power)-1; i++ {
			if power[i] > power[i-1] && power[i] >= power[i+1] && (k == 0 || power[i] > power[k]) {
				k = i
			}
		}
		if k == 0 {
			break
		}
		before, here, after := power[k-1], power[k], power[k+1]
		period := 1 / (step * (float64(k) + (before-after)/(2*(before-2*here+after)))) // At the vertex of a parabola.
		periods = append(periods, period)
		wave := make([]float64, len(residuals))
		for _, f := range []func(float64) float64{math.Cos, math.Sin} {
			for i, x := range c.values {
				wave[i] = f(2 * math.Pi * (x - c.extent.Low) / period)
			}
			floats.AddScaled(residuals, -floats.Dot(wave, residuals)/cmp.Or(floats.Dot(wave, wave), 1), wave)
		}
	}
	return periods
}

// padding is the number of frequencies to the width of a peak.
const padding = 4

// periodogram gives the power at multiples of step, up to half a cycle for each gap. It moves
// each row to the nearest cell of a fine grid, so that uneven x costs one FFT.
func (c *columnScale) periodogram(residuals []float64) (power []float64, step float64) {
	const cellsPerGap, mostCells = 4, 1 << 19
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
