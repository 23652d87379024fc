package mmd

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/models/kernel"
)

// These were chosen on trials 10,000 to 10,299 of bench/power, which its table does not use.
const (
	adaptiveRidge = 0.03
	columnsShare  = 0.1 // Of the weight, for the columns on their own.
)

// scaleShares weighs the scales, from the finest. The widest are much alike, so each counts for less.
var scaleShares = [...]float64{0.15, 0.2, 0.15, 0.1, 0.1, 0.1, 0.1, 0.1}

// adaptive averages the evidence of RBF kernels at several scales, each plain and whitened, and of
// each column alone, whitened. It also returns the kernel that did best.
func (t trial) adaptive(ctx context.Context) ([]float64, kernel.Kernel, error) {
	const scaleRows = 1000
	d, err := newDistances(t.points(t.draw(scaleRows)), euclidean)
	if err != nil {
		return nil, nil, err
	}
	scales := floats.LogSpan(make([]float64, len(scaleShares)), 0.6*d.quantile(0.01), 1.5*d.quantile(0.95))
	landmarks, columns := t.landmarks(kernelLandmarks), t.encoding.columns()
	skews := make([]float64, 2*len(scales)+columns)
	all, err := t.relabellings.evaluate(len(scales)+columns, func(part int, u labels) ([]statistics, error) {
		if part >= len(scales) {
			features, err := t.column(ctx, part-len(scales))
			if err != nil {
				return nil, err
			}
			whiten(features, covarianceOf(features))
			skews[len(scales)+part] = skewness(covarianceOf(features), features)
			return []statistics{u.linear(features)}, nil
		}
		_, features, err := t.embed(ctx, rbf(scales[part]), landmarks)
		if err != nil {
			return nil, err
		}
		plain, covariance := u.linear(features), covarianceOf(features)
		skews[2*part] = skewness(covariance, features)
		whiten(features, covariance)
		skews[2*part+1] = skewness(covarianceOf(features), features)
		return []statistics{plain, u.linear(features)}, nil
	})
	if err != nil {
		return nil, nil, err
	}
	kernels, parts := all[:2*len(scales)], make([][]float64, len(all))
	for i, values := range all {
		weight := columnsShare / float64(columns)
		if i < len(kernels) {
			weight = (1 - columnsShare) * scaleShares[i/2] / 2
		}
		parts[i] = evidence(values, skews[i])
		floats.AddConst(math.Log(weight), parts[i])
	}
	logAdd := func(a, b float64) float64 { return floats.LogSumExp([]float64{a, b}) }
	return across(parts, slices.Clone, logAdd), rbf(scales[strongest(kernels)/2]), nil
}

func covarianceOf(features simd.Matrix) simd.Matrix {
	covariance := newMatrix(features.Rows, features.Rows)
	linalg.Syrk(false, 1, features, 0, covariance)
	linalg.MirrorLower(covariance)
	return covariance
}

// whiten divides each direction of the features by its spread, down to a floor.
// Plain MMD hears little but the few directions that vary most, so it misses a difference in the others.
func whiten(features, covariance simd.Matrix) {
	typical := simd.Dot(covariance.Data, covariance.Data) / simd.Dot(features.Data, features.Data)
	for i := range covariance.Rows {
		covariance.Row(i)[i] += adaptiveRidge * typical
	}
	if linalg.Cholesky(covariance) {
		linalg.SolveLower(false, covariance, features)
	}
}

// skewness is roughly that of the statistic over the relabellings: a sum of χ² terms, weighted by
// the eigenvalues of the kernel matrix less its diagonal.
func skewness(covariance, features simd.Matrix) float64 {
	const least = 0.02
	trace, squares := simd.Dot(features.Data, features.Data), simd.Dot(covariance.Data, covariance.Data)
	cubes, own := simd.Dot(covarianceOf(covariance).Data, covariance.Data), trace/float64(features.Cols)
	skew := math.Sqrt(8) * (cubes - 3*own*squares + 2*own*own*trace) / math.Pow(squares-own*trace, 1.5)
	if !(skew > least) {
		return least
	}
	return min(skew, math.Sqrt(8))
}

// evidence is about minus the logarithm of each value's p-value, but unlike a rank it has no ceiling.
// It takes the values for a shifted χ², and that to a normal by Wilson and Hilferty's cube root.
func evidence(values []float64, skew float64) []float64 {
	scores := zScores(values)
	for i, z := range scores {
		normal := max((math.Cbrt(1+z*skew/2)-1)*6/skew+skew/6, 0)
		scores[i] = normal * normal / 2
	}
	return scores
}
