package mmd

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd/internal/relabel"
)

// Estimate holds estimates of MMD² under one kernel.
type Estimate struct {
	// Unbiased is right on average, so it falls below zero about half the time when
	// the two distributions are the same.
	Unbiased float64
	// Lower and Upper bound the true MMD² with a confidence of 1 - Level. They allow for
	// blocks and clusters, which the estimates themselves do not.
	Lower, Upper float64
	// Biased counts each row's similarity to itself. It is never negative.
	Biased float64
	// LinearTime is unbiased too, but noisy: it pairs each row with its neighbour alone.
	LinearTime float64
	// Paired and Variance are [loss.PairedMMD], and Criterion is [loss.MMDPower].
	// They are NaN unless the samples are of one size and every pair was visited.
	Paired, Variance, Criterion float64

	// Lengthscale is the kernel's first, as it applies to the scaled columns, or nil.
	Lengthscale []float64
	// Expr is Unbiased as an expression of the kernel's parameters, for gradients. It
	// is zero unless every pair was visited.
	Expr graph.Expr
	// Notes say what was done to save time, and how to read an odd result.
	Notes []string
	// Warnings say why the interval may mislead.
	Warnings []string
}

// Estimate estimates the MMD² between x and y. A nil Kernel means RBF. Past ExactRows
// it averages over random blocks of rows, which keeps Unbiased unbiased.
func (m Model) Estimate(ctx context.Context, x, y graph.Expr) (*Estimate, error) {
	s, err := m.samples(x, y)
	if err != nil {
		return nil, err
	}
	k, err := m.kernelFor(s)
	if err != nil {
		return nil, err
	}
	return m.estimate(ctx, s, k)
}

func (m Model) estimate(ctx context.Context, s samples, k kernel.Kernel) (e *Estimate, err error) {
	e = &Estimate{Paired: math.NaN(), Variance: math.NaN(), Criterion: math.NaN()}
	if e.Lengthscale, err = lengthscaleOf(k); err != nil {
		return nil, err
	}
	if e.LinearTime, err = s.linearTime(ctx, k); err != nil {
		return nil, err
	}
	blocks := 1
	if limit := cmp.Or(m.ExactRows, 200_000); s.size() <= limit {
		err = e.fromAllPairs(s, k)
	} else {
		s, e.Notes = s.balanced()
		blocks, err = e.fromBlocks(ctx, s, k, limit)
	}
	if err != nil {
		return nil, err
	}
	if !vec.Finite(e.Unbiased) {
		return nil, relabel.ErrNotFinite
	}
	sampling, err := s.samplingError(k)
	if err != nil {
		return nil, err
	}
	e.Lower, e.Upper = sampling.interval(e.Unbiased, blocks, m.level())
	e.Warnings, e.Notes = s.warnings, slices.Concat(s.notes, e.Notes)
	if e.Unbiased < 0 {
		e.Notes = append(e.Notes, "the unbiased estimate is negative: MMD² itself never is, but an estimate that is right on average falls below zero when the samples are alike")
	}
	return e, nil
}

func (e *Estimate) fromAllPairs(s samples, k kernel.Kernel) error {
	x, y := s.points(s.x).Expr(), s.points(s.y).Expr()
	e.Expr = loss.MMD(k, x, y)
	wanted := []graph.Expr{e.Expr, loss.BiasedMMD(k, x, y)}
	if len(s.x) == len(s.y) {
		paired, variance := loss.PairedMMD(k, x, y)
		wanted = append(wanted, paired, variance, loss.MMDPower(k, x, y))
	}
	values, err := graph.EvalAll(wanted)
	fields := []*float64{&e.Unbiased, &e.Biased, &e.Paired, &e.Variance, &e.Criterion}
	for i, value := range values {
		*fields[i] = value.Scalar()
	}
	return err
}

// fromBlocks visits about as many pairs as limit rows have, or a thousand for each row. The samples are shuffled.
func (e *Estimate) fromBlocks(ctx context.Context, s samples, k kernel.Kernel, limit int) (blocks int, err error) {
	const leastBlockRows = 2000
	excess := float64(s.size()) / float64(limit)
	blocks = max(1, min(int(math.Ceil(excess*excess)), s.size()/leastBlockRows))
	m, n := len(s.x)/blocks, len(s.y)/blocks
	means, err := s.meanOverBlocks(ctx, blocks, func(i int) [][]int {
		return [][]int{s.x[i*m : (i+1)*m], s.y[i*n : (i+1)*n]}
	}, func(z []graph.Expr) []graph.Expr {
		return []graph.Expr{loss.MMD(k, z[0], z[1]), loss.BiasedMMD(k, z[0], z[1])}
	})
	if err != nil {
		return 0, err
	}
	// The bias falls in proportion to the rows, and a block has a share of them.
	e.Unbiased, e.Biased = means[0], max(0, means[0]+(means[1]-means[0])/float64(blocks))
	if blocks > 1 {
		e.Notes = append(e.Notes, fmt.Sprintf("with more than %d rows, MMD² is averaged over %d seeded blocks of rows, not over every pair", limit, blocks))
	}
	return blocks, nil
}

// linearTime takes each sample's rows two at a time, in order.
func (s samples) linearTime(ctx context.Context, k kernel.Kernel) (float64, error) {
	const blockPairs = 4096
	pairs := min(len(s.x), len(s.y)) / 2
	blocks := (pairs + blockPairs - 1) / blockPairs
	means, err := s.meanOverBlocks(ctx, blocks, func(block int) [][]int {
		rows := make([][]int, 4)
		for i := block * blockPairs; i < min(pairs, (block+1)*blockPairs); i++ {
			for j, row := range []int{s.x[2*i], s.x[2*i+1], s.y[2*i], s.y[2*i+1]} {
				rows[j] = append(rows[j], row)
			}
		}
		return rows
	}, func(z []graph.Expr) []graph.Expr {
		sum := func(a, b int) graph.Expr { return graph.Trace(k.Matrix(z[a], z[b])) }
		return []graph.Expr{sum(0, 1).Add(sum(2, 3)).Sub(sum(0, 3)).Sub(sum(1, 2))}
	})
	if err != nil {
		return 0, err
	}
	return means[0] * float64(blocks) / float64(pairs), nil
}

// meanOverBlocks averages scalar expressions of some sets of points, which each block chooses anew.
func (s samples) meanOverBlocks(ctx context.Context, blocks int, rowsOf func(block int) [][]int, build func(points []graph.Expr) []graph.Expr) ([]float64, error) {
	var inputs []graph.Expr
	for _, rows := range rowsOf(0) {
		inputs = append(inputs, s.points(rows).Expr())
	}
	outputs := build(inputs)
	program, err := graph.Compile(nil, outputs...)
	if err != nil {
		return nil, err
	}
	sums := make([]float64, len(outputs))
	for block := range blocks {
		var data []graph.Assignment
		for i, rows := range rowsOf(block) {
			data = append(data, inputs[i].To(s.points(rows).Expr()))
		}
		binding, err := program.Bind(data...)
		if err != nil {
			return nil, err
		}
		if err := cmp.Or(ctx.Err(), binding.Run(nil)); err != nil {
			return nil, err
		}
		for i := range sums {
			sums[i] += binding.Output(i).Scalar()
		}
		s.work.Advance()
	}
	floats.Scale(1/float64(blocks), sums)
	return sums, nil
}
