package kernel_test

import (
	"fmt"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
)

func Example() {
	k := kernel.Product(kernel.RBF{Lengthscale: graph.Const(10)}, kernel.Periodic{Period: graph.Const(1)})
	matrix, _ := k.Matrix(graph.Vector([]float64{0}), graph.Vector([]float64{0, 0.5, 1, 10})).Value()
	fmt.Printf("%.3f\n", matrix.Data)
	// Output: [1.000 0.135 0.995 0.607]
}
