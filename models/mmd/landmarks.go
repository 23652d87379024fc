package mmd

import (
	"context"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd/internal/relabel"
)

// A basis spans a kernel's functions at a few landmark rows (the Nyström method). It
// is built on the differences k(·, zᵢ) - k(·, z₀), which have a norm under the energy
// kernel too, and which are all that a difference of two samples is made of.
type basis struct {
	landmarks graph.Array // z₀ is the last row.
	factor    simd.Matrix // The Cholesky factor of the differences' inner products.
}

// landmarks picks up to count distinct pooled rows at random.
func (s samples) landmarks(count int) graph.Array {
	// In a table of mostly tied rows, the rare ones take many draws to find.
	const drawsPerLandmark = 16
	return s.points(s.distinct(s.draw(count*drawsPerLandmark), count))
}

// fineBasis is a tolerance at which a basis loses nothing that matters to MMD² itself.
const fineBasis = 1e-6

// newBasis keeps those of the candidate points that the others do not already span, to a share of the largest squared norm.
func newBasis(k kernel.Kernel, candidates graph.Array, tolerance float64) (basis, error) {
	z := candidates.Expr()
	gram, err := k.Matrix(z, z).Value()
	if err != nil {
		return basis{}, err
	}
	n := candidates.Shape.Rows() - 1
	inner, origin := newMatrix(n, n), gram.Row(n)
	for i := range n {
		row := inner.Row(i)
		simd.Sub(row, gram.Row(i)[:n], origin[:n])
		simd.Add(row, row, []float64{origin[n] - origin[i]})
	}
	if !vec.Finite(simd.Sum(inner.Data)) {
		return basis{}, relabel.ErrNotFinite
	}
	upper, pivots := linalg.PivotedCholesky(inner, n, tolerance)
	factor := newMatrix(len(pivots), len(pivots))
	for k, p := range pivots {
		for j := range k + 1 {
			factor.Row(k)[j] = upper.Row(j)[p]
		}
	}
	points := graph.Array{Shape: graph.Shape{len(pivots) + 1, candidates.Shape.Cols()}}
	for _, i := range append(pivots, n) {
		points.Data = append(points.Data, candidates.Row(i)...)
	}
	return basis{landmarks: points, factor: factor}, nil
}

// embed gives the units' mean embeddings in orthonormal coordinates, as features.
func (u units) embed(ctx context.Context, k kernel.Kernel, landmarks graph.Array, tolerance float64) (basis, simd.Matrix, error) {
	b, err := newBasis(k, landmarks, tolerance)
	if err != nil {
		return b, simd.Matrix{}, err
	}
	rank := b.factor.Rows
	features := newMatrix(rank, len(u.members))
	err = u.eachTask(ctx, k, countBands(features.Cols), func(t *tiler, band int) error {
		from, to := bandSpan(band, features.Cols)
		members, sums := u.members[from:to], t.zeros(to-from, rank+1)
		unit, left := 0, len(members[0])
		for rows := range slices.Chunk(slices.Concat(members...), tileRows) {
			tile, err := t.tile(u.samples, rows, b.landmarks)
			if err != nil {
				return err
			}
			for i := range rows {
				if left == 0 {
					unit, left = unit+1, len(members[unit+1])
				}
				simd.Add(sums.Row(unit), sums.Row(unit), tile.Row(i))
				left--
			}
		}
		for i, rows := range members {
			sum := sums.Row(i)
			simd.Sub(sum[:rank], sum[:rank], sum[rank:])
			simd.Div(sum, sum, []float64{float64(len(rows))})
		}
		linalg.Transpose(features.Slice(0, rank, from, to), sums.Slice(0, to-from, 0, rank))
		return nil
	})
	linalg.SolveLower(false, b.factor, features)
	centre(features)
	return b, features, err
}
