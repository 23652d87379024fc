package gp

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/optim"
)

// Gains in the likelihood, in nats.
const (
	distinctGain = 0.05 // Tells two optima apart.
	roughGain    = 1e-3 // Is too little to matter to any prediction.
	finalGain    = 1e-9 // Ends the fit to a few rows. Rounding grows with the rows, and so must this.
	iteratedGain = 1e-7 // The same, for a loss that is itself found by iteration.
)

type start = []graph.Assignment

// A fitter takes a fit through its stages: the search, any rough descents, and the last.
type fitter struct {
	ctx    context.Context
	opts   optim.Options
	random *rand.Rand

	starts []start         // The distinct optima so far, best first.
	stages []*optim.Result // The work so far.

	// If the search was on all the rows, the last descent goes on with its problem.
	searched *objective
	final    objective
}

// An objective is a task's loss.
type objective struct {
	task    task
	loss    graph.Expr
	problem *optim.Problem
}

func newObjective(t task) objective {
	loss := t.loss()
	return objective{t, loss, optim.NewProblem(loss)}
}

func newFitter(ctx context.Context, opts optim.Options) *fitter {
	// An input that does not matter has an infinite lengthscale, and this package has a search of its own.
	opts.AllowInfinite, opts.NoSearch = true, true
	return &fitter{ctx: ctx, opts: opts, random: rand.New(rand.NewPCG(opts.Seed, 0))}
}

// fit searches for a start, descends from it, and conditions on the rows. Called again with more jitter,
// it goes on from where it got to.
func (f *fitter) fit(t task) (*Posterior, error) {
	if f.searched = nil; len(f.stages) == 0 {
		f.starts = []start{t.centre()}
		if err := f.search(t); err != nil {
			return nil, err
		}
	}
	t, err := methods[t.Solver].learn(f, t)
	if err != nil {
		return nil, err
	}
	progress := stage.Begin(f.ctx, "passes over all the rows", 0)
	defer progress.End()
	fit, gaussian := optim.Chain(f.stages...), t
	if t.Likelihood != Gaussian {
		toMode := t.toMode()
		if t.rows.count() > t.mostExactRows() && t.Solver != Exact && t.Solver != StateSpace {
			toMode = t.nearMode()
		}
		toMode.progress = progress
		if gaussian, err = t.atMode(fit.Assignments(), toMode); err != nil {
			return nil, err
		}
	}
	post, err := gaussian.posterior(fit)
	if err != nil {
		return nil, err
	}
	post.objective, post.Likelihood, post.DegreesOfFreedom = f.final, t.Likelihood, t.DegreesOfFreedom
	post.watched = f.ctx
	if t.mistakesDispersion(fit) {
		post.warn("the lengthscale is hardly more than the distance between rows, so the counts probably vary more than Poisson's, and the " +
			"function follows that; add a group kernel on a column that differs on every row, to take up the excess")
	}
	if t.needsAveraging(post) { // Under a link, the draws hold the pseudo-observations as they are.
		random := rand.New(rand.NewPCG(f.opts.Seed, 1))
		post.draws = sync.OnceValues(func() (*draws, error) { return gaussian.drawHyperparameters(post.watched, fit, random) })
	}
	return post, nil
}

func (f *fitter) last() *optim.Result { return f.stages[len(f.stages)-1] }

// isQuasiNewton holds unless the caller chose a method that would not repay many short descents.
func (f *fitter) isQuasiNewton() bool {
	_, ok := f.opts.Method.(optim.LBFGS)
	return ok || f.opts.Method == nil
}

// descend is a stage that ends the fit, under the caller's options.
func (f *fitter) descend(t task) error {
	if f.searched != nil && f.searched.task.Solver == t.Solver {
		f.final, f.starts = *f.searched, f.starts[:1]
	} else {
		if f.opts.MaxIterations != optim.NoSteps && f.ctx.Err() == nil {
			t = t.warmedAt(f.starts[0])
		}
		f.final = newObjective(t)
	}
	opts := f.opts
	if len(t.unknowns) > 0 {
		opts.Restarts = 0 // They have widened the search.
	}
	gain := finalGain * math.Pow(1+float64(t.rows.count())/1000, 2)
	if t.Likelihood != Gaussian {
		gain *= iteratedGain / finalGain
	}
	if t.sampled > 0 && t.sampled < 1 {
		gain = max(gain, roughGain/t.sampled) // The sampling error is far larger.
	}
	return f.run(f.final, opts, gain)
}

// approach is a rough stage, which ends at the given gain or number of steps.
func (f *fitter) approach(t task, gain float64, steps int) error {
	return f.run(newObjective(t), f.rough(steps), gain)
}

func (f *fitter) rough(steps int) optim.Options {
	opts := f.opts
	opts.Starts, opts.Restarts, opts.Tolerance, opts.MaxIterations = nil, 0, 0, min(cmp.Or(opts.MaxIterations, steps), steps)
	return opts
}

// run descends from the start that does best. They take turns, to spare memory.
func (f *fitter) run(o objective, opts optim.Options, gain float64) error {
	best, lowest := f.starts[0], math.Inf(1)
	if len(f.starts) > 1 {
		for _, s := range f.starts {
			losses, err := o.problem.Losses(f.ctx, []start{s})
			if err != nil && f.ctx.Err() == nil {
				return err
			}
			if err == nil && losses[0] < lowest {
				best, lowest = s, losses[0]
			}
		}
		f.stages = append(f.stages, &optim.Result{Evaluations: len(f.starts)})
	}
	opts.Tolerance = cmp.Or(opts.Tolerance, o.task.share(gain))
	fit, err := o.problem.Fit(f.ctx, opts, best...)
	if err != nil {
		return err
	}
	f.starts, f.stages = []start{slices.Concat(best, fit.Assignments())}, append(f.stages, fit)
	return nil
}

// share turns a gain in nats into a share of the loss, whose size depends on y's units.
func (t task) share(gain float64) float64 {
	return gain / (float64(t.rows.count()) * max(1, math.Abs(math.Log(2*math.Pi*math.E*t.level))/2))
}
