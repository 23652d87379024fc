package mmd

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/models/kernel"
)

// A basis spans a kernel's functions at a few landmark rows (the Nyström method). It
// is built on the differences k(·, zᵢ) - k(·, z₀), which have a norm under the energy
// kernel too, and which are all that a difference of two samples is made of.
type basis struct {
	landmarks graph.Array // z₀ is the last row.
	factor    simd.Matrix // The Cholesky factor of the differences' inner products.
}

// landmarks picks up to count distinct pooled rows at random.
func (s samples) landmarks(count int) []int {
	// In a table of mostly tied rows, the rare ones take many draws to find.
	const drawsPerLandmark = 16
	return s.distinct(s.draw(count*drawsPerLandmark), count)
}

// newBasis keeps those of the candidate rows that the others do not already span.
func (s samples) newBasis(k kernel.Kernel, candidates []int) (basis, error) {
	const negligible = 1e-6 // As a share of the largest squared norm.
	z := s.points(candidates).Expr()
	gram, err := k.Matrix(z, z).Value()
	if err != nil {
		return basis{}, err
	}
	n := len(candidates) - 1
	inner, origin, largest := newMatrix(n, n), gram.Row(n), 0.0
	for i := range n {
		for j := range n {
			inner.Row(i)[j] = gram.Row(i)[j] - origin[i] - origin[j] + origin[n]
		}
		largest = max(largest, inner.Row(i)[i])
	}
	if !isFinite(largest) {
		return basis{}, errNotFinite
	}
	pivots := make([]int, n)
	upper := blas64.Symmetric{N: n, Stride: max(1, n), Data: inner.Data, Uplo: blas.Upper}
	_, rank, _ := lapack64.Pstrf(upper, pivots, negligible*largest, make([]float64, 2*n))
	kept := make([]int, rank)
	for i := range kept {
		kept[i] = candidates[pivots[i]]
	}
	b := basis{landmarks: s.points(append(kept, candidates[n])), factor: newMatrix(rank, rank)}
	linalg.Transpose(b.factor, inner.Slice(0, rank, 0, rank))
	return b, nil
}

// maxUnits is the most units that a test on landmarks relabels.
const maxUnits = 4096

// units are what a test on landmarks relabels: single rows or, in a large table,
// random groups of one sample's rows. Groups of one size are as exchangeable as rows,
// so the level holds, and the cost of relabelling stops growing with the table.
type units struct {
	samples
	group int // Rows in each unit.
	m, n  int // Units in each sample.
}

// grouped takes samples that are balanced, and so shuffled.
func (s samples) grouped(large bool) units {
	group := 1
	if large {
		group = (s.size() + maxUnits - 1) / maxUnits
	}
	return units{samples: s, group: group, m: len(s.x) / group, n: len(s.y) / group}
}

func (u units) member(unit, i int) int {
	if unit < u.m {
		return u.x[unit*u.group+i]
	}
	return u.y[(unit-u.m)*u.group+i]
}

// embed gives the units' mean embeddings in orthonormal coordinates about their own
// mean, a column for each unit.
func (u units) embed(ctx context.Context, k kernel.Kernel, landmarks []int) (basis, simd.Matrix, error) {
	b, err := u.newBasis(k, landmarks)
	if err != nil {
		return b, simd.Matrix{}, err
	}
	rank, bands := b.factor.Rows, newBands(u.m+u.n)
	features := newMatrix(rank, bands.rows)
	err = u.eachTask(ctx, k, bands.count, func(t *tiler, band int) error {
		from, to := bands.span(band)
		rows, sums := make([]int, to-from), newMatrix(to-from, rank+1)
		for i := range u.group {
			for j := range rows {
				rows[j] = u.member(from+j, i)
			}
			tile, err := t.tile(u.samples, rows, b.landmarks)
			if err != nil {
				return err
			}
			simd.Add(sums.Data, sums.Data, tile.Data)
		}
		for j := range rows {
			row := sums.Row(j)
			simd.Sub(row[:rank], row[:rank], row[rank:])
		}
		simd.Div(sums.Data, sums.Data, []float64{float64(u.group)})
		linalg.Transpose(features.Slice(0, rank, from, to), sums.Slice(0, to-from, 0, rank))
		return nil
	})
	linalg.SolveLower(false, b.factor, features)
	for i := range rank {
		row := features.Row(i)
		simd.Sub(row, row, []float64{simd.Sum(row) / float64(len(row))})
	}
	return b, features, err
}

// linear gives the unbiased MMD² of every relabelling under the dot product of the
// units' features. Each feature must sum to zero.
func (u labels) linear(features simd.Matrix) statistics {
	// Each unit's kernel with itself, which the estimate leaves out.
	own := make([]float64, features.Cols)
	for i := range features.Rows {
		simd.MulAdd(own, features.Row(i), features.Row(i), own)
	}
	total, projections := simd.Sum(own), newMatrix(u.Rows, features.Rows)
	linalg.Gemm(false, true, 1, u.Matrix, features, 0, projections)
	out := statistics{values: make([]float64, u.Rows), scale: slices.Max(own)}
	for i := range out.values {
		// A label takes two values, so its square is linear in it.
		diagonal := (u.x+u.y)*simd.Dot(u.Row(i), own) - u.x*u.y*total
		out.values[i] = u.unbiased(simd.Dot(projections.Row(i), projections.Row(i))-diagonal, -total)
	}
	return out
}

// onLandmarks gives the unbiased MMD² of every relabelling, within the span of some landmarks.
func (u units) onLandmarks(ctx context.Context, k kernel.Kernel, landmarks []int, l labels) ([]statistics, error) {
	_, features, err := u.embed(ctx, k, landmarks)
	if err != nil {
		return nil, err
	}
	return []statistics{l.linear(features)}, nil
}
