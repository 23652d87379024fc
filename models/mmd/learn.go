package mmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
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
	count := min(len(s.x)/2, len(s.y)/2, maxTrainingRows)
	switch {
	case m.Aggregated:
		return nil, errors.New("mmd: the aggregated test has nothing to learn")
	case count < 2:
		return nil, fmt.Errorf("mmd: x has %d rows and y has %d; learning needs four in each, as half are held out", len(s.x), len(s.y))
	}
	heldOut := s.shuffled()
	training := heldOut.head(count)
	heldOut.x, heldOut.y = heldOut.x[count:], heldOut.y[count:]

	fit, k, net, err := m.train(ctx, training, opts)
	if err != nil {
		return nil, err
	}
	// An interrupted fit still gives a kernel, and any kernel gives a valid test.
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
	}
	learned := &Learned{Fit: fit, Trained: count}
	if learned.Test, err = m.test(ctx, heldOut, net.before(k)); err != nil {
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
	var starts []graph.Assignment
	k, err := s.complete(m.kernelOr(kernel.RBF{}), func(slot kernel.Slot, median float64) graph.Expr {
		if slot.Value.IsZero() {
			return s.lengthParam(slot, median)
		}
		starts = append(starts, slot.Value.To(graph.Broadcast(graph.Const(median), slot.Value)))
		return slot.Value
	})
	if err != nil {
		return nil, nil, nil, err
	}
	trained, weights := k, layers{}
	if m.Hidden > 0 {
		weights = newLayers(len(s.encoding), m.Hidden, m.Seed)
		trained = weights.before(k)
	}
	problem := optim.NewProblem(loss.MMDPower(trained, s.points(s.x).Expr(), s.points(s.y).Expr()).Neg())
	fit, err := problem.Fit(ctx, opts, starts...)
	if err != nil {
		return nil, nil, nil, err
	}
	if k = kernel.At(k, fit.Assignments()...); m.Hidden == 0 {
		return fit, k, nil, nil
	}
	net, err := weights.fitted(fit)
	return fit, k, net, err
}

// lengthParam is bounded, because the best lengthscale of a column that does not matter is infinite.
func (s samples) lengthParam(slot kernel.Slot, median float64) graph.Expr {
	const reach = 1000
	start := graph.Const(median)
	if slot.Argument == kernel.Lengthscale {
		start = graph.Vector(slices.Repeat([]float64{median}, len(slot.Reads(s.encoding.columns()))))
	}
	return graph.NewArrayParam(slot.Name, start, graph.Positive, graph.Bounds(median/reach, median*reach))
}
