package mmd

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd/internal/relabel"
)

// lengthscales spaces lengthscales geometrically, from half the 5% quantile of the
// distances to twice their 95% quantile, as MMDAgg and MMD-FUSE do.
func (d distances) lengthscales(count int) []float64 {
	return floats.LogSpan(make([]float64, count), d.quantile(0.05)/2, 2*d.quantile(0.95))
}

func rbf(lengthscale float64) kernel.Kernel {
	return kernel.RBF{Lengthscale: graph.Const(lengthscale)}
}

func laplace(lengthscale float64) kernel.Kernel {
	return kernel.Func(func(a, b graph.Expr) graph.Expr {
		return graph.Exp(graph.AbsoluteDistances(a, b).Times(-math.Sqrt2 / lengthscale))
	})
}

// aggregated ranks the relabellings by their smallest p-value under any of 20 kernels,
// and then by their highest z-score. It also returns the RBF kernel that did best.
func (t *trial) aggregated(ctx context.Context) ([]float64, kernel.Kernel, error) {
	const scales = 10
	points := t.points(t.draw(medianRows))
	straight, cityBlock := newDistances(points, euclidean), newDistances(points, simd.AbsoluteDistances)
	var kernels []kernel.Kernel
	for _, lengthscale := range straight.lengthscales(scales) {
		kernels = append(kernels, rbf(lengthscale))
	}
	for _, lengthscale := range cityBlock.lengthscales(scales) {
		kernels = append(kernels, laplace(lengthscale))
	}
	all, err := t.each(ctx, kernels)
	if err != nil {
		return nil, nil, err
	}
	values, highest := relabel.Across(all, relabel.PValues, math.Min), relabel.Across(all, relabel.ZScores, math.Max)
	count := float64(len(values))
	for i, p := range values {
		// No z-score exceeds √count, so this breaks ties and never bridges two p-values.
		values[i] = -math.Log10(p - highest[i]/math.Sqrt(count)/count/2)
	}
	observed := make([]float64, scales)
	for i := range observed {
		observed[i] = relabel.ZScores(all[i])[0]
	}
	return values, kernels[floats.MaxIdx(observed)], nil
}
