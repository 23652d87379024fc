package regress

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/optim"
)

// stages runs fits one after another, and keeps their counts and histories as those of one.
type stages struct {
	*fitting
	ctx  context.Context
	from []graph.Assignment // The data, and where the next stage starts.
	next optim.Options
}

func (s *stages) run(problem *optim.Problem, more ...graph.Assignment) error {
	result, err := problem.Fit(s.ctx, s.next, slices.Concat(s.from, more)...)
	if err != nil {
		return err
	}
	if s.result != nil {
		result = optim.Chain(s.result, result)
	}
	s.result = result
	return nil
}

// refit fits the whole loss with some inputs changed. All later stages go on from there.
func (s *stages) refit(changes ...graph.Assignment) error {
	err := s.run(s.problem, changes...)
	if err == nil {
		s.from, s.next.Starts, s.next.Restarts, s.next.NoSearch = s.result.Assignments(), nil, 0, true
		err = s.updateResiduals()
	}
	return err
}

// minimise fits the loss. One of the residuals starts from least squares, whose own method finds its
// way from a far start, and takes from there a scale that was left out.
func (f *fitting) minimise(ctx context.Context) error {
	if f.isMixed() {
		return f.minimiseMixed(ctx)
	}
	s := &stages{fitting: f, ctx: ctx, from: f.with, next: f.opts}
	if f.pooled != nil && f.opts.MaxIterations != optim.NoSteps {
		if err := s.startFromPooled(); err != nil {
			return err
		}
	}
	settled := f.dispersion.IsZero() && (f.responses == nil || f.responses[0].autoScale.IsZero())
	if f.squares == nil || settled && f.opts.Method != nil {
		return s.run(f.problem)
	}
	if err := s.startFromSquares(); err != nil {
		return err
	}
	switch {
	case f.family.Kind == family.Likelihood:
		return s.refit(f.scaleStarts()...)
	case f.dispersion.IsZero():
		return s.settleScale()
	}
	return s.settleDispersion()
}

// startFromPooled finds starts with all levels alike, since a search over one number for each would be hopeless.
func (s *stages) startFromPooled() error {
	s.next.AllowInfinite = true
	if err := s.run(s.pooled); err != nil {
		return err
	}
	s.next.AllowInfinite = s.opts.AllowInfinite
	for i, e := range s.Params {
		if param, _ := e.Param(); param.NoStart {
			value, err := s.result.Value(e)
			if err != nil {
				return err
			}
			p := s.params[i]
			s.from = append(slices.Clip(s.from), p.To(graph.Array{Shape: p.Shape(), Data: slices.Repeat(value.Data, max(len(p.levels), 1))}.Expr()))
		}
	}
	s.result.Warnings = nil // They are about a model that nobody asked for.
	return nil
}

// startFromSquares goes on from the least-squares fit if the loss has the same minimum. Otherwise outliers can lead
// that fit astray, so it is only one more start, and any search is left to the loss itself.
func (s *stages) startFromSquares() error {
	sameMinimum := s.family.Name == "gaussian" || s.family.Name == "squared"
	s.next.NoSearch = s.opts.NoSearch || !sameMinimum && !s.unstarted
	if err := s.run(s.squares); err != nil {
		return err
	}
	if s.next.NoSearch = s.opts.NoSearch; sameMinimum && s.result.Status.OK() {
		// Least squares gives no start to a parameter that only the loss's argument uses.
		s.next.NoSearch = s.opts.NoSearch || !slices.ContainsFunc(s.free, func(e graph.Expr) bool {
			param, _ := e.Param()
			return param.NoStart && !slices.ContainsFunc(s.result.Params, func(p graph.Param) bool { return p.Expr == e })
		})
		s.from = s.result.Assignments()
	} else {
		s.next.Starts, s.result.Warnings = append(slices.Clip(s.opts.Starts), s.result.Assignments()), nil
	}
	return s.updateResiduals()
}

// scaleStarts starts each response's learned scale from its residuals.
func (f *fitting) scaleStarts() (starts []graph.Assignment) {
	for i, r := range f.responses {
		if rows := f.table.Rows; !r.autoScale.IsZero() {
			starts = append(starts, r.autoScale.To(graph.Const(f.family.Deviation(f.residuals[i*rows:(i+1)*rows], f.weights))))
		}
	}
	return starts
}

// settleScale fits a loss that is no likelihood, at the scale that agrees with its own residuals if it was given none.
func (s *stages) settleScale() error {
	r := s.responses[0]
	if r.autoScale.IsZero() {
		return s.refit()
	}
	_, err := r.loss.SettleScale(s.residuals, s.weights, func(scale float64) ([]float64, error) {
		if err := s.refit(r.autoScale.To(graph.Const(scale))); err != nil || s.result.Status == optim.Interrupted {
			return nil, err
		}
		return s.residuals, nil
	})
	return err
}

// settleDispersion weighs the priors against the noise that is left by their own fit. For least squares
// this is MacKay's fixed point, σ² = Σr²/(n - effective parameters).
func (s *stages) settleDispersion() error {
	const tolerance, mostRounds = 1e-4, 50
	used := float64(len(s.result.X))
	if 2*used > s.observations() { // Least squares has left too little of the noise, so begin with all of y.
		s.residuals, s.residualsOf, used = slices.Clone(s.y), nil, 0
		floats.AddConst(-stat.Mean(s.y, nil), s.residuals)
	}
	if r := s.responses[0]; !r.autoScale.IsZero() {
		s.from = append(slices.Clip(s.from), r.autoScale.To(graph.Const(s.family.Tuning*s.family.Deviation(s.residuals, s.weights))))
	}
	dispersion := 0.0
	for round := range mostRounds {
		rows, err := s.influences(s.from, used, nil)
		if err != nil {
			return err
		}
		if round > 0 && math.Abs(rows.Dispersion-dispersion) <= tolerance*dispersion || round > 0 && s.result.Status == optim.Interrupted {
			break
		}
		dispersion = rows.Dispersion
		s.from = append(slices.Clip(s.from), s.dispersion.To(graph.Const(dispersion)))
		if err := s.settleScale(); err != nil {
			return err
		}
		if used = min(float64(len(s.result.X)), s.observations()/2); s.isCheap() {
			if _, leverages, err := s.leverages(rows); err == nil {
				used = floats.Sum(leverages)
			}
		}
	}
	return nil
}
