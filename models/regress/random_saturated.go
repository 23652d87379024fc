package regress

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

// A mixed model is saturated if its deviations and means can pass through every row. If the size of the noise is
// learned too, the likelihood may then grow without end as that shrinks, and a maximum elsewhere is only a local one.

const saturatedAdvice = "make fewer parameters random, or give the size of the noise"

// mayLearnNoise is true of any loss formula, and of a named density whose scale is free to shrink to nothing.
func (p *program) mayLearnNoise() bool {
	extra := plus(plus(graph.Const(0), p.penalty), p.prior)
	return p.family.Name == "" || p.family.Density && slices.ContainsFunc(p.responses, func(r response) bool {
		return slices.ContainsFunc(graph.Params(r.loss.Scale), func(param graph.Param) bool {
			return !param.Fixed && !param.Integrated && !extra.DependsOn(param.Expr)
		})
	})
}

// dimensions counts the distinct observations, the deviations, and the other numbers of the prediction.
// A random parameter is not among those, since its deviations can all move together.
func (f *fitting) dimensions() (rows, deviations, means int) {
	for i := range max(len(f.y), f.table.Rows) {
		if weight, frequency := f.weights.At(i); weight > 0 && frequency > 0 {
			rows++
		}
	}
	for _, p := range f.params[:len(f.Params)] {
		for _, e := range p.effects {
			deviations += len(e.levels)
		}
		if p.effects == nil && slices.Contains(f.free, p.Expr) {
			means += p.Shape().Size()
		}
	}
	return rows, deviations, means
}

// refuseSaturated takes the rank of the deviations' design, since more deviations than rows do no harm if they are
// nested or crowd on a few rows. That rank is their effective number when the spreads are huge.
func (s *stages) refuseSaturated() error {
	rows, deviations, means := s.dimensions()
	if deviations <= rows || !s.mayLearnNoise() || s.opts.MaxIterations == optim.NoSteps {
		return nil
	}
	const huge = 1e5 // Times the spreads' starts.
	with := slices.Clone(s.from)
	for _, start := range s.spreadStarts {
		with = append(with, start.Target.To(start.Value.Times(huge)))
	}
	at, err := s.problem.Evaluate(with...)
	if err != nil {
		return nil //nolint:nilerr // The fit reports any fault that it meets too.
	}
	rank := float64(deviations)
	for _, e := range s.effects() {
		variances, err := at.ConditionalVariance(e.own)
		if err != nil {
			return err
		}
		rank -= floats.Sum(variances)
	}
	if rank+float64(means) < float64(rows)-0.5 || s.family.Name == "" && !s.noiseShrinks(at, rows) {
		return nil
	}
	return &FieldError{Err: fmt.Errorf("there are %d random deviations for %d rows, so the fit can pass through every row, which leaves nothing to tell the noise by; %s", deviations, rows, saturatedAdvice)}
}

// noiseShrinks tells whether a loss formula learns the noise, at a point that passes through every row. Refitting
// the parameters that lie outside the prediction then gains more than a probability of counts ever could.
func (s *stages) noiseShrinks(at *optim.Result, rows int) bool {
	const gainPerRow = 8 // The noise has shrunk 3,000-fold.
	held := slices.DeleteFunc(at.Assignments(), func(a graph.Assignment) bool {
		return slices.ContainsFunc(s.params[:len(s.Params)], func(p parameter) bool {
			return p.Expr == a.Target && p.effects == nil && (s.responses == nil || !s.responses[0].mean.DependsOn(p.Expr))
		})
	})
	rest := optim.NewProblem(graph.Substitute(plus(plus(s.misfit, s.penalty), s.prior), held...))
	fit, err := rest.Fit(s.ctx, optim.Options{NoSearch: true, AllowInfinite: true}, at.Assignments()...)
	return err == nil && len(fit.History) > 0 && fit.History[0].Loss-fit.Loss > float64(gainPerRow*rows)
}

// noiseHasVanished reports whether a model that may be saturated has ended where it knows some deviation exactly.
// With about as many deviations as rows, only some data lead there.
func (f *fitting) noiseHasVanished() bool {
	if !f.isMixed() || !f.mayLearnNoise() {
		return false
	}
	const exactly = 1e-8 // Of a deviation's variance before the data.
	rows, deviations, means := f.dimensions()
	return deviations+means >= rows && slices.ContainsFunc(f.effects(), func(e effect) bool {
		variances, err := f.result.ConditionalVariance(e.own)
		return err == nil && slices.Min(variances) < exactly
	})
}
