package solver

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/kdtree"
	"github.com/gradfit/gradfit/models/gp/internal/vecchia"
)

// Vecchia is the solver of Vecchia (1988): the density is a product of each row's, given its neighbours
// among the earlier rows.
type Vecchia struct {
	Neighbours int
	Scales     []float64 // Multiply the columns of x, for distances.
	blocks     vecchia.Blocks
	counts     []float64 // How many rows each block stands for; nil means 1.
}

// Likelihood implements [Solver].
func (z Vecchia) Likelihood(s System) Reduced {
	residuals, variances := vecchia.Innovations(s.Kernel.Matrix, s.X, z.blocks, s.Diagonal(), s.Columns)
	counts := graph.Const(1)
	if z.counts != nil {
		counts = graph.Vector(z.counts)
	}
	scaled := residuals.Mul(graph.Sqrt(counts.Div(variances)).AsColumn())
	return Reduced{Gram: scaled.T().MatMul(scaled), LogDet: graph.Dot(counts, graph.Log(variances))}
}

func (z Vecchia) scale(x graph.Array) graph.Array {
	scaled := array.Zeros(x.Shape.Rows(), x.Shape.Cols())
	for i := range x.Shape.Rows() {
		floats.MulTo(scaled.Row(i), x.Row(i), z.Scales)
	}
	return scaled
}

// MaxMinOrder puts coarse rows before fine ones, which Guinness (2018) shows to sharpen the approximation.
func (z Vecchia) MaxMinOrder(x graph.Array) []int {
	return kdtree.New(z.scale(x).Data, x.Shape.Cols()).MaxMinOrder()
}

// WithBlocks finds the neighbours of at most count rows. If that is not all, the likelihood is an unbiased
// estimate. The first rows say most about long distances, so they are all kept, and the rest are sampled.
func (z Vecchia) WithBlocks(x graph.Array, count int, random *rand.Rand) Vecchia {
	n := x.Shape.Rows()
	chosen := vec.Sequence(min(n, count))
	if z.counts = nil; n > count {
		first := count / 8
		stride := float64(n-first) / float64(count-first)
		z.counts = slices.Repeat([]float64{1}, count)
		for i := first; i < count; i++ {
			from, to := first+int(float64(i-first)*stride), min(first+int(float64(i-first+1)*stride), n)
			chosen[i], z.counts[i] = from+random.IntN(to-from), float64(to-from)
		}
	}
	z.blocks = vecchia.NewIndex(z.scale(x)).Earlier(chosen, z.Neighbours)
	return z
}
