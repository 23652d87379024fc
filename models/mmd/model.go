package mmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd/internal/encode"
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
	// Gross outliers are left out of both.
	Scaling Scaling
	// Categories lists the columns whose numbers are labels, with no order or distance.
	// In a comparison of tables it counts through the columns compared, and need not list text.
	Categories []int
	// Block is the number of neighbouring rows that are relabelled together. Zero means as many
	// as their serial dependence calls for, and 1 says that the rows are independent.
	Block int

	// These are for a comparison of tables.
	X       []string // The columns to compare. Nil means those that Choose picks.
	Exclude []string // Columns that Choose leaves out.
	// Presence lists those of X in which it matters only whether a row has a value, and not which.
	Presence []string
	Cluster  string // A column whose equal values mark rows that belong together, such as a user's.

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
	// AutoScaling standardises when the kernel takes all its lengths from the data. In Fit
	// and Compress it also does so for a kernel that has no lengths, such as the default.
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
	if err := confidence.Check("mmd", m.level()); err != nil {
		return err
	}
	switch {
	case min(m.Permutations, m.ExactRows, m.Hidden, m.Block) < 0:
		return errors.New("mmd: Permutations, ExactRows, Hidden and Block must not be negative")
	case m.Block > 0 && m.Cluster != "":
		return errors.New("mmd: Block and Cluster each say which rows belong together; give one of them")
	case m.Aggregated && m.Kernel != nil:
		return errors.New("mmd: the aggregated test has its own kernels; leave Kernel nil")
	case slices.ContainsFunc(m.Categories, func(j int) bool { return j < 0 || j >= columns }):
		return fmt.Errorf("mmd: Categories is %v, but the columns run from 0 to %d", m.Categories, columns-1)
	}
	return nil
}

// standardizes reports whether to standardise the columns for a kernel, given what to do for one with no lengths.
func (m Model) standardizes(k kernel.Kernel, withoutLengths bool) bool {
	if m.Scaling != AutoScaling {
		return m.Scaling == Standardized
	}
	slots := covariance.Slots(k)
	// A Brownian kernel measures from the data's own origin, and a caller's own may hold any length.
	inDataUnits := func(s covariance.Slot) bool { return isLength(s) && !isLeftOut(s, m.Search) || s.Type == "brownian" }
	return (slices.ContainsFunc(slots, isLength) || withoutLengths && len(slots) > 0) && !slices.ContainsFunc(slots, inDataUnits)
}

func isLeftOut(s covariance.Slot, search []graph.Expr) bool {
	return s.Value.IsZero() || slices.Contains(search, s.Value)
}

func isLength(s covariance.Slot) bool {
	return s.Argument == covariance.Lengthscale || s.Argument == covariance.Period
}

// samples reads and checks the two matrices of a comparison.
func (m Model) samples(x, y graph.Expr) (samples, error) {
	if m.X != nil || m.Exclude != nil || m.Cluster != "" {
		return samples{}, errors.New("mmd: X, Exclude and Cluster name columns, so they need tables; use Compare")
	}
	tables, err := m.readTables(x, y, "y")
	if err != nil {
		return samples{}, err
	}
	if err := checkRows([2]string{"x", "y"}, [2]int{tables[0].Shape.Rows(), tables[1].Shape.Rows()}); err != nil {
		return samples{}, err
	}
	s := m.encode(tables)
	s.dependence, err = s.inBlocks(m.Block)
	return s, err
}

func checkRows(names [2]string, rows [2]int) error {
	for i, name := range names {
		if rows[i] < 2 {
			return fmt.Errorf("mmd: %s has %s; the unbiased estimate needs two rows in each sample", name, [...]string{"no row", "one row"}[rows[i]])
		}
	}
	return nil
}

// encode scales the columns of a comparison.
func (m Model) encode(tables [2]graph.Array) samples {
	standard := encode.New(m.Categories, tables[:]...)
	s := m.newSamples(tables, standard)
	if s.standard = standard; !m.standardizes(m.kernelOr(kernel.RBF{}), false) {
		s.encoding = standard.Raw()
	}
	return s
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

func (m Model) newSamples(tables [2]graph.Array, e encode.Encoding) samples {
	first := tables[0].Shape.Rows()
	rows := vec.Sequence(first + tables[1].Shape.Rows())
	return samples{tables: tables, encoding: e, x: rows[:first], y: rows[first:], seed: m.Seed, search: m.Search, work: new(stage.Stage)}
}

// complete gives k the lengths that it leaves out. length turns a median distance into one.
func (s samples) complete(k kernel.Kernel, length func(slot covariance.Slot, median float64) graph.Expr) (kernel.Kernel, error) {
	for _, table := range s.tables {
		if err := covariance.Check(k, table); err != nil {
			return nil, err
		}
	}
	var errs []error
	k = covariance.Fill(k, func(slot covariance.Slot) graph.Expr {
		value := slot.Value
		if slot.Columns != nil && s.encoding.HasIndicators() {
			errs = append(errs, fmt.Errorf("mmd: %s cannot choose columns when some are categories or lack values", slot.Type))
		}
		if isLength(slot) && isLeftOut(slot, s.search) {
			value = length(slot, s.columns(slot.Columns...).median(medianRows))
		}
		return s.encoding.Spread(value)
	})
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return k, covariance.Check(k, s.points(s.draw(medianRows)))
}

// kernelFor is the model's kernel, or else RBF, with the median distance for each length left out.
func (m Model) kernelFor(s samples) (kernel.Kernel, error) {
	return s.complete(m.kernelOr(kernel.RBF{}), atMedian)
}

func atMedian(_ covariance.Slot, median float64) graph.Expr { return graph.Const(median) }

// lengthscaleOf is the value of the first lengthscale in k, or nil if it has none.
func lengthscaleOf(k kernel.Kernel) ([]float64, error) {
	for _, slot := range covariance.Slots(k) {
		if slot.Argument == covariance.Lengthscale {
			value, err := slot.Value.Value()
			return value.Data, err
		}
	}
	return nil, nil
}
