package kalman

import (
	"runtime"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph"
)

func TestSegmentsGiveTheBitsOfOnePass(t *testing.T) {
	const rows = 3*leastSegment*chunk + 17
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	// The second process never forgets, so every later segment has to be filtered again.
	for _, rate := range []float64{0.3, 0} {
		speed, variance := graph.NewParam("rate", rate), graph.NewParam("variance", 2)
		decay := graph.Exp(graph.Abs(normal(1, rows)).Mul(speed).Neg())
		process := Process{Transition: [][]graph.Expr{{decay}}, Covariance: []graph.Expr{variance}}
		gram, logDet := Filter([]Process{process}, graph.Const(0.5), normal(2, rows, 2))
		outputs := append(graph.Gradient(graph.Sum(gram).Add(logDet), speed, variance), gram.Flatten(), logDet)
		onCores := func(cores int) []float64 {
			runtime.GOMAXPROCS(cores)
			value, err := graph.Eval(graph.Concat(outputs...))
			if err != nil {
				t.Fatal(err)
			}
			return value.Data
		}
		if got, want := onCores(3), onCores(1); !slices.Equal(got, want) {
			t.Errorf("at a rate of %g, three segments give %v and one gives %v", rate, got, want)
		}
	}
}
