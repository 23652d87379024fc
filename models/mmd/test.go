package mmd

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd/internal/relabel"
)

// kernelLandmarks stand in for the rows of a large table, under a kernel that was asked for.
const kernelLandmarks = 512

// Test is the outcome of a permutation test of whether two samples share a distribution.
type Test struct {
	// PValue is the share of the relabellings, the observed one among them, whose
	// statistic is at least the observed one. It is never zero. Where the rows come in a few spells
	// with levels of their own, it may be higher, to allow for those.
	PValue float64
	Reject bool // PValue is at most the level.
	Exact  bool // Every relabelling was tried, as there were no more than Permutations + 1.
	// Undecided says that the rows, clusters or relabellings were too few for any difference to be significant.
	Undecided bool
	Method    Method
	// Block is the number of neighbouring rows that were relabelled together, because they
	// depend on each other. It is 1 for independent rows, and for clusters.
	Block int

	Statistic float64   // For the samples as they are labelled.
	Null      []float64 // For each of the other relabellings.
	// Witness shows where the samples differ. Without a Kernel, it is that of the RBF
	// kernel that told them apart best.
	Witness *Witness

	Warnings []string // Why the p-value may mislead.
	Notes    []string // What was approximated or chosen.
}

// Method names a test, and so its statistic.
type Method string

const (
	// SingleKernel has the unbiased MMD² as its statistic, between blocks or clusters if there are any.
	SingleKernel Method = "kernel"
	// Adaptive has the logarithm of a weighted mean of its parts' evidence, which is about 1/p for each.
	Adaptive Method = "adaptive"
	// Aggregated has minus log₁₀ of the smallest of its kernels' p-values.
	Aggregated Method = "aggregated"
)

// Test asks whether x and y are drawn from one distribution. With a nil Kernel it
// needs no tuning: it looks at several scales and at each column, and pays for
// looking within the one permutation test. If neighbouring rows depend on each other,
// it relabels them in blocks.
func (m Model) Test(ctx context.Context, x, y graph.Expr) (*Test, error) {
	s, err := m.samples(x, y)
	if err != nil {
		return nil, err
	}
	return m.testModel(ctx, m.newTrial(s))
}

// A trial is the units that a test relabels, and their relabellings.
type trial struct {
	units
	relabellings    relabel.Set
	large           bool // There are too many rows to visit every pair.
	warnings, notes []string
	byColumn        [][]float64 // Each column's evidence, once it has been computed.
}

func (m Model) testRows() int { return cmp.Or(m.ExactRows, 10_000) }

func (m Model) newTrial(s samples) *trial {
	u, cut := s.units()
	t := &trial{units: u, large: u.size() > m.testRows(), warnings: slices.Clone(s.warnings), notes: slices.Concat(s.notes, cut)}
	if t.large {
		t.units = u.merged()
		t.notes = append(t.notes, fmt.Sprintf("with more than %d rows, the test takes near-linear time: it compares the samples at landmark rows, and relabels groups of %d rows; its level still holds", m.testRows(), t.size()/len(t.members)))
	}
	t.relabellings = relabel.New(relabel.Design{M: t.m, N: t.n, Pairs: t.pairs, Blocks: t.block > 0, Seed: t.seed}, m.permutations())
	if r := t.relabellings; r.LeastPValue() > m.level() {
		warning := fmt.Sprintf("with only %d relabellings, no p-value can be as low as the level %g", r.Count, m.level())
		if r.Exact {
			warning = fmt.Sprintf("%d and %d %s are too few to decide: %s", t.m, t.n, t.unitName(), warning)
		}
		t.warnings = append(t.warnings, warning)
	}
	return t
}

// testModel tests with the model's own kernel, if it has one.
func (m Model) testModel(ctx context.Context, t *trial) (*Test, error) {
	if m.Kernel == nil {
		return m.test(ctx, t, nil)
	}
	k, err := m.kernelFor(t.whole)
	if err != nil {
		return nil, err
	}
	return m.test(ctx, t, k)
}

func (m Model) test(ctx context.Context, t *trial, k kernel.Kernel) (*Test, error) {
	result := &Test{Exact: t.relabellings.Exact, Undecided: t.relabellings.LeastPValue() > m.level(), Block: max(1, t.block), Warnings: t.warnings, Notes: t.notes}
	var values []float64
	var err error
	switch {
	case k != nil:
		result.Method = SingleKernel
		values, err = t.single(ctx, k)
	// Rows so few that all relabellings can be listed have no spectrum to adapt to.
	case m.Aggregated || t.relabellings.Exact && t.cluster == nil:
		result.Method = Aggregated
		values, k, err = t.aggregated(ctx)
	default:
		result.Method = Adaptive
		values, k, err = t.adaptive(ctx)
	}
	if err != nil {
		return nil, err
	}
	least, err := t.spellPValue(ctx)
	if err != nil {
		return nil, err
	}
	result.Statistic, result.Null = values[0], values[1:]
	result.PValue = max(relabel.ShareReaching(values, values[0]), least)
	if result.Reject = result.PValue <= m.level(); result.Reject && t.doubtful {
		result.Warnings = append(slices.Clip(t.warnings), "a level changes within one sample, and that is taken for drift; if instead the rows come "+
			"from two or three days or batches, each with a level of its own, so few cannot decide whether the samples differ")
	}
	result.Witness, err = m.witness(ctx, t.samples, k)
	return result, err
}

func (t *trial) single(ctx context.Context, k kernel.Kernel) ([]float64, error) {
	values, err := t.each(ctx, []kernel.Kernel{k})
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// each gives every relabelling's unbiased MMD² under each kernel.
func (t *trial) each(ctx context.Context, kernels []kernel.Kernel) ([][]float64, error) {
	all, err := t.relabellings.Evaluate(len(kernels), func(i int, l relabel.Labels) ([]relabel.Statistic, error) {
		if !t.large && t.cluster == nil {
			s, err := t.allPairs(ctx, kernels[i], l)
			return []relabel.Statistic{s}, err
		}
		_, features, err := t.embed(ctx, kernels[i], t.landmarks(kernelLandmarks), fineBasis)
		if err != nil {
			return nil, err
		}
		return l.Linear(features), nil
	})
	values := make([][]float64, len(all))
	for i := range all {
		values[i] = all[i][0].Values
	}
	return values, err
}

// spellPValue is the p-value of the columns that have spells by their t tests, and of the others by relabelling. It is 0 if none has any.
func (t *trial) spellPValue(ctx context.Context) (float64, error) {
	if t.spells == nil {
		return 0, nil
	}
	evidence, err := t.columnEvidence(ctx)
	if err != nil {
		return 0, err
	}
	p := 1.0
	var steady [][]float64
	for j, column := range evidence {
		if own, found := t.spells[j]; found {
			p = min(p, own)
		} else {
			steady = append(steady, column)
		}
	}
	if steady != nil {
		highest := relabel.Across(steady, slices.Clone, math.Max)
		p = min(p, relabel.ShareReaching(highest, highest[0])*float64(len(evidence))/float64(len(steady)))
	}
	return p, nil
}
