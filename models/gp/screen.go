package gp

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/vec"
)

// A screener evaluates points of the search, side by side.
type screener struct {
	task     task
	params   []graph.Param
	program  *graph.Program   // Gives the loss, and the quadratic form in it.
	bindings []*graph.Binding // For each worker.
	tally    *tally
}

func newScreener(t task, work *tally) (s *screener, err error) {
	loss, misfit := t.lossAndMisfit(t.towardsMode())
	s = &screener{task: t, params: freeOf(loss), bindings: make([]*graph.Binding, parallel.Workers()), tally: work}
	s.program, err = graph.Compile(exprsOf(s.params), loss, misfit)
	return s, err
}

// Screen implements multistart.Space. It first scales each point's variances together to fit y.
// If the covariance is in proportion to them, as the first point shows, the loss then has a closed form.
func (s *screener) Screen(ctx context.Context, points []point) ([]float64, error) {
	const rounding = 1e-6
	losses, errs := slices.Repeat([]float64{math.Inf(1)}, len(points)), make([]error, len(s.bindings))
	if len(points) == 0 {
		return nil, nil
	}
	before, expected, err := s.amplify(0, &points[0])
	if err != nil {
		return nil, err
	}
	losses[0], _ = s.evaluate(0, points[0])
	isProportional := math.Abs(losses[0]-expected) <= rounding*math.Abs(before-expected)
	parallel.Run(len(s.bindings), len(points)-1, func(worker, i int) {
		if ctx.Err() != nil || errs[worker] != nil {
			return
		}
		if _, losses[i+1], errs[worker] = s.amplify(worker, &points[i+1]); errs[worker] == nil && !isProportional {
			losses[i+1], _ = s.evaluate(worker, points[i+1])
		}
	})
	return losses, cmp.Or(errs...)
}

// amplify scales a point's variances. It gives the loss before, and that after if the covariance is in proportion.
func (s *screener) amplify(worker int, p *point) (before, after float64, err error) {
	if s.bindings[worker] == nil {
		if s.bindings[worker], err = s.program.Bind(s.task.noiseStart...); err != nil {
			return 0, 0, err
		}
	}
	s.tally.addStart()
	before, misfit := s.evaluate(worker, *p)
	if !(misfit > 0) || !vec.Finite(before) {
		return before, before, nil
	}
	freedom := float64(max(s.task.rows.count()-s.task.trend.size(), 1))
	p.guess = s.task.unknowns.Amplified(p.guess, misfit/freedom)
	return before, before + (freedom*math.Log(misfit/freedom)+freedom-misfit)/2, nil
}

// evaluate gives an infinite loss where there is none.
func (s *screener) evaluate(worker int, p point) (loss, misfit float64) {
	binding := s.bindings[worker]
	x := binding.Start()
	if p.fit != nil {
		copy(x, p.fit.X)
	}
	rest := x
	for _, param := range s.params {
		if i := s.task.unknowns.Index(param.Expr); i >= 0 {
			for j, value := range p.guess[i] {
				rest[j] = min(max(value, param.Lower), param.Upper)
			}
		}
		rest = rest[len(param.Start.Data):]
	}
	if loss, misfit = math.Inf(1), math.NaN(); binding.Run(x) == nil && vec.Finite(binding.Output(0).Scalar()) {
		loss, misfit = binding.Output(0).Scalar(), binding.Output(1).Scalar()
	}
	s.tally.add(1, loss, x)
	return loss, misfit
}
