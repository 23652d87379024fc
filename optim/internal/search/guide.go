package search

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/vec"
)

// A guide points the draws to what is still unexplained: the rows with large residuals, and the frequencies in them.
type guide struct {
	cumulative []float64          // the running sum of the residuals' fourth powers, in which a few rows can stand out from much noise
	spectra    map[*node]spectrum // for each column that a wave follows
}

// A spectrum counts frequencies in cycles over the spread of its column.
type spectrum struct {
	most  float64   // the highest that is worth trying
	peaks []float64 // the strongest first
	clear bool      // the strongest is more than noise would give
}

// newGuide takes a residual for each row of the sample, or none.
func (s *sample) newGuide(residuals []float64) *guide {
	g := &guide{spectra: map[*node]spectrum{}}
	if len(residuals) != s.rows || !vec.Finite(floats.Sum(residuals)) {
		return g
	}
	centre, total := median(residuals), 0.0
	largest := extentOf(residuals).spread()
	for _, r := range residuals {
		size := (r - centre) / largest
		total += size * size * size * size
		g.cumulative = append(g.cumulative, total)
	}
	for _, n := range s.nodes {
		if n.role == wave {
			s.addSpectra(g, n, residuals, map[*node]bool{})
		}
	}
	return g
}

func (s *sample) addSpectra(g *guide, n *node, residuals []float64, seen map[*node]bool) {
	if _, done := g.spectra[n]; done || seen[n] {
		return
	}
	if seen[n] = true; n.role == data && len(s.values[n.id]) > 1 {
		g.spectra[n] = periodogram(s.values[n.id], residuals)
	}
	for _, arg := range n.args {
		s.addSpectra(g, arg, residuals, seen)
	}
}

func (g *guide) someRow(random *rand.Rand, rows int) int {
	if len(g.cumulative) != rows || random.IntN(2) == 0 {
		return random.IntN(rows)
	}
	row, _ := slices.BinarySearch(g.cumulative, random.Float64()*g.cumulative[rows-1])
	return min(row, rows-1)
}

// nyquist is the number of cycles along x that puts two of its closest values half a cycle apart.
// If x lies on a grid, any higher frequency is an alias of a lower one.
func nyquist(x []float64) float64 {
	x = slices.Compact(slices.Sorted(slices.Values(x)))
	gap := math.Inf(1)
	for i := 1; i < len(x); i++ {
		gap = min(gap, x[i]-x[i-1])
	}
	return (x[len(x)-1] - x[0]) / gap / 2
}

// periodogram finds the peaks of Schuster's periodogram of y, less its linear trend. Rounding x to a fine grid
// lets one FFT serve values that are unevenly spaced.
func periodogram(x, y []float64) spectrum {
	const (
		cyclesPerRow  = 8 // Uneven rows can show a wave far shorter than their mean gap.
		cellsPerCycle = 4
		mostPeaks     = 8
	)
	e := extentOf(x)
	s := spectrum{most: min(nyquist(x), cyclesPerRow*float64(len(x)))}
	if !(s.most >= 1) || !vec.Finite(floats.Sum(x)) {
		return spectrum{}
	}
	cells := cellsPerCycle * math.Round(s.most*2) / 2
	grid := make([]float64, 2<<bits.Len(uint(cells))) // padded, to sample each peak at least twice
	intercept, slope := stat.LinearRegression(x, y, nil, false)
	for i, at := range x {
		grid[int(math.Round((at-e.least)/e.spread()*cells))] += y[i] - intercept - slope*at
	}
	cyclesPerBin := cells / float64(len(grid))
	transform := fourier.NewFFT(len(grid)).Coefficients(nil, grid)
	power := func(k int) float64 {
		return real(transform[k])*real(transform[k]) + imag(transform[k])*imag(transform[k])
	}
	var peaks []int
	total, bins := 0.0, 0.0
	for k := 1; float64(k)*cyclesPerBin <= s.most; k++ {
		if total, bins = total+power(k), bins+1; power(k) > power(k-1) && power(k) >= power(k+1) {
			peaks = append(peaks, k)
		}
	}
	slices.SortFunc(peaks, func(a, b int) int { return cmp.Compare(power(b), power(a)) })
	// Each bin of noise is exponential, so the largest is near the log of their number, times their mean.
	s.clear = len(peaks) > 0 && power(peaks[0]) > (math.Log(bins)+2)*total/bins
	for _, k := range peaks[:min(len(peaks), mostPeaks)] {
		vertex := (power(k+1) - power(k-1)) / (2*power(k) - power(k-1) - power(k+1)) / 2 // of the parabola through three bins
		s.peaks = append(s.peaks, (float64(k)+vertex)*cyclesPerBin)
	}
	return s
}
