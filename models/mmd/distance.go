package mmd

import (
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
)

// medianRows is the most pooled rows whose every distance goes into a median.
const medianRows = 2000

// distances are the non-zero distances between the pairs of some points, in any order.
type distances []float64

func euclidean(a, b graph.Expr) graph.Expr { return graph.Root(graph.SquaredDistances(a, b)) }

func newDistances(points graph.Array, metric func(a, b graph.Expr) graph.Expr) (distances, error) {
	z := points.Expr()
	all, err := metric(z, z).Value()
	if err != nil {
		return nil, err
	}
	d := all.Data[:0]
	for i := range points.Shape.Rows() {
		for _, distance := range all.Row(i)[:i] {
			if distance > 0 {
				d = append(d, distance)
			}
		}
	}
	return d, nil
}

// quantile is 1 when there are no distances.
func (d distances) quantile(p float64) float64 {
	if len(d) == 0 {
		return 1
	}
	return vec.Quantile(d, p)
}

// median is the median heuristic, over at most count pooled rows.
func (s samples) median(count int) (float64, error) {
	d, err := newDistances(s.points(s.draw(count)), euclidean)
	return d.quantile(0.5), err
}
