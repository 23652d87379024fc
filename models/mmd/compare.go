package mmd

import (
	"cmp"
	"context"
	"slices"

	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// Comparison is what there is to say of two tables.
type Comparison struct {
	Test     *Test // Nil from Measure.
	Estimate *Estimate
	Columns  []Column // From Measure, their Score and PValue are NaN.
	// Witness takes the compared columns, with each label's place in Labels for text. See also [Comparison.WitnessAtRows].
	Witness *Witness
	Labels  [][]string    // For each column; nil for numbers.
	Fit     *optim.Result // The training of the kernel, from CompareLearned.

	Warnings []string // Why the test or the interval may mislead.
	Notes    []string // What was left out, approximated or chosen.

	samples samples
}

// Compare tests whether two tables are drawn from one distribution, names the columns that differ, and says
// by how much. Columns are matched by name. Text counts as categories, and a missing value as a value of its own.
func (m Model) Compare(ctx context.Context, first, second *frame.Table) (*Comparison, error) {
	return m.compare(ctx, first, second, func(c *Comparison, s samples) error {
		s.work = stage.Begin(ctx, "pieces of the test", 0)
		defer s.work.End()
		var errs [2]error
		parallel.Run(parallel.Workers(), len(errs), func(_, task int) { // Each has stretches that leave cores idle.
			if task == 0 {
				errs[task] = m.addTests(ctx, c, s)
				return
			}
			const estimatedRows = 50_000 // The estimate then takes no longer than the test.
			m := m
			m.ExactRows = max(m.ExactRows, estimatedRows)
			_, errs[task] = m.addEstimate(ctx, c, s)
		})
		return cmp.Or(errs[:]...)
	})
}

func (m Model) addTests(ctx context.Context, c *Comparison, s samples) (err error) {
	t := m.newTrial(s)
	if c.Test, err = m.testModel(ctx, t); err != nil {
		return err
	}
	c.Witness, c.Warnings, c.Notes = c.Test.Witness, c.Test.Warnings, slices.Concat(c.Notes, c.Test.Notes)
	return m.testColumns(ctx, t, c.Test, c.Columns)
}

// addEstimate also returns its kernel.
func (m Model) addEstimate(ctx context.Context, c *Comparison, s samples) (kernel.Kernel, error) {
	k, err := m.kernelFor(s)
	if err == nil {
		c.Estimate, err = m.estimate(ctx, s, k)
	}
	return k, err
}

// Measure is Compare without the tests.
func (m Model) Measure(ctx context.Context, first, second *frame.Table) (*Comparison, error) {
	return m.compare(ctx, first, second, func(c *Comparison, s samples) error {
		k, err := m.addEstimate(ctx, c, s)
		if err != nil {
			return err
		}
		c.Warnings, c.Notes = c.Estimate.Warnings, slices.Concat(c.Notes, c.Estimate.Notes)
		c.Witness, err = m.witness(ctx, s, k)
		return err
	})
}

// CompareLearned is Compare with a kernel that is trained as in [Model.Learn]. If ctx ends, the columns are not tested.
func (m Model) CompareLearned(ctx context.Context, first, second *frame.Table, opts optim.Options) (*Comparison, error) {
	return m.compare(ctx, first, second, func(c *Comparison, s samples) error {
		learned, err := m.learn(ctx, s, opts)
		if err != nil {
			return err
		}
		c.Fit, c.Test, c.Estimate, c.Witness = learned.Fit, learned.Test, learned.Estimate, learned.Test.Witness
		c.Warnings, c.Notes = c.Test.Warnings, slices.Concat(c.Notes, c.Test.Notes)
		if err := m.testColumns(ctx, m.newTrial(s), c.Test, c.Columns); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

// compare prepares the samples once, for all that complete adds.
func (m Model) compare(ctx context.Context, first, second *frame.Table, complete func(*Comparison, samples) error) (*Comparison, error) {
	preparing := stage.Begin(ctx, "passes over the tables", 2)
	s, err := m.fromTables(first, second)
	if preparing.Advance(); err != nil {
		preparing.End()
		return nil, err
	}
	c := &Comparison{Columns: s.changes(s.labels), Labels: s.labels, Notes: s.leftOut, samples: s.samples}
	preparing.End()
	for j, name := range s.names {
		c.Columns[j].Name = name
	}
	if err := complete(c, s.samples); err != nil {
		return nil, err
	}
	return c, nil
}

// Differing names the columns that differ.
func (c *Comparison) Differing() (names []string) {
	for _, column := range c.Columns {
		if column.Differs {
			names = append(names, column.Name)
		}
	}
	return names
}

// WitnessAtRows gives the witness at each row of the first table, and of the second.
func (c *Comparison) WitnessAtRows() (values [2][]float64, err error) {
	if values[0], err = c.Witness.at(c.samples, c.samples.x); err == nil {
		values[1], err = c.Witness.at(c.samples, c.samples.y)
	}
	return values, err
}
