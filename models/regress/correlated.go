package regress

import (
	"errors"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/regress/internal/mixed"
	"github.com/gradfit/gradfit/optim"
)

func (p *program) isCorrelation(e graph.Expr) bool {
	return slices.ContainsFunc(p.factor, func(r *mixed.Row) bool { return slices.Contains(r.Correlations, e) || slices.Contains(r.Plain, e) })
}

// prepareFactored states the fit in the factor's own entries, which have no bounds.
func (b *builder) prepareFactored() {
	if !b.Correlated {
		return
	}
	var freed []graph.Assignment
	for _, r := range b.factor {
		for j, entry := range r.Entries {
			freed = append(freed, entry.To(r.Free[j]))
		}
	}
	b.factored = optim.NewProblem(graph.Substitute(b.misfit.Add(b.density), freed...))
}

const centringAdvice = "if a random slope's column lies far from 0, subtract its mean"

func (f *fitting) isNearOne(correlation graph.Expr) bool {
	const nearly = 1 - 1e-4
	return math.Abs(f.result.Scalar(correlation)) > nearly
}

// isCollinear reports whether a correlation has ended near 1 or -1.
func (f *fitting) isCollinear() bool {
	return slices.ContainsFunc(f.factor, func(r *mixed.Row) bool {
		return slices.ContainsFunc(r.Correlations, f.isNearOne)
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
		entries = append(entries, r.Free[len(r.Free)-1].To(s.spreadStarts[i].Value))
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
		return slices.ContainsFunc(s.factor, func(r *mixed.Row) bool { return slices.Contains(r.Free, a.Target) })
	})
	for _, r := range s.factor {
		s.from = append(s.from, r.FromFree(s.result.Scalar)...)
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
		for j, rho := range r.Correlations {
			// Once a correlation is 1, a partial one may have no effect wherever it lies.
			value, mayRound := s.result.Scalar(rho), s.isNearOne(rho) || j > 0 && s.isCollinear()
			if !s.result.Status.OK() || !mayRound || math.Abs(value) == mixed.NearlyOne {
				continue
			}
			rounded, err := s.problem.Evaluate(append(s.fittedValues(), rho.To(graph.Const(math.Copysign(mixed.NearlyOne, value))))...)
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

// undeterminedCovariances counts such spreads and correlations, which are parameters of the model all the same.
func (f *fitting) undeterminedCovariances() (count int) {
	for _, r := range f.factor {
		for _, e := range append(slices.Clip(r.Correlations), r.Spread) {
			if param, _ := e.Param(); slices.Contains(f.fit.Uncertainty.Unidentified, param.Name) {
				count++
			}
		}
	}
	return count
}
