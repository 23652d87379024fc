// Deepkernel learns a small network inside a kernel, so that a Gaussian process can follow a jump.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

func warped() kernel.Kernel {
	slopes := graph.NewArrayParam("slopes", graph.Rows([][]float64{{1, 2, 4}}), graph.Bounds(-100, 100))
	shifts := graph.NewArrayParam("shifts", graph.Vector([]float64{-0.5, 0.5, 0}), graph.Scale(1))
	warp := func(x graph.Expr) graph.Expr { return graph.Tanh(x.MatMul(slopes).Add(shifts)) }
	base := kernel.RBF{
		Variance:    graph.NewParam("variance", 1, graph.Positive),
		Lengthscale: graph.NewParam("lengthscale", 1, graph.Positive),
	}
	return kernel.Func(func(a, b graph.Expr) graph.Expr { return base.Matrix(warp(a), warp(b)) })
}

func main() {
	random := rand.New(rand.NewPCG(1, 0))
	x, y := make([]float64, 120), make([]float64, 120)
	for i := range x {
		x[i] = 2*random.Float64() - 1
		y[i] = math.Copysign(1, x[i]) + x[i] + 0.05*random.NormFloat64()
	}
	var errors []float64
	for _, k := range []kernel.Kernel{kernel.RBF{}, warped()} {
		post, err := gp.Model{Kernel: k}.Fit(context.Background(), graph.Vector(x), graph.Vector(y), optim.Options{MaxIterations: 300})
		if err != nil {
			log.Fatal(err)
		}
		loo, err := post.LeaveOneOut()
		if err != nil {
			log.Fatal(err)
		}
		errors = append(errors, loo.RMSE)
	}
	fmt.Printf("leave-one-out error: %.1f with RBF, %.2f with the network\n", errors[0], errors[1])
}
