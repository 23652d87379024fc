package regress

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

// nearlyOne bounds a correlation, since at 1 the Cholesky factor has no slope in it.
const nearlyOne = 1 - 1e-10

// A factorRow is one effect's row of the Cholesky factor of its column's covariance.
type factorRow struct {
	spread       graph.Expr
	correlations []graph.Expr // Partial ones, with each earlier effect of the column.
	plain        []graph.Expr // The correlations with those after the first.
	direction    []graph.Expr // The entries for a spread of 1, up to the diagonal.
	entries      []graph.Expr // Those times the spread.
	free         []graph.Expr // The same entries as parameters of their own.
	earlier      []*factorRow
}

// newFactorRow builds the entries as Lewandowski, Kurowicka and Joe do.
func newFactorRow(spread graph.Expr, correlations []graph.Expr, earlier []*factorRow) *factorRow {
	r, left := &factorRow{spread: spread, correlations: correlations, earlier: earlier}, graph.Const(1)
	for _, rho := range correlations {
		r.direction, left = append(r.direction, left.Mul(rho)), left.Mul(graph.Sqrt(graph.Square(rho).Neg().Plus(1)))
	}
	r.direction = append(r.direction, left)
	param, _ := spread.Param()
	for j, share := range r.direction {
		r.entries, r.free = append(r.entries, spread.Mul(share)), append(r.free, graph.NewParam(fmt.Sprint(param.Name, ".", j), 0))
	}
	return r
}

// correlationWith is that with an earlier effect.
func (r *factorRow) correlationWith(other *factorRow) graph.Expr {
	sum := graph.Const(0)
	for j := 0; j < len(other.direction) && slices.Contains(r.earlier, other); j++ {
		sum = sum.Add(r.direction[j].Mul(other.direction[j]))
	}
	return sum
}

func (p *program) isCorrelation(e graph.Expr) bool {
	return slices.ContainsFunc(p.factor, func(r *factorRow) bool { return slices.Contains(r.correlations, e) || slices.Contains(r.plain, e) })
}

// prepareFactored states the fit in the factor's own entries, which have no bounds.
func (b *builder) prepareFactored() {
	if !b.Correlated {
		return
	}
	var freed []graph.Assignment
	for _, r := range b.factor {
		for j, entry := range r.entries {
			freed = append(freed, entry.To(r.free[j]))
		}
	}
	b.factored = optim.NewProblem(graph.Substitute(b.misfit.Add(b.density), freed...))
}

const centringAdvice = "if a random slope's column lies far from 0, subtract its mean"

func (f *fitting) isNearOne(correlation graph.Expr) bool {
	const nearly = 1 - 1e-4
	return math.Abs(f.valueOf(correlation).Scalar()) > nearly
}

// isCollinear reports whether a correlation has ended near 1 or -1.
func (f *fitting) isCollinear() bool {
	return slices.ContainsFunc(f.factor, func(r *factorRow) bool {
		return slices.ContainsFunc(r.correlations, f.isNearOne)
	})
}

// retryFactored fits a singular covariance again by its Cholesky factor. Spreads and correlations have false minima
// there: a spread of 0 stays so while its correlation has the wrong sign, and that has no slope to turn by.
func (s *stages) retryFactored() error {
	if s.factored == nil || s.result.Status == optim.Interrupted || !s.isCollinear() && s.unvanished(1) == nil {
		return nil
	}
	before := s.result
	var entries []graph.Assignment
	for i, r := range s.factor {
		entries = append(entries, r.free[len(r.free)-1].To(s.spreadStarts[i].Value))
	}
	if err := s.run(s.factored, entries...); errors.Is(err, graph.ErrUndefined) {
		return nil
	} else if err != nil {
		return err
	}
	factored := s.result
	if factored.Status == optim.Interrupted || !(factored.Loss < before.Loss) {
		before.Evaluations, s.result = factored.Evaluations, before
		return nil
	}
	s.from = slices.DeleteFunc(s.fittedValues(), func(a graph.Assignment) bool {
		return slices.ContainsFunc(s.factor, func(r *factorRow) bool { return slices.Contains(r.free, a.Target) })
	})
	for _, r := range s.factor {
		s.from = append(s.from, s.fromFactor(r)...)
	}
	if err := s.runIfBetter(before); err != nil {
		return err
	}
	const clearly = 1e-3
	if isPlain := s.penalty.IsZero() && s.prior.IsZero() && s.constraints == nil; isPlain && s.result.Status.OK() && factored.Loss < s.result.Loss-clearly {
		s.result.Status, s.result.Reason = optim.Stalled, "the best correlation of the deviations is too near to 1 or -1 to be found; "+centringAdvice
	}
	return nil
}

// roundCorrelations puts on its bound each one that is as good as there, since the loss is too sharply bent beside it for standard errors.
func (s *stages) roundCorrelations() error {
	const negligible = 1e-6 // In the log likelihood.
	for _, r := range s.factor {
		for j, rho := range r.correlations {
			// Once a correlation is 1, a partial one may have no effect wherever it lies.
			value, mayRound := s.valueOf(rho).Scalar(), s.isNearOne(rho) || j > 0 && s.isCollinear()
			if !s.result.Status.OK() || !mayRound || math.Abs(value) == nearlyOne {
				continue
			}
			rounded, err := s.problem.Evaluate(append(s.fittedValues(), rho.To(graph.Const(math.Copysign(nearlyOne, value))))...)
			if err != nil && !errors.Is(err, graph.ErrUndefined) {
				return err
			}
			if err == nil && rounded.Loss < s.result.Loss+negligible {
				rounded.Status, rounded.Reason, rounded.Method, rounded.Active = s.result.Status, s.result.Reason, s.result.Method, s.result.Active
				s.result = optim.Chain(s.result, rounded)
			}
		}
	}
	return nil
}

// fromFactor gives the spread and the correlations that a fitted row of the factor stands for.
func (s *stages) fromFactor(r *factorRow) []graph.Assignment {
	entries := make([]float64, len(r.free))
	for j, e := range r.free {
		entries[j] = s.valueOf(e).Scalar()
	}
	values := []graph.Assignment{r.spread.To(graph.Const(floats.Norm(entries, 2)))}
	for j, rho := range r.correlations {
		value := 0.0
		if left := floats.Norm(entries[j:], 2); left > 0 { // A column's sign is arbitrary, and its diagonal is taken to be positive.
			value = entries[j] / math.Copysign(left, s.valueOf(r.earlier[j].free[j]).Scalar())
		}
		values = append(values, rho.To(graph.Const(min(max(value, -nearlyOne), nearlyOne))))
	}
	return values
}

// undeterminedCovariances counts such spreads and correlations, which are parameters of the model all the same.
func (f *fitting) undeterminedCovariances() (count int) {
	for _, r := range f.factor {
		for _, e := range append(slices.Clip(r.correlations), r.spread) {
			if param, _ := e.Param(); slices.Contains(f.fit.Uncertainty.Unidentified, param.Name) {
				count++
			}
		}
	}
	return count
}
