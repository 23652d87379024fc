package mmd

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/models/kernel"
)

// samplingError describes the unbiased estimate by Hoeffding's decomposition, over independent clusters of rows.
type samplingError struct {
	first    float64 // The variance of the first-order term, which grows with MMD². This estimate of it also holds twice the next.
	second   float64 // The variance of the second-order term, which is all there is when the samples are alike.
	bias     float64 // From the pairs of rows that share a cluster.
	clusters int     // In the sample that has fewer.
}

// interval treats the estimate as a scaled non-central χ², whose variance at a true MMD² of θ is second + slope·θ,
// and whose square root is close to normal. So it holds near zero too, where the
// usual interval of a U-statistic does not. The estimate is a mean over some blocks of rows.
func (e samplingError) interval(estimate float64, blocks int, level float64) (lower, upper float64) {
	estimate -= e.bias
	t := confidence.Student(1-level, float64(max(1, e.clusters-1)))
	// This slope is exact for a kernel of one dimension, and errs high for others.
	slope := max(e.first, 2*e.second) / (max(estimate, 0) + math.Sqrt(e.second/2))
	if !(slope > 0) { // No row differs from another of its sample.
		slope = 0
	}
	atZero := e.second * float64(blocks)
	middle, width := estimate+slope*(t*t+1)/4, t*math.Sqrt(max(0, atZero+slope*estimate+slope*slope/8))
	if upper = max(0, middle+width); estimate <= t*math.Sqrt(atZero) {
		return 0, upper
	}
	return max(0, min(estimate, middle-width)), upper
}

// A subsample is whole clusters, each thinned to a few rows.
type subsample struct {
	rows     []int
	weights  []float64 // Of each row in the difference of the two mean embeddings, for all the rows that it stands for.
	cluster  []int     // Of each row.
	stands   []float64 // The number of clusters that each stands for.
	clusters int       // In the whole of the sample that has fewer.
	// For each sample, 1 on its rows and 0 on the others; and each row's share in its mean.
	members, shares [2][]float64
}

func (s samples) subsample() (sub subsample) {
	const rowsOfKind, rowsOfCluster, leastTaken = 400, 16, 40
	var kinds [3][][]int
	if s.cluster != nil {
		kinds = s.clusters()
	} else {
		shuffled := s.shuffled()
		kinds[0], kinds[1] = slices.Collect(slices.Chunk(shuffled.x, 1)), slices.Collect(slices.Chunk(shuffled.y, 1))
	}
	sub.clusters = min(len(kinds[0]), len(kinds[1])) + len(kinds[2])
	for _, kind := range kinds {
		taken, end := 0, len(sub.rows)+rowsOfKind
		for ; taken < len(kind) && (len(sub.rows) < end || taken < leastTaken); taken++ {
			var sides [2][]int
			for _, row := range kind[taken] {
				sides[s.side(row)] = append(sides[s.side(row)], row)
			}
			for _, rows := range sides {
				kept := min(len(rows), rowsOfCluster)
				for i := range kept {
					sub.rows, sub.cluster = append(sub.rows, rows[i*len(rows)/kept]), append(sub.cluster, len(sub.stands)+taken)
					sub.weights = append(sub.weights, s.weight(rows[0])*float64(len(rows))/float64(kept))
				}
			}
		}
		sub.stands = append(sub.stands, slices.Repeat([]float64{float64(len(kind)) / float64(taken)}, taken)...)
	}
	for side := range sub.members {
		members, shares := make([]float64, len(sub.rows)), make([]float64, len(sub.rows))
		for i, row := range sub.rows {
			if s.side(row) == side {
				members[i], shares[i] = 1, sub.weights[i]*sub.stands[sub.cluster[i]]
			}
		}
		sub.members[side], sub.shares[side] = members, floats.ScaleTo(shares, 1/floats.Sum(shares), shares)
	}
	return sub
}

// centre subtracts from each row's value the mean over its own sample.
func (sub subsample) centre(values []float64) {
	for side, members := range sub.members {
		floats.AddScaled(values, -simd.Dot(sub.shares[side], values), members)
	}
}

// byCluster sums some rows' values with their weights within each cluster, into sums.
func (sub subsample) byCluster(sums, values []float64) []float64 {
	clear(sums)
	for i, v := range values {
		sums[sub.cluster[i]] += sub.weights[i] * v
	}
	return sums
}

func (s samples) samplingError(k kernel.Kernel) (e samplingError, err error) {
	const witnessRows = 100_000 // Of each sample.
	sub := s.subsample()
	z := s.points(sub.rows).Expr()
	pairs, err := k.Matrix(z, z).Value()
	if err != nil {
		return e, err
	}
	witness, err := s.shuffled().head(witnessRows).fullWitness(k).at(s, sub.rows)
	if err != nil {
		return e, err
	}
	e.clusters = sub.clusters
	// Centring takes a degree of freedom from each sample.
	bessel := float64(e.clusters) / float64(max(1, e.clusters-1))
	sub.centre(witness)
	sums := make([]float64, len(sub.stands))
	for c, sum := range sub.byCluster(sums, witness) {
		e.first += 4 * bessel * sub.stands[c] * sum * sum
	}
	// The kernel matrix is centred on both sides, and summed within clusters, whose rows stand together.
	means, within := newMatrix(2, len(sub.rows)), make([]float64, len(sub.rows))
	for side, shares := range sub.shares {
		simd.VecMat(means.Row(side), 1, shares, asMatrix(pairs))
	}
	for i, c := range sub.cluster {
		row, stands := pairs.Row(i), sub.stands[c]
		simd.Sub(row, row, means.Row(s.side(sub.rows[i])))
		sub.centre(row)
		e.bias -= stands * sub.weights[i] * sub.weights[i] * row[i]
		if floats.AddScaled(within, sub.weights[i], row); i+1 < len(sub.rows) && sub.cluster[i+1] == c {
			continue
		}
		e.bias += bessel * stands * sub.byCluster(sums, within[:i+1])[c]
		simd.Mul(sums, sums, sums)
		e.second += 4 * bessel * bessel * stands * simd.Dot(sub.stands[:c], sums[:c])
		clear(within)
	}
	if s.cluster == nil {
		e.bias = 0
	}
	return e, nil
}
