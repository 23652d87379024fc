package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

// BenchmarkSearch fits a peak on a baseline: from good starts without and with the search, and from no starts.
// A fresh fit compiles the loss, and a reused one does not, as for each of many groups.
func BenchmarkSearch(b *testing.B) {
	for _, rows := range []int{30, 300, 10_000, 1_000_000} {
		x, y, random := make([]float64, rows), make([]float64, rows), rand.New(rand.NewPCG(1, 2))
		for i := range x {
			x[i] = 6400 + 300*float64(i)/float64(rows)
			z := (x[i] - 6563) / 20
			y[i] = 120 + 830*math.Exp(-z*z) + 12*random.NormFloat64()
		}
		for _, way := range []string{"plain", "checked", "searched"} {
			param := func(name string, start float64) graph.Expr {
				if way == "searched" {
					return graph.Unknown(name)
				}
				return graph.NewParam(name, start)
			}
			z := graph.Vector(x).Sub(param("c", 6555)).Div(param("w", 25))
			squares := loss.Squared(param("h", 700).Mul(graph.Exp(graph.Square(z).Neg())).Add(param("b", 100)), graph.Vector(y))
			for _, reuse := range []string{"fresh", "reused"} {
				b.Run(fmt.Sprintf("%d/%s/%s", rows, reuse, way), func(b *testing.B) {
					problem := optim.NewProblem(squares)
					for b.Loop() {
						if reuse == "fresh" {
							problem = optim.NewProblem(squares)
						}
						fit, err := problem.Fit(b.Context(), optim.Options{NoSearch: way == "plain"})
						if err != nil || fit.Loss > 200*float64(rows) {
							b.Fatal(fit, err)
						}
					}
				})
			}
		}
	}
}
