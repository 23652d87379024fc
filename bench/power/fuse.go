package main

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd"
)

// fuse is MMD-FUSE (Biggs, Schrab and Gretton 2023) on the raw columns: a soft maximum
// over 20 kernels of MMD², each divided by the norm of its kernel matrix. Tests with
// one seed share their relabellings.
func fuse(m mmd.Model, x, y graph.Expr) (float64, error) {
	z := graph.Concat(x, y)
	kernels, err := fuseKernels(x, y)
	if err != nil {
		return 0, err
	}
	smaller := float64(min(x.Shape().Rows(), y.Shape().Rows()))
	scores := make([][]float64, m.Permutations+1)
	for _, m.Kernel = range kernels {
		result, err := m.Test(context.Background(), x, y)
		if err != nil {
			return 0, err
		}
		norm, err := graph.Sqrt(graph.Sum(graph.Square(m.Kernel.Matrix(z, z))).Sub(z.RowCount())).Value()
		if err != nil {
			return 0, err
		}
		for i, value := range append([]float64{result.Statistic}, result.Null...) {
			scores[i] = append(scores[i], math.Pow(smaller*(smaller-1), 1.5)*value/norm.Scalar())
		}
	}
	reached := 0
	for _, score := range scores {
		if floats.LogSumExp(score) >= floats.LogSumExp(scores[0]) {
			reached++
		}
	}
	return float64(reached) / float64(len(scores)), nil
}

// fuseKernels spaces ten lengthscales evenly for each of a Laplace and an RBF kernel.
// The quantiles of distance come from up to 500 rows of each sample.
func fuseKernels(x, y graph.Expr) (kernels []kernel.Kernel, err error) {
	z := graph.Concat(x.Slice(0, min(500, x.Shape().Rows())), y.Slice(0, min(500, y.Shape().Rows())))
	for _, family := range []struct {
		distances graph.Expr
		at        func(lengthscale float64) kernel.Kernel
	}{
		{graph.AbsoluteDistances(z, z), func(l float64) kernel.Kernel {
			return kernel.Func(func(a, b graph.Expr) graph.Expr {
				return graph.Exp(graph.AbsoluteDistances(a, b).Times(-math.Sqrt2 / l))
			})
		}},
		{graph.Root(graph.SquaredDistances(z, z)), func(l float64) kernel.Kernel { return kernel.RBF{Lengthscale: graph.Const(l)} }},
	} {
		all, err := family.distances.Value()
		if err != nil {
			return nil, err
		}
		d := slices.DeleteFunc(all.Data, func(v float64) bool { return v == 0 })
		slices.Sort(d)
		low, high := stat.Quantile(0.05, stat.LinInterp, d, nil), stat.Quantile(0.95, stat.LinInterp, d, nil)
		for _, lengthscale := range floats.Span(make([]float64, 10), low/2, 2*high) {
			kernels = append(kernels, family.at(lengthscale))
		}
	}
	return kernels, nil
}
