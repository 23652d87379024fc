package mmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// maxTrainingRows bounds each sample's share in learning, whose every step visits all its pairs.
const maxTrainingRows = 2000

// Learned is a kernel that was trained on some rows, and a test with it on the others.
type Learned struct {
	Fit      *optim.Result // Its loss is minus the power criterion on the training rows.
	Trained  int           // The rows of each sample that were used up in training.
	Test     *Test
	Estimate *Estimate // On the rows of the test.
}

// Learn trains the kernel's parameters to tell x from y, by [loss.MMDPower], and then
// tests on rows that training never saw. A nil Kernel means RBF, and each lengthscale
// left out becomes a parameter for each column. Training takes as many rows from each
// sample as half the smaller has, up to 2,000.
func (m Model) Learn(ctx context.Context, x, y graph.Expr, opts optim.Options) (*Learned, error) {
	s, err := m.samples(x, y)
	if err != nil {
		return nil, err
	}
	return m.learn(ctx, s, opts)
}

func (m Model) learn(ctx context.Context, s samples, opts optim.Options) (*Learned, error) {
	if m.Aggregated {
		return nil, errors.New("mmd: the aggregated test has nothing to learn")
	}
	training, heldOut, err := s.split(maxTrainingRows)
	if err != nil {
		return nil, err
	}
	// The starts are chosen here, and the best lengthscale of a column that does not matter is infinite.
	opts.NoSearch, opts.AllowInfinite = true, true
	fit, k, net, err := m.train(ctx, training, opts)
	if err != nil {
		return nil, err
	}
	// An interrupted fit still gives a kernel, and any kernel gives a valid test.
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	learned := &Learned{Fit: fit, Trained: len(training.x)}
	if learned.Test, err = m.test(ctx, m.newTrial(heldOut), net.before(k)); err != nil {
		return nil, err
	}
	learned.Test.Witness.kernel, learned.Test.Witness.Network = k, net
	m.ExactRows = m.testRows()
	if learned.Estimate, err = m.estimate(ctx, heldOut, net.before(k)); err != nil {
		return nil, err
	}
	learned.Estimate.Lengthscale, err = lengthscaleOf(k)
	return learned, err
}

// train returns the kernel at its fitted values, and the network if there is one.
func (m Model) train(ctx context.Context, s samples, opts optim.Options) (*optim.Result, kernel.Kernel, *network, error) {
	var lengths []length
	k, err := s.complete(m.kernelOr(kernel.RBF{}), func(slot covariance.Slot, median float64) graph.Expr {
		if slot.Value.IsZero() {
			slot.Value = s.lengthParam(slot, median)
		}
		lengths = append(lengths, length{slot.Value, median})
		return slot.Value
	})
	if err != nil {
		return nil, nil, nil, err
	}
	opts.Rows = []graph.Expr{s.points(s.x).Expr(), s.points(s.y).Expr()}
	fit, err := s.learnLengths(ctx, k, lengths, opts)
	if err != nil {
		return nil, nil, nil, err
	}
	if m.Hidden == 0 {
		return fit, covariance.At(k, fit.Assignments()...), nil, nil
	}
	// A network can fit the training rows' noise, so some of them are kept to tell when to stop.
	const holdout, patience, leastRows = 0.25, 10, 8
	if opts.Holdout == 0 && len(s.x) >= leastRows {
		opts.Holdout, opts.Patience = holdout, patience
	}
	weights := newLayers(len(s.encoding), m.Hidden, m.Seed)
	if fit, err = maximisePower(ctx, powerProblem(weights.before(k), opts.Rows), opts, fit.Assignments()); err != nil {
		return nil, nil, nil, err
	}
	net, err := weights.fitted(fit)
	return fit, covariance.At(k, fit.Assignments()...), net, err
}

// learnLengths fits from the median and from the best of the other starts. A column
// gains some criterion by chance alone, so the fit that needs more of them must gain more.
func (s samples) learnLengths(ctx context.Context, k kernel.Kernel, lengths []length, opts optim.Options) (*optim.Result, error) {
	problem, starts := powerProblem(k, opts.Rows), otherStarts(lengths)
	fit, err := maximisePower(ctx, problem, opts, scaled(lengths, 1))
	if err != nil || starts == nil || fit.Status == optim.Interrupted || fit.Status == optim.Evaluated {
		return fit, err
	}
	losses, err := problem.Losses(ctx, starts)
	if ctx.Err() != nil {
		fit.Status, fit.Reason = optim.Interrupted, "the search among starts was interrupted"
		return fit, nil
	} else if err != nil {
		return nil, err
	}
	other, err := maximisePower(ctx, problem, opts, starts[floats.MinIdx(losses)])
	if err != nil {
		return nil, err
	}
	chance := 0.4 / math.Sqrt(float64(len(s.x))) // About twice what an irrelevant column gains.
	penalised := func(fit *optim.Result) float64 { return fit.Loss + chance*lengths[0].columnsInUse(fit) }
	if other.Status == optim.Interrupted || penalised(other) < penalised(fit) {
		fit, other = other, fit
	}
	fit.Evaluations += other.Evaluations + len(starts)
	return fit, nil
}

// powerProblem takes the points of the two samples, which are also what a batch is drawn from.
func powerProblem(k kernel.Kernel, points []graph.Expr) *optim.Problem {
	return optim.NewProblem(loss.MMDPower(k, points[0], points[1]).Neg())
}

// maximisePower plans few steps. Later ones gain little but noise, and any kernel gives a valid test.
func maximisePower(ctx context.Context, problem *optim.Problem, opts optim.Options, start []graph.Assignment) (*optim.Result, error) {
	const steps, gain = 40, 1e-5
	planned := opts.MaxIterations == 0 && opts.Method == nil
	if planned {
		opts.MaxIterations, opts.Tolerance = steps, cmp.Or(opts.Tolerance, gain)
	}
	fit, err := problem.Fit(ctx, opts, start...)
	if err == nil && planned && fit.Status == optim.Limit {
		fit.Status, fit.Reason = optim.Completed, fmt.Sprintf("the %d steps planned were run", steps)
	}
	return fit, err
}
