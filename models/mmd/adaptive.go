package mmd

import (
	"context"

	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/models/kernel"
)

func (t trial) adaptive(ctx context.Context) ([]float64, kernel.Kernel, error) {
	return t.aggregated(ctx)
}

func whiten(features simd.Matrix, ridge float64) {
	covariance := newMatrix(features.Rows, features.Rows)
	linalg.Syrk(false, 1, features, 0, covariance)
	linalg.MirrorLower(covariance)
	typical := simd.Dot(covariance.Data, covariance.Data) / simd.Dot(features.Data, features.Data)
	for i := range covariance.Rows {
		covariance.Row(i)[i] += ridge * typical
	}
	if linalg.Cholesky(covariance) {
		linalg.SolveLower(false, covariance, features)
	}
}
