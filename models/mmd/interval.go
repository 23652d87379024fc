package mmd

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/confidence"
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
	return sub
}

// centre subtracts from each row's value the mean over its own sample.
func (sub subsample) centre(values []float64) {
	var sums, totals [2]float64
	side := func(i int) int { return int(math.Float64bits(sub.weights[i]) >> 63) }
	for i, v := range values {
		weight := sub.weights[i] * sub.stands[sub.cluster[i]]
		sums[side(i)], totals[side(i)] = sums[side(i)]+weight*v, totals[side(i)]+weight
	}
	for i := range values {
		values[i] -= sums[side(i)] / totals[side(i)]
	}
}

// byCluster centres the rows' values, and sums them with their weights within each cluster.
func (sub subsample) byCluster(values []float64) []float64 {
	sub.centre(values)
	sums := make([]float64, len(sub.stands))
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
	for c, sum := range sub.byCluster(witness) {
		e.first += 4 * bessel * sub.stands[c] * sum * sum
	}
	// The kernel matrix is centred on both sides, and summed within clusters.
	for i := range sub.rows {
		sub.centre(pairs.Row(i))
	}
	column, sums := make([]float64, len(sub.rows)), newMatrix(len(sub.stands), len(sub.stands))
	for j, c := range sub.cluster {
		for i := range column {
			column[i] = pairs.Data[i*len(column)+j]
		}
		floats.AddScaled(sums.Row(c), sub.weights[j], sub.byCluster(column))
		e.bias -= sub.stands[c] * sub.weights[j] * sub.weights[j] * column[j]
	}
	for c, stands := range sub.stands {
		e.bias += bessel * stands * sums.Row(c)[c]
		for other, sum := range sums.Row(c)[:c] {
			e.second += 4 * bessel * bessel * stands * sub.stands[other] * sum * sum
		}
	}
	if s.cluster == nil {
		e.bias = 0
	}
	return e, nil
}
