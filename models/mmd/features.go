package mmd

import (
	"context"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
)

// Features are a matrix with a column for each unit, whose rows each sum to zero. The dot
// product of two columns is a kernel between those units.

// means has a row for each unit: the mean over its members of what describe writes.
func (u units) means(width int, describe func(out, row []float64)) simd.Matrix {
	means, out := newMatrix(len(u.members), width), make([]float64, width)
	for i, rows := range u.members {
		sum := means.Row(i)
		for _, row := range rows {
			describe(out, u.row(row))
			simd.Add(sum, sum, out)
		}
		simd.Div(sum, sum, []float64{float64(len(rows))})
	}
	return means
}

// features makes features of the units' means.
func (u units) features(width int, describe func(out, row []float64)) simd.Matrix {
	features := newMatrix(width, len(u.members))
	linalg.Transpose(features, u.means(width, describe))
	centre(features)
	return features
}

// centre leaves exact zeros for a constant feature.
func centre(features simd.Matrix) {
	for i := range features.Rows {
		row := features.Row(i)
		simd.Sub(row, row, []float64{row[0]})
		simd.Sub(row, row, []float64{simd.Sum(row) / float64(len(row))})
	}
}

// whitened gives the features of an RBF kernel, with each direction divided by its spread, down to a floor. MMD then becomes the
// regularised kernel Fisher discriminant, which weighs the directions that vary little as much as the others.
func (u units) whitened(ctx context.Context, lengthscale float64, landmarks graph.Array) (simd.Matrix, error) {
	const ridge = 0.03      // As a share of a typical eigenvalue.
	const belowRidge = 1e-3 // What a basis leaves out at this tolerance, the ridge would silence.
	_, features, err := u.embed(ctx, rbf(lengthscale), landmarks, belowRidge)
	if err != nil {
		return features, err
	}
	scatter := newMatrix(features.Rows, features.Rows)
	linalg.Syrk(false, 1, features, 0, scatter)
	linalg.MirrorLower(scatter)
	typical := simd.Dot(scatter.Data, scatter.Data) / simd.Dot(features.Data, features.Data)
	for i := range scatter.Rows {
		scatter.Row(i)[i] += ridge * typical
	}
	if linalg.Cholesky(scatter) {
		linalg.SolveLower(false, scatter, features)
	}
	return features, nil
}

func featureRows(features simd.Matrix, from, to int) simd.Matrix {
	return features.Slice(from, to, 0, features.Cols)
}
