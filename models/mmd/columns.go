package mmd

import (
	"context"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/models/mmd/internal/relabel"
)

// Column is the test of one column on its own, and the size of its change.
type Column struct {
	Name string // Empty for a matrix.
	// Score is the evidence of a difference, in standard deviations of a normal. It grows with the
	// rows; for the size of the difference, see Effect.
	Score float64
	// PValue is adjusted for all the columns tested, and is never below that of the whole test.
	PValue  float64
	Differs bool // PValue is at most the level.
	Change
}

// Columns tests each column on its own. A column is said to differ only if [Model.Test] rejects
// too, and the chance that any is wrongly said to differ is at most the level. Samples can differ
// with no column differing, as in a correlation.
func (m Model) Columns(ctx context.Context, x, y graph.Expr) ([]Column, error) {
	s, err := m.samples(x, y)
	if err != nil {
		return nil, err
	}
	t := m.newTrial(s)
	test, err := m.testModel(ctx, t)
	if err != nil {
		return nil, err
	}
	columns := s.changes(nil)
	return columns, m.testColumns(ctx, t, test, columns)
}

// testColumns adjusts the p-values by Westfall and Young's maximum statistic.
func (m Model) testColumns(ctx context.Context, t *trial, whole *Test, columns []Column) error {
	evidence, err := t.columnEvidence(ctx)
	if err != nil {
		return err
	}
	highest := relabel.Across(evidence, slices.Clone, math.Max)
	for j := range columns {
		c, observed := &columns[j], evidence[j][0]
		c.Score, c.PValue = math.Sqrt(2*max(0, observed)), max(relabel.ShareReaching(highest, observed), whole.PValue, t.spells[j])
		if len(columns) == 1 { // Then any difference is in this column.
			c.PValue = whole.PValue
		}
		c.Differs = c.PValue <= m.level()
	}
	return nil
}

// columnEvidence pools the evidence of a few tests of each column, under every relabelling.
func (t *trial) columnEvidence(ctx context.Context) ([][]float64, error) {
	if t.byColumn != nil {
		return t.byColumn, nil
	}
	parts, err := t.relabellings.Evaluate(t.standard.Columns(), func(j int, l relabel.Labels) ([]relabel.Statistic, error) {
		defer t.work.Advance()
		u := t.units
		if u.samples = u.standardized().columns(j); u.encoding[0].Category {
			return u.categoryParts(j, l), ctx.Err()
		}
		return u.numberParts(ctx, j, l)
	})
	for _, column := range parts {
		t.byColumn = append(t.byColumn, relabel.Pool(t.relabellings.Weigh(column)))
	}
	return t.byColumn, err
}

// numberParts test a column's location by van der Waerden's normal scores, its scale by their squares
// (Klotz), its shape by a whitened RBF kernel, and how often it is missing or far out. The units have this column alone.
func (u units) numberParts(ctx context.Context, column int, l relabel.Labels) ([]relabel.Statistic, error) {
	// At the median distance a kernel on a line has about ten dimensions that matter, so a few
	// landmarks span it, and that median need not be precise.
	const medianRows, landmarks = 64, 24
	shape, err := u.whitened(ctx, u.median(medianRows), u.landmarks(landmarks))
	if err != nil {
		return nil, err
	}
	score := u.normalScores(func(row []float64) float64 { return row[column] })
	features := u.features(3, func(out, row []float64) {
		if out[0], out[1], out[2] = 0, 1, 1; !math.IsNaN(row[column]) {
			z := score(row[column])
			out[0], out[1], out[2] = z, z*z, 0
		}
	})
	sets := []simd.Matrix{shape}
	for i := range 1 + len(u.encoding) { // A column that lacks values has a second coordinate.
		sets = append(sets, featureRows(features, i, i+1))
	}
	if isFar, count := u.farOut(); count >= leastFarOut {
		sets = append(sets, u.features(1, func(out, row []float64) { out[0] = isFar(row) }))
	}
	return l.Parts(sets...), nil
}

// leastFarOut are the fewest gross outliers that could be significant by all being in one sample of two equal ones.
const leastFarOut = 6

// farOut marks and counts the gross outliers of the one column. Ranks hardly notice that a few values have become -999.
func (s samples) farOut() (mark func(row []float64) float64, count int) {
	const deviations = 8 // As for the fences.
	mark = func(row []float64) float64 {
		if math.Abs(s.encoding[0].Of(row)) > deviations {
			return 1
		}
		return 0
	}
	for row := range s.size() {
		count += int(mark(s.row(row)))
	}
	return mark, count
}

// normalScores takes a value to the normal quantile of its mid-rank among pooled rows.
func (s samples) normalScores(of func(row []float64) float64) func(float64) float64 {
	const rankedRows = 2000
	var sorted []float64
	for _, row := range s.draw(rankedRows) {
		if v := of(s.row(row)); !math.IsNaN(v) {
			sorted = append(sorted, v)
		}
	}
	slices.Sort(sorted)
	return func(v float64) float64 {
		below := sort.SearchFloat64s(sorted, v)
		upTo := below
		if below < len(sorted) && sorted[below] == v {
			upTo += sort.Search(len(sorted)-below, func(i int) bool { return sorted[below+i] > v })
		}
		return distuv.UnitNormal.Quantile(float64(below+upTo+1) / float64(2*len(sorted)+2))
	}
}
