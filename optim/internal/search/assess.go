package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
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

// The outputs of Model.fit. Those from firstDenominator on are the denominators, and then the columns of the data.
const (
	differenceOutput = iota
	observedOutput
	weightOutput
	firstDenominator
)

func (m *Model) fitOutputs() []graph.Expr {
	observed := exprOf(m.observed)
	outputs := []graph.Expr{observed.Sub(exprOf(m.predicted)), observed, m.weight}
	return slices.Concat(outputs, m.denominators, m.inputs)
}

// readCurve notes the parts of the prediction that raise doubts: what it divides by, and the first few columns that it follows.
func (m *Model) readCurve() {
	const mostInputs = 4
	for _, n := range ir.Sorted(m.predicted) {
		if n.Fn == ir.Div && m.uses[n.Args[1]] != 0 && n.Args[1].Shape.Rank > 0 {
			m.denominators = append(m.denominators, exprOf(n.Args[1]))
		}
		if n.Kind == ir.Leaf && m.uses[n] == 0 && n.Shape == m.observed.Shape && len(m.inputs) < mostInputs {
			m.inputs = append(m.inputs, exprOf(n))
		}
	}
}

// Doubt looks at the curve that x gives, but for any ignored rows. A loss that has no curve raises no doubt.
func (m *Model) Doubt(with []graph.Assignment, x []float64, ignored ...int) (Doubt, error) {
	if m.predicted == nil || m.predicted.Shape != m.observed.Shape {
		return "", nil
	}
	binding, err := bind(m.fit, with)
	if err != nil || binding.Run(x) != nil {
		return "", err
	}
	observed, weights := binding.Output(observedOutput).Data, binding.Output(weightOutput).Data
	if len(weights) != len(observed) {
		weights = slices.Repeat([]float64{1}, len(observed))
	}
	if ignored != nil {
		weights = slices.Clone(weights)
	}
	for _, row := range ignored {
		weights[row] = 0
	}
	residuals, mean, total := slices.Clone(binding.Output(differenceOutput).Data), stat.Mean(observed, weights), 0.0
	for i, y := range observed {
		residuals[i] *= math.Sqrt(weights[i])
		total += weights[i] * (y - mean) * (y - mean)
	}
	squares := floats.Dot(residuals, residuals)
	const exactFit = 1e-18 // Residuals this small are the rounding of the data, which may well have a pattern.
	if !(squares > exactFit*total) {
		return "", nil
	}
	if m.nearlyFlat(squares, total, len(observed)) {
		return NearlyFlat, nil
	}
	for k := range len(m.denominators) + len(m.inputs) {
		switch values := binding.Output(firstDenominator + k).Data; {
		case k < len(m.denominators) && floats.Min(values) < 0 && floats.Max(values) > 0:
			return BeyondPole, nil
		case k >= len(m.denominators) && len(values) == len(residuals) && patterned(residuals, values):
			return Patterned, nil
		}
	}
	return "", nil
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
		residuals = vec.Take(residuals, orderOf(column))
	}
	n, squares := len(residuals), floats.Dot(residuals, residuals)
	statistic, strongest := 0.0, 0.0
	for lag := 1; lag <= lags && lag < n; lag++ {
		r := floats.Dot(residuals[lag:], residuals[:n-lag]) / squares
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
		return floats.Dot(residuals, residuals)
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
