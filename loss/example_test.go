package loss_test

import (
	"fmt"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
)

func Example() {
	predicted, observed := graph.Vector([]float64{0, 0}), graph.Vector([]float64{1, 10})
	for _, total := range []graph.Expr{loss.Squared(predicted, observed), loss.Huber(predicted, observed, 2), loss.Quantile(predicted, observed, 0.9)} {
		value, _ := total.Value()
		fmt.Printf("%.1f\n", value.Scalar())
	}
	// Output:
	// 101.0
	// 18.5
	// 9.9
}

func ExampleSlopePenalty() {
	penalty, _ := loss.SlopePenalty(graph.Vector([]float64{0, 1, 3}), graph.Vector([]float64{5, 2, 3})).Value()
	fmt.Println(penalty.Scalar())
	// Output: 0.5
}
