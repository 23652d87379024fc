package mmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd/internal/encode"
	"github.com/gradfit/gradfit/optim"
)

// Match is a sample that was fitted to data.
type Match struct {
	Fit         *optim.Result // Its loss is the biased MMD².
	Sample      graph.Array   // At the fitted parameters, in the data's units.
	Lengthscale []float64     // The kernel's first, or nil.
	Witness     *Witness      // Positive where the data has rows that the sample lacks.
	Notes       []string      // What was approximated. Any warnings are in Fit.
}

// Estimates lists the fitted parameters, as in sd or mean[1]. MMD is no likelihood, so their errors and intervals are NaN.
func (m *Match) Estimates() (all optim.Estimates) {
	nan := math.NaN()
	for _, p := range m.Fit.Params {
		for i := range p.Start.Data {
			name := p.Name
			if len(p.Start.Shape) > 0 {
				name = fmt.Sprintf("%s[%d]", name, i)
			}
			all = append(all, optim.Estimate{Name: name, Value: m.Fit.X[len(all)], StdError: nan, Lower: nan, Upper: nan})
		}
	}
	return all
}

// Fit finds the parameters at which simulated, an expression with a point in each row,
// is closest to the rows of x. The kernel is held fixed. A nil Kernel means the energy
// kernel, whose gradient does not fade with distance, so the start may be far from the data.
// The columns are scaled by x's own spread, unless the kernel is given a length.
func (m Model) Fit(ctx context.Context, x, simulated graph.Expr, opts optim.Options) (*Match, error) {
	t, err := m.target(x, simulated)
	if err != nil {
		return nil, err
	}
	return t.match(ctx, simulated, opts)
}

// Objective is what Fit lowers, for use in a larger expression.
func (m Model) Objective(x, simulated graph.Expr) graph.Expr {
	t, err := m.target(x, simulated)
	if err != nil {
		return graph.Invalid(err)
	}
	return t.loss(simulated)
}

// Compress finds count points that stand for the rows of x, starting from seeded
// rows of it. The kernel is as for Fit.
func (m Model) Compress(ctx context.Context, x graph.Expr, count int, opts optim.Options) (*Match, error) {
	table, err := readTable("x", x)
	if err != nil {
		return nil, err
	}
	if count < 1 {
		return nil, fmt.Errorf("mmd: cannot compress to %d points", count)
	}
	s := samples{tables: [2]graph.Array{table}, encoding: encode.New(nil, table).Raw(), x: vec.Sequence(table.Shape.Rows()), seed: m.Seed}
	start := s.distinct(s.draw(s.size()), count)
	if len(start) < count {
		return nil, fmt.Errorf("mmd: cannot compress to %d points: x has %d distinct rows", count, len(start))
	}
	return m.CompressFrom(ctx, x, s.points(start).Expr(), opts)
}

// CompressFrom is Compress with the given rows as the start.
func (m Model) CompressFrom(ctx context.Context, x, start graph.Expr, opts optim.Options) (*Match, error) {
	t, err := m.target(x, start)
	if err != nil {
		return nil, err
	}
	opts.NoSearch = true // Rows of the data are as good a start as a search would find.
	points := graph.NewArrayParam("points", t.encoding.Apply(start), graph.Scale(t.spacing))
	return t.match(ctx, t.encoding.Invert(points), opts)
}

// target is the data that a sample is fitted to. It alone sets the scaling and the
// kernel, so the answer does not depend on the start.
type target struct {
	samples
	rows    graph.Expr // Encoded.
	kernel  kernel.Kernel
	spacing float64 // The median distance between rows.
	notes   []string
}

func (m Model) target(x, start graph.Expr) (t target, err error) {
	if len(m.Categories) > 0 || m.Aggregated {
		return t, errors.New("mmd: a fit needs numeric columns and one kernel")
	}
	tables, err := m.readTables(x, start, "the starting sample")
	if err != nil {
		return t, err
	}
	t.samples = m.newSamples(tables, encode.New(nil, tables[0]))
	if !m.standardizes(m.kernelOr(kernel.Energy{}), true) {
		t.encoding = t.encoding.Raw()
	}
	t.y = nil
	if limit := cmp.Or(m.ExactRows, 20_000); len(t.x) > limit {
		t.notes = []string{fmt.Sprintf("the fit uses a seeded subsample of %d of the %d rows", limit, len(t.x))}
		t.samples = t.shuffled().head(limit)
	}
	t.rows = t.points(t.x).Expr()
	t.spacing = t.median(medianRows)
	k, err := t.complete(m.kernelOr(kernel.Energy{}), atMedian)
	if err != nil {
		return t, err
	}
	// A kernel left free would lower the loss by making all rows look alike.
	var starts []graph.Assignment
	point := t.points(t.x[:1]).Expr()
	for _, p := range graph.Params(k.Matrix(point, point)) {
		starts = append(starts, p.To(p.Start.Expr()))
	}
	t.kernel = covariance.At(k, starts...)
	return t, nil
}

func (t target) loss(sample graph.Expr) graph.Expr {
	return loss.BiasedMMD(t.kernel, t.rows, t.encoding.Apply(sample))
}

func (t target) match(ctx context.Context, sample graph.Expr, opts optim.Options) (*Match, error) {
	if opts.Rows == nil { // A loss over pairs of rows must say which a batch is drawn from.
		opts.Rows = []graph.Expr{t.rows}
	}
	fit, err := optim.Fit(ctx, t.loss(sample), opts)
	if err != nil {
		return nil, err
	}
	match := &Match{Fit: fit, Notes: t.notes}
	if match.Sample, err = fit.Value(sample.AsColumn()); err != nil {
		return nil, err
	}
	first := t.tables[0].Shape.Rows()
	t.tables[1], t.y = match.Sample, vec.Sequence(first + match.Sample.Shape.Rows())[first:]
	if match.Witness, err = (Model{ExactRows: t.size()}).witness(context.WithoutCancel(ctx), t.samples, t.kernel); err != nil {
		return nil, err
	}
	match.Lengthscale, err = lengthscaleOf(t.kernel)
	return match, err
}
