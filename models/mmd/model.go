package mmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
)

// Model says how samples are compared. Its zero value is ready to use.
type Model struct {
	// Kernel may leave arguments out: a lengthscale or period is then the median
	// distance between rows, and any other is 1. Each method says what nil means.
	Kernel kernel.Kernel
	// Search lists parameters of the kernel whose values are to be chosen as if they were left
	// out. Learn starts from there.
	Search []graph.Expr
	// Aggregated makes Test combine 20 RBF and Laplace kernels over all pairs of rows,
	// in place of its default. Kernel must be nil.
	Aggregated bool
	// Scaling says whether each column is centred and divided by its standard deviation.
	Scaling Scaling
	// Categories lists the columns whose numbers are labels, with no order or distance.
	Categories []int

	Permutations int     // Random relabellings in a test. Zero means 999.
	Level        float64 // A test rejects when its p-value is at most this. Zero means 0.05.
	// ExactRows is the most pooled rows for which every pair is visited. Zero means
	// 200,000 for Estimate and 10,000 for a test.
	ExactRows int
	// Hidden is the width of a network that Learn trains to warp the rows before the
	// kernel sees them. Zero means no network.
	Hidden int
	Seed   uint64
}

// Scaling is a choice of whether to standardise the columns.
type Scaling int

const (
	// AutoScaling standardises when the kernel takes all its lengths from the data,
	// except in Fit and Compress.
	AutoScaling Scaling = iota
	// Standardized always does.
	Standardized
	// Raw never does.
	Raw
)

func (m Model) level() float64    { return cmp.Or(m.Level, 0.05) }
func (m Model) permutations() int { return cmp.Or(m.Permutations, 999) }

// kernelOr is the model's kernel, or else the default of the caller.
func (m Model) kernelOr(fallback kernel.Kernel) kernel.Kernel {
	if m.Kernel == nil {
		return fallback
	}
	return m.Kernel
}

func (m Model) check(columns int) error {
	switch {
	case !(m.Level >= 0 && m.Level < 1):
		return fmt.Errorf("mmd: Level is %g; it must be between 0 and 1", m.Level)
	case min(m.Permutations, m.ExactRows, m.Hidden) < 0:
		return errors.New("mmd: Permutations, ExactRows and Hidden must not be negative")
	case m.Aggregated && m.Kernel != nil:
		return errors.New("mmd: the aggregated test has its own kernels; leave Kernel nil")
	case slices.ContainsFunc(m.Categories, func(j int) bool { return j < 0 || j >= columns }):
		return fmt.Errorf("mmd: Categories is %v, but the columns run from 0 to %d", m.Categories, columns-1)
	}
	return nil
}

// standardizes reports whether to standardise the columns for a comparison.
func (m Model) standardizes() bool {
	if m.Scaling != AutoScaling {
		return m.Scaling == Standardized
	}
	slots := kernel.Slots(m.kernelOr(kernel.RBF{}))
	// A Brownian kernel measures from the data's own origin.
	inDataUnits := func(s kernel.Slot) bool { return isLength(s) && !isLeftOut(s, m.Search) || s.Type == "brownian" }
	return slices.ContainsFunc(slots, isLength) && !slices.ContainsFunc(slots, inDataUnits)
}

func isLeftOut(s kernel.Slot, search []graph.Expr) bool {
	return s.Value.IsZero() || slices.Contains(search, s.Value)
}

func isLength(s kernel.Slot) bool {
	return s.Argument == kernel.Lengthscale || s.Argument == kernel.Period
}

// prepare reads the samples and completes the kernel, which is RBF unless one is given.
func (m Model) prepare(x, y graph.Expr) (samples, kernel.Kernel, error) {
	s, err := m.samples(x, y)
	if err != nil {
		return s, nil, err
	}
	k, err := s.complete(m.kernelOr(kernel.RBF{}), atMedian)
	return s, k, err
}

// samples reads and checks the two tables of a comparison.
func (m Model) samples(x, y graph.Expr) (samples, error) {
	tables, err := m.readTables(x, y, "y")
	if err != nil {
		return samples{}, err
	}
	for i, name := range []string{"x", "y"} {
		if tables[i].Shape.Rows() < 2 {
			return samples{}, fmt.Errorf("mmd: %s has one row; the unbiased estimate needs two rows in each sample", name)
		}
	}
	return m.newSamples(tables, newEncoding(m.standardizes(), m.Categories, tables[:]...)), nil
}

func (m Model) readTables(x, y graph.Expr, second string) (tables [2]graph.Array, err error) {
	if tables[0], err = readTable("x", x); err != nil {
		return tables, err
	}
	if tables[1], err = readTable(second, y); err != nil {
		return tables, err
	}
	columns := tables[0].Shape.Cols()
	if other := tables[1].Shape.Cols(); other != columns {
		return tables, fmt.Errorf("mmd: x has %d columns and %s has %d", columns, second, other)
	}
	return tables, m.check(columns)
}

func (m Model) newSamples(tables [2]graph.Array, e encoding) samples {
	first, second := tables[0].Shape.Rows(), tables[1].Shape.Rows()
	return samples{tables: tables, encoding: e, x: sequence(0, first), y: sequence(first, first+second), seed: m.Seed, search: m.Search}
}

// complete gives k the lengths that it leaves out. length turns a median distance into one.
func (s samples) complete(k kernel.Kernel, length func(slot kernel.Slot, median float64) graph.Expr) (kernel.Kernel, error) {
	for _, table := range s.tables {
		if err := kernel.Check(k, table); err != nil {
			return nil, err
		}
	}
	var errs []error
	k = kernel.Fill(k, func(slot kernel.Slot) graph.Expr {
		value := slot.Value
		if slot.Columns != nil && s.encoding.hasCategories() {
			errs = append(errs, fmt.Errorf("mmd: %s cannot choose columns when some are categories", slot.Type))
		}
		if isLength(slot) && isLeftOut(slot, s.search) {
			median, err := s.columns(slot.Columns...).median(medianRows)
			value, errs = length(slot, median), append(errs, err)
		}
		return s.encoding.spread(value)
	})
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return k, kernel.Check(k, s.points(s.draw(medianRows)))
}

func atMedian(_ kernel.Slot, median float64) graph.Expr { return graph.Const(median) }

// lengthscaleOf is the value of the first lengthscale in k, or nil if it has none.
func lengthscaleOf(k kernel.Kernel) ([]float64, error) {
	for _, slot := range kernel.Slots(k) {
		if slot.Argument == kernel.Lengthscale {
			value, err := slot.Value.Value()
			return value.Data, err
		}
	}
	return nil, nil
}
