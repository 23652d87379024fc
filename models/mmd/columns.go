package mmd

import (
	"context"
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/simd"
)

// Column is the test of one column on its own.
type Column struct {
	Score   float64 // Its MMD², in standard deviations above the mean of the relabellings'.
	PValue  float64 // Adjusted for all the columns tested.
	Differs bool    // PValue is at most the level.
}

// Columns tests each column on its own, with an RBF kernel at its median distance,
// whatever the model's Kernel. The chance that any column is wrongly said to differ is
// at most the level. Samples can differ with no column differing, as in a correlation.
func (m Model) Columns(ctx context.Context, x, y graph.Expr) ([]Column, error) {
	m.Scaling = Standardized
	s, err := m.samples(x, y)
	if err != nil {
		return nil, err
	}
	t := m.newTrial(s)
	values, err := t.relabellings.evaluate(s.encoding.columns(), func(j int, u labels) ([]statistics, error) {
		features, err := t.column(ctx, j)
		if err != nil {
			return nil, err
		}
		return []statistics{u.linear(features)}, nil
	})
	if err != nil {
		return nil, err
	}
	highest := across(values, zScores, math.Max)
	columns := make([]Column, len(values))
	for j := range columns {
		score := zScores(values[j])[0]
		p := shareReaching(highest, score)
		if score == 0 { // The column is constant.
			p = 1
		}
		columns[j] = Column{Score: score, PValue: p, Differs: p <= m.level()}
	}
	return columns, nil
}

// column embeds the units by one column. At the median distance a kernel on a
// line has about ten dimensions that matter, so a few landmarks span it.
func (t trial) column(ctx context.Context, j int) (simd.Matrix, error) {
	t.samples = t.columns(j)
	median, err := t.median(columnRows)
	if err != nil {
		return simd.Matrix{}, err
	}
	_, features, err := t.embed(ctx, rbf(median), t.landmarks(columnLandmarks))
	return features, err
}

const (
	columnRows      = 200 // For a column's median distance, which need not be precise.
	columnLandmarks = maxCategories + 14
)
