package bench

import (
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

func init() { workload("lbfgs_rosenbrock", rosenbrock(100)) }

// rosenbrock leaves compiling untimed, as the peer's is.
func rosenbrock(size int) func(*testing.B) {
	return func(b *testing.B) {
		p := graph.NewArrayParam("p", graph.Vector(slices.Repeat([]float64{-1.2, 1}, size/2)))
		earlier, later := p.Slice(0, -1), p.Slice(1, graph.End)
		problem := optim.NewProblem(graph.Sum(graph.Square(later.Sub(graph.Square(earlier))).Times(100).Add(graph.Square(earlier.Plus(-1)))))
		solve := func() {
			fit, err := problem.Fit(b.Context(), optim.Options{Method: optim.LBFGS{}, GradientTolerance: 1e-6})
			if err != nil || fit.Status != optim.Converged {
				b.Fatal(fit, err)
			}
		}
		solve()
		for b.Loop() {
			solve()
		}
	}
}
