package kalman_test

import (
	"fmt"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/kalman"
)

// A process that keeps half of itself from row to row has the covariance 0.5^|i-j|.
func ExampleFilter() {
	process := kalman.Process{Transition: [][]graph.Expr{{graph.Const(0.5)}}, Covariance: []graph.Expr{graph.Const(1)}}
	y := graph.Vector([]float64{1, 2})
	gram, logDet := kalman.Filter([]kalman.Process{process}, graph.Const(0), y)
	values, _ := graph.EvalAll([]graph.Expr{gram, graph.Exp(logDet)})
	fmt.Printf("%.2f %.2f\n", values[0].Scalar(), values[1].Scalar())
	// Output: 4.00 0.75
}
