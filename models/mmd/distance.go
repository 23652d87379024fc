package mmd

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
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
	return quantile(d, p)
}

// quantile interpolates between neighbouring values. It reorders them.
func quantile(values []float64, p float64) float64 {
	whole, fraction := math.Modf(p * float64(len(values)-1))
	k := int(whole)
	quickselect(values, k)
	if fraction == 0 {
		return values[k]
	}
	return values[k] + fraction*(slices.Min(values[k+1:])-values[k])
}

// quickselect moves the kth smallest value to index k and the larger ones after it.
// This is Hoare's selection, which on two million distances is ten times faster than a sort.
func quickselect(d []float64, k int) {
	for low, high := 0, len(d)-1; low < high; {
		pivot, i, j := d[k], low, high
		for i <= j {
			for d[i] < pivot {
				i++
			}
			for d[j] > pivot {
				j--
			}
			if i <= j {
				d[i], d[j] = d[j], d[i]
				i, j = i+1, j-1
			}
		}
		if j < k {
			low = i
		}
		if k < i {
			high = j
		}
	}
}

// median is the median heuristic, over at most count pooled rows.
func (s samples) median(count int) (float64, error) {
	d, err := newDistances(s.points(s.draw(count)), euclidean)
	return d.quantile(0.5), err
}
