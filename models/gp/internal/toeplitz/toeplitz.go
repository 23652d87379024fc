// Package toeplitz gives the Gaussian likelihood of a stationary series on an even grid, and its gradient, in time n².
package toeplitz

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/simd"
)

// Reduce gives columnsᵀ·C⁻¹·columns and log|C|, where C[i, j] is autocovariance[|i - j|]. They have first derivatives only.
func Reduce(autocovariance, columns graph.Expr) (gram, logDet graph.Expr) {
	n, m := columns.Shape().Rows(), columns.Shape().Cols()
	solve := &graph.Op{
		Name:   "toeplitz.Reduce",
		Shape:  func([]graph.Shape) (graph.Shape, error) { return graph.Shape{m*m + 1 + n + m*n}, nil },
		Kernel: func([]graph.Shape) graph.Kernel { return newLevinson(n, m).run },
		Gradient: func(_ []graph.Expr, out, g graph.Expr) []graph.Expr {
			traces, solved := out.Slice(m*m+1, m*m+1+n), out.Slice(m*m+1+n, graph.End).Reshape(m, n)
			byGram := g.Slice(0, m*m).Reshape(m, m)
			weighted := byGram.Add(byGram.T()).MatMul(solved)
			// Each lag but the first stands on two diagonals.
			twice := traces.Mul(g.At(m * m)).Times(2).Sub(crossCorrelation.Apply(weighted.T(), solved.T()))
			return []graph.Expr{graph.Concat(twice.Slice(0, 1).Times(0.5), twice.Slice(1, n)), weighted}
		},
	}
	out := solve.Apply(autocovariance, columns.T())
	return out.Slice(0, m*m).Reshape(m, m), out.At(m * m)
}

// crossCorrelation gives, for each lag k, the sum over i of row i of one matrix dotted with row i + k of another.
var crossCorrelation = &graph.Op{
	Name:  "toeplitz.Reduce's gradient",
	Shape: func(in []graph.Shape) (graph.Shape, error) { return graph.Shape{in[0].Rows()}, nil },
	Kernel: func([]graph.Shape) graph.Kernel {
		return func(out graph.Array, in []graph.Array) error {
			for lag := range out.Data {
				later := in[1].Data[lag*in[1].Shape.Cols():]
				out.Data[lag] = simd.Dot(in[0].Data[:len(later)], later)
			}
			return nil
		}
	},
}

// levinson holds the scratch memory of the Levinson-Durbin recursion.
type levinson struct {
	forward, backward []float64 // The filter that gives an innovation, and its reverse, which is aligned to the right.
	upper, lower      []float64 // The generators of Schur's algorithm.
	innovations       []float64 // Of each column, at one row.
}

func newLevinson(n, m int) *levinson {
	return &levinson{make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, m)}
}

// run takes the autocovariance and the transposed columns. It packs the Gram matrix, log|C|, the sum of each diagonal of C⁻¹,
// and the transpose of C⁻¹·columns. The reflection coefficients come from Schur's algorithm, which is as stable as Cholesky's.
func (l *levinson) run(out graph.Array, in []graph.Array) error {
	const negligible = 1e-30 // A reflection that would in time make the filter subnormal.
	n, m := len(l.forward), len(l.innovations)
	clear(out.Data)
	gram, logDet, traces, solved := out.Data[:m*m], &out.Data[m*m], out.Data[m*m+1:][:n], out.Data[m*m+1+n:]
	copy(l.upper, in[0].Data)
	copy(l.lower, in[0].Data)
	clear(l.forward)
	clear(l.backward)
	l.forward[0], l.backward[n-1] = 1, 1
	for k := range n {
		filter := l.backward[n-1-k:]
		if reflection := -l.lower[k] / l.upper[0]; k > 0 && math.Abs(reflection) > negligible {
			rotate(l.upper[:n-k], l.lower[k:], reflection)
			rotate(l.forward[:k+1], filter, reflection)
		}
		variance := l.upper[0]
		if !(variance > 0) {
			return graph.ErrNotPositiveDefinite
		}
		*logDet += math.Log(variance)
		clear(l.innovations)
		simd.MatVec(l.innovations, 1, simd.Matrix{Rows: m, Cols: k + 1, Stride: n, Data: in[1].Data}, filter)
		for c, innovation := range l.innovations {
			floats.AddScaled(gram[c*m:][:m], innovation/variance, l.innovations)
			floats.AddScaled(solved[c*n:][:k+1], innovation/variance, filter)
		}
	}
	// By the Gohberg-Semencul formula, diagonal k sums to Σ (n - k - 2j)·a[j]·a[j+k], over the last variance.
	a, ramped := l.forward, l.lower
	for j := range a {
		ramped[j] = float64(2*j) * a[j]
	}
	for k := range traces {
		traces[k] = (float64(n-k)*simd.Dot(a[:n-k], a[k:]) - simd.Dot(ramped[:n-k], a[k:])) / l.upper[0]
	}
	return nil
}

// rotate adds to each of a and b a multiple of the other.
func rotate(a, b []float64, multiple float64) {
	b = b[:len(a)]
	for i, v := range a {
		a[i], b[i] = v+multiple*b[i], b[i]+multiple*v
	}
}
