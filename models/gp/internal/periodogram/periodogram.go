// Package periodogram suggests the periods of a series, whose times may be uneven.
package periodogram

import (
	"cmp"
	"math"
	"math/bits"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
)

type axis struct {
	values          []float64
	low, width, gap float64
}

// Periods lists the likeliest first. The gap is the usual one between times.
// A trend is first taken out, a flexible one and then a stiff one.
func Periods(times, residuals []float64, gap float64) []float64 {
	c := axis{times, floats.Min(times), floats.Max(times) - floats.Min(times), gap}
	if c.width == 0 {
		return nil
	}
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
	return periods
}

// peaks finds the strongest periods by prewhitening: each one's sinusoid is taken out before the next is looked for,
// so that its side lobes and aliases go with it.
func (c axis) peaks(residuals []float64, count int) (periods []float64) {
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
				wave[i] = f(2 * math.Pi * (x - c.low) / period)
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
func (c axis) periodogram(residuals []float64) (power []float64, step float64) {
	const cellsPerGap, mostCells = 4, 1 << 19
	cells := 1 << bits.Len(uint(min(cellsPerGap*c.width/c.gap, mostCells-1)))
	grid := make([]float64, padding*cells)
	for i, v := range residuals {
		grid[int(math.Round((c.values[i]-c.low)/c.width*float64(cells)))] += v
	}
	step = 1 / (padding * c.width)
	coefficients := fourier.NewFFT(len(grid)).Coefficients(nil, grid)
	for _, z := range coefficients[:min(len(coefficients), 1+int(1/(2*c.gap*step)))] {
		power = append(power, real(z*cmplx.Conj(z)))
	}
	return power, step
}

// detrended takes out a polynomial, whose power would leak over the other frequencies.
func (c axis) detrended(residuals []float64, degree int) []float64 {
	const rounding = 1e-12
	left, power := slices.Clone(residuals), slices.Repeat([]float64{1}, len(residuals))
	var basis [][]float64 // Orthonormal polynomials, each from x times the last.
	for range degree + 1 {
		size := floats.Norm(power, 2)
		for _, lower := range basis {
			floats.AddScaled(power, -floats.Dot(lower, power), lower)
		}
		if floats.Norm(power, 2) <= rounding*size { // There are too few distinct times for it.
			return residuals
		}
		floats.Scale(1/floats.Norm(power, 2), power)
		floats.AddScaled(left, -floats.Dot(power, left), power)
		basis = append(basis, slices.Clone(power))
		for i, x := range c.values {
			power[i] *= 2*(x-c.low)/c.width - 1
		}
	}
	return left
}
