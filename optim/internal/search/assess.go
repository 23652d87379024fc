package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

// A Doubt is a reason to think that a minimum is not the lowest.
type Doubt string

// The doubts. None is the empty string.
const (
	BeyondPole Doubt = "had a pole among the data"
	NearlyFlat Doubt = "was hardly better than a constant"
	Patterned  Doubt = "left a pattern in the residuals"
)

// Doubt looks at the curve that x gives, but for any ignored rows. A loss that has no curve raises no doubt.
func (m *Model) Doubt(with []graph.Assignment, x []float64, ignored ...int) (doubt Doubt, err error) {
	if m.curve != nil {
		err = m.curveAt(with, x, func(v curveValues) { doubt = m.doubt(v, ignored) })
	}
	return doubt, err
}

func (m *Model) doubt(v curveValues, ignored []int) Doubt {
	rows := len(v.observed)
	if rows == 0 || len(v.predicted) != rows {
		return ""
	}
	if ratio := simd.Sum(v.predicted) / simd.Sum(v.observed); !m.exact && !m.robust && (ratio < 0.5 || ratio > 2) {
		return "" // The curve is no mean of the observations, but perhaps a hazard beside an indicator of events.
	}
	memory := make([]float64, 2*rows)
	residuals, roots := memory[:rows], memory[rows:]
	if simd.Fill(roots, 1); len(v.weights) == rows {
		simd.Sqrt(roots, v.weights)
	}
	for _, row := range ignored {
		roots[row] = 0
	}
	simd.Mul(residuals, roots, roots)
	centre, limit := simd.Dot(residuals, v.observed)/simd.Sum(residuals), math.Inf(1)
	weighted := func(predicted ...float64) float64 {
		simd.Sub(residuals, v.observed, predicted)
		simd.Mul(residuals, residuals, roots)
		if vec.Finite(limit) {
			simd.Min(residuals, residuals, []float64{limit})
			simd.Max(residuals, residuals, []float64{-limit})
		}
		return simd.Dot(residuals, residuals)
	}
	if m.robust { // Outliers are no fault of such a fit, so they are clipped.
		const far = 6 // median absolute residuals: four standard deviations of normal noise
		weighted(v.predicted...)
		simd.Abs(residuals, residuals)
		centre, limit = roughMedian(v.observed), far*roughMedian(residuals)
	}
	total := weighted(centre)
	squares := weighted(v.predicted...)
	const exactFit = 1e-18 // Residuals this small are the rounding of the data, which may well have a pattern.
	switch {
	case !(squares > exactFit*total):
		return ""
	case m.nearlyFlat(squares, total, rows):
		return NearlyFlat
	case slices.ContainsFunc(v.denominators, func(d []float64) bool { return floats.Min(d) < 0 && floats.Max(d) > 0 }):
		return BeyondPole
	case slices.ContainsFunc(v.inputs, func(column []float64) bool { return len(column) == rows && patterned(residuals, column) }):
		return Patterned
	}
	return ""
}

// nearlyFlat reports whether a fit explains under a tenth of the variance, or too little for its parameters by the F ratio.
func (m *Model) nearlyFlat(squares, total float64, rows int) bool {
	const leastShare, leastRatio = 0.1, 4
	entries := float64(m.uses[m.predicted].size())
	ratio := (total - squares) / max(entries-1, 1) / (squares / max(float64(rows)-entries, 1))
	return total-squares < leastShare*total || ratio < leastRatio
}

// patterned reports whether the residuals, in the order of a column, are correlated with their neighbours both
// clearly, by the Ljung-Box test, and strongly. On a few rows, where the test has no power, strength is enough.
func patterned(residuals, column []float64) bool {
	const lags, level, strong, veryStrong = 3, 1e-3, 0.15, 0.4
	if !slices.IsSorted(column) {
		const mostSorted = 512 // Sorting more would cost a good share of the fit.
		residuals = vec.Take(residuals, orderOf(column, (len(column)+mostSorted-1)/mostSorted))
	}
	n, squares := len(residuals), simd.Dot(residuals, residuals)
	statistic, strongest := 0.0, 0.0
	for lag := 1; lag <= lags && lag < n; lag++ {
		r := simd.Dot(residuals[lag:], residuals[:n-lag]) / squares
		if lag == 1 && r > veryStrong {
			return true
		}
		statistic += float64(n*(n+2)) * r * r / float64(n-lag)
		strongest = max(strongest, math.Abs(r))
	}
	return strongest > strong && distuv.ChiSquared{K: lags}.Survival(statistic) < level
}

// HasCurve reports whether the loss compares a curve with data. One that does not, such as a mixture's
// likelihood, can often be made as low as one likes, at a point of no use.
func (m *Model) HasCurve() bool { return m.residuals != nil }

// Dead reports whether some entry of x is on a bound while another has no effect on the loss.
// It looks only at a loss that the search can read.
func (m *Model) Dead(with []graph.Assignment, x []float64) bool {
	var free set
	for i, value := range x {
		if lower, upper := m.bounds(i); lower < value && value < upper {
			free |= 1 << i
		}
	}
	if free == m.all() || !m.formula && (!m.hasCentres() || !m.tree().spelled) {
		return false
	}
	binding, err := bind(m.value, with)
	if err != nil || binding.Run(x) != nil {
		return false
	}
	const rounding = 1e-12
	loss := binding.Output(0).Scalar()
	return slices.ContainsFunc(free.list(), func(i int) bool {
		moved := slices.Clone(x)
		moved[i] = m.clamp(i, x[i]+max(math.Abs(x[i]), 1))
		return binding.Run(moved) == nil && math.Abs(binding.Output(0).Scalar()-loss) <= rounding*math.Abs(loss)
	})
}

// Excess says how much worse the fit at x is than that at best, as a χ² statistic.
func (m *Model) Excess(with []graph.Assignment, x, best []float64) (float64, error) {
	program := m.value
	if m.exact {
		program = m.basis
	}
	binding, err := bind(program, with)
	if err != nil {
		return 0, err
	}
	rows := 0
	score := func(at []float64) float64 {
		if binding.Run(at) != nil {
			return math.Inf(1)
		}
		if !m.exact {
			return binding.Output(0).Scalar()
		}
		residuals := binding.Output(m.linear.size()).Data
		rows = len(residuals)
		return simd.Dot(residuals, residuals)
	}
	worse, least := score(x), score(best)
	if !m.exact && m.observed != nil {
		observed, err := graph.Eval(exprOf(m.observed), with...)
		if rows = len(observed.Data); err != nil {
			return 0, err
		}
	}
	return m.excess(worse, least, rows), nil
}

// excess takes a loss in the units of the data to have its scale in its least value, and any other to be in nats.
func (m *Model) excess(loss, least float64, rows int) float64 {
	if loss == least {
		return 0
	}
	if m.exact || m.unscaled && least > 0 {
		return (loss - least) / least * float64(max(rows-len(m.owners), 1))
	}
	return 2 * (loss - least)
}
