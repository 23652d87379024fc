package information

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/leastsquares"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// Squares describes a sum of squares at a minimum.
type Squares struct {
	Sum        float64
	Count      float64 // Of the residuals that have weight.
	LogWeights float64 // The sum of their logarithms.
	Factor     float64 // On the longest term, such as 1/n for a mean, which says nothing about the noise.
	OfDataOnly bool    // No term is a penalty.
	Rounding   float64 // A variance of the residuals below this is that of a perfect fit.

	// Invert gives (JᵀJ/variance)⁻¹. It may be called once.
	Invert func(variance float64) (inference.Normal, error)
}

// SumOfSquares is the problem's, without any constant, root or logarithm that its loss has as well.
func SumOfSquares(p *objective.Problem) (graph.Expr, error) {
	return objective.Cached(p, "sum of squares", func() (graph.Expr, error) {
		terms, err := leastsquares.Terms(p)
		sum := graph.Const(0)
		for _, term := range terms {
			sum = sum.Add(term.Factor.Mul(graph.Sum(term.Weight.Mul(graph.Square(term.Residual)))))
		}
		return sum, err
	})
}

// GaussNewton multiplies by JᵀJ, where J is the Jacobian of the problem's weighted residuals.
func GaussNewton(p *objective.Problem) (inference.Linear, error) {
	return objective.Cached(p, "gauss-newton", func() (inference.Linear, error) {
		terms, err := leastsquares.Terms(p)
		var residuals, weights []graph.Expr
		for _, term := range terms {
			residuals, weights = append(residuals, term.Residual), append(weights, term.Weight.Mul(term.Factor))
		}
		return inference.GaussNewton(residuals, weights, p.Leaves), err
	})
}

// ReadSquares looks at o's start. The frequencies, which may be nil, are factors in the rows' weights.
func ReadSquares(o Site, frequencies []float64) (*Squares, error) {
	terms, err := leastsquares.Terms(o.Problem)
	if err != nil {
		return nil, err
	}
	s := &Squares{OfDataOnly: true}
	if err := s.count(o, terms, frequencies); err != nil {
		return nil, err
	}
	if o.layout().Levels > 0 {
		return s, s.fromProducts(o)
	}
	return s, s.fromTriangle(o)
}

func (s *Squares) count(o Site, terms []analysis.Squares, frequencies []float64) error {
	binding, err := first(o, "weights", func() (outputs []graph.Expr) {
		for _, term := range terms {
			outputs = append(outputs, term.Weight.Mul(term.Factor), term.Residual.Count(), term.Factor)
		}
		return outputs
	})
	if err != nil {
		return err
	}
	longest := 0.0
	for k, term := range terms {
		count, logWeights := tally(binding.Output(3*k).Data, int(binding.Output(3*k+1).Scalar()), frequencies)
		s.Count, s.LogWeights = s.Count+count, s.LogWeights+logWeights
		if count > longest {
			longest, s.Factor = count, binding.Output(3*k+2).Scalar()
		}
		s.OfDataOnly = s.OfDataOnly && slices.ContainsFunc(graph.Inputs(term.Residual), func(input graph.Expr) bool { return o.RowsOf(input) > 0 })
	}
	s.Factor = cmp.Or(s.Factor, 1)
	return nil
}

// tally counts a term's observations, and adds up the logarithms of their weights: one for all, or one for each residual.
func tally(weights []float64, residuals int, frequencies []float64) (count, logWeights float64) {
	each, last, logLast := float64(residuals/max(len(weights), 1)), 1.0, 0.0
	for i, weight := range weights {
		if len(frequencies) == len(weights) {
			each = frequencies[i]
			weight /= each
		}
		if weight > 0 {
			if weight != last { // They are often all alike.
				last, logLast = weight, math.Log(weight)
			}
			count, logWeights = count+each, logWeights+each*logLast
		}
	}
	return count, logWeights
}

// setRounding takes a fit to be perfect if it is within eight digits of what the parameters do to it.
func (s *Squares) setRounding(o Site, diagonal []float64) {
	s.Rounding = 1e-200
	for i, e := range o.Entries {
		if effect := objective.Epsilon * diagonal[i] * e.Start * e.Start; vec.Finite(effect) {
			s.Rounding = max(s.Rounding, effect)
		}
	}
}

// fromTriangle works from the QR factorisation of J, which keeps twice the digits that JᵀJ would.
func (s *Squares) fromTriangle(o Site) error {
	r, err := leastsquares.New(o.Objective)
	if err != nil {
		return err
	}
	var l leastsquares.Linearisation
	x := o.StartingPoint().X
	if err := r.Linearise(x, &l); err != nil || !vec.Finite(l.Loss) {
		return cmp.Or(err, errors.New("optim: a residual has a negative weight, or no derivative at the fitted values"))
	}
	if _, err := r.Sharpen(x, &l); err != nil {
		return err
	}
	columns, gradient, diagonal := l.Triangle[:len(x)], make([]float64, len(x)), make([]float64, len(x))
	for j, column := range columns {
		floats.Scale(1/o.Stretch(j), column)
		gradient[j], diagonal[j] = floats.Dot(column, l.Triangle[len(x)]), floats.Dot(column, column)
	}
	s.Sum = l.Squares
	s.setRounding(o, diagonal)
	s.Invert = func(variance float64) (inference.Normal, error) {
		for _, column := range columns {
			floats.Scale(1/math.Sqrt(variance), column)
		}
		m, err := minimum(o, gradient, variance)
		if err != nil {
			return inference.Normal{}, err
		}
		return m.FromJacobian(columns)
	}
	return nil
}

// fromProducts never forms J, which has a column for each level.
func (s *Squares) fromProducts(o Site) error {
	binding, err := first(o, "squares and gradient", func() []graph.Expr {
		sum, _ := SumOfSquares(o.Problem)
		return o.Problem.WithGradient(sum)
	})
	if err != nil {
		return err
	}
	var gradient []float64
	for k := range o.Params {
		gradient = append(gradient, binding.Output(1+k).Data...)
	}
	gram, _ := GaussNewton(o.Problem)
	times, err := gram.Bind(o.With)
	if err != nil {
		return err
	}
	a, err := arrow(o, times)
	if err != nil {
		return err
	}
	s.Sum = binding.Output(0).Scalar()
	s.setRounding(o, a.Diagonal())
	s.Invert = func(variance float64) (inference.Normal, error) {
		a.Scale(1 / variance)
		m, _ := minimum(o, gradient, 2*variance) // Only constraints could make it fail.
		return m.FromHessian(a, inference.Exact)
	}
	return nil
}
