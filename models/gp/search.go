package gp

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gradfit/gradfit/internal/multistart"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim"
)

// The size of a search, for each term of the kernel.
const (
	screenedStarts = 32
	polishedStarts = 3
)

// search screens many starts and polishes the best, on a subset if the rows are many.
func (f *fitter) search(t task) error {
	const mostRounds, mostKept = 6, 3
	if len(t.unknowns) == 0 || f.opts.MaxIterations == optim.NoSteps {
		return nil
	}
	small, err := t.forSearch(f.random)
	if err != nil {
		return err
	}
	loss, misfit := small.trend.integrate(small.solver.likelihood(small.system()))
	loss = small.withPenalties(loss)
	s := &space{fitter: f, objective: objective{small, loss, optim.NewProblem(loss)}, misfit: optim.NewProblem(misfit)}
	if small.rows.count() == t.rows.count() {
		f.searched = &s.objective
	}
	plan := multistart.Plan{Polished: polishedStarts*len(t.forms) + f.opts.Restarts, PolishedNeighbours: 1, Rounds: mostRounds, Patience: min(len(t.forms), 2)}
	var starts []point
	for _, g := range t.unknowns.hypercube(screenedStarts*plan.Polished/polishedStarts, f.random) {
		starts = append(starts, point{guess: g})
	}
	if !f.isQuasiNewton() { // The caller's method does all the descent.
		plan = multistart.Plan{Polished: 1}
	}
	optima, err := multistart.Run(f.ctx, s, plan, starts)
	if err != nil || len(optima) == 0 {
		return err
	}
	f.starts = nil
	for _, optimum := range optima[:min(len(optima), mostKept)] {
		f.starts = append(f.starts, s.startAt(point{t.unknowns.longestFirst(optimum.Point.guess, t.forms), optimum.Point.fit}))
	}
	work := &optim.Result{Evaluations: int(s.evaluations.Load())}
	if f.stages = append(f.stages, work); f.searched != nil && optima[0].Point.fit != nil { // The history goes on from its polish.
		f.stages = append(f.stages, optima[0].Point.fit)
		work.Evaluations -= f.last().Evaluations
	}
	return nil
}

// A point of the search has the unknowns, and the other parameters as some polish left them.
type point struct {
	guess guess
	fit   *optim.Result
}

// space is the likelihood as a multistart.Space.
type space struct {
	*fitter
	objective
	misfit      *optim.Problem
	tried       *optim.Result // The last optimum whose neighbours were proposed.
	evaluations atomic.Int64
	turn        sync.Mutex // Calls of the caller's callback must not overlap.
}

func (s *space) startAt(p point) start {
	at := slices.Clone(s.task.noiseStart)
	if p.fit != nil && len(p.fit.Params) > len(s.task.unknowns) {
		at = p.fit.Assignments()
	}
	return append(at, s.task.unknowns.assign(p.guess)...)
}

func (s *space) losses(ctx context.Context, problem *optim.Problem, points []point) ([]float64, error) {
	starts := make([]start, len(points))
	for i, p := range points {
		starts[i] = s.startAt(p)
	}
	s.evaluations.Add(int64(len(starts)))
	return problem.Losses(ctx, starts)
}

// Screen first scales each point's variances together to fit y, which has a closed form.
func (s *space) Screen(ctx context.Context, points []point) ([]float64, error) {
	misfits, err := s.losses(ctx, s.misfit, points)
	if err != nil {
		return nil, err
	}
	for i, misfit := range misfits {
		if misfit > 0 && vec.Finite(misfit) {
			points[i].guess = s.task.unknowns.amplified(points[i].guess, misfit/float64(s.task.rows.count()))
		}
	}
	return s.losses(ctx, s.problem, points)
}

func (s *space) Polish(ctx context.Context, _ int, from multistart.Scored[point]) (multistart.Scored[point], error) {
	const mostSteps = 200
	if !s.isQuasiNewton() {
		return from, nil
	}
	opts := s.rough(mostSteps)
	if opts.Tolerance = s.task.share(roughGain); opts.Callback != nil {
		opts.Callback = func(p optim.Progress) {
			s.turn.Lock()
			defer s.turn.Unlock()
			s.opts.Callback(p)
		}
	}
	fit, err := s.problem.Fit(ctx, opts, s.startAt(from.Point)...)
	if err != nil {
		return from, err
	}
	s.evaluations.Add(int64(fit.Evaluations))
	g, err := s.task.unknowns.fitted(fit)
	return multistart.Scored[point]{Point: point{g, fit}, Loss: fit.Loss}, err
}

func (s *space) Neighbours(best multistart.Scored[point], _ int) (groups [][]point, _ error) {
	haveFailed := s.tried != nil && best.Loss > s.tried.Loss-distinctGain
	s.tried = best.Point.fit
	for _, guesses := range s.task.unknowns.neighbours(best.Point.guess, haveFailed, len(s.task.forms), s.random) {
		group := make([]point, len(guesses))
		for i, g := range guesses {
			group[i] = point{g, best.Point.fit}
		}
		groups = append(groups, group)
	}
	return groups, nil
}

func (*space) Resolution(float64) float64 { return distinctGain }
