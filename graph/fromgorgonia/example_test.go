package fromgorgonia_test

import (
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/gradfit/gradfit/graph/fromgorgonia"
)

func ExampleImport_unsupported() {
	g := gorgonia.NewGraph()
	w := gorgonia.NewVector(g, tensor.Float64, gorgonia.WithShape(3), gorgonia.WithName("w"), gorgonia.WithInit(gorgonia.Ones()))
	cost := gorgonia.Must(gorgonia.Sum(gorgonia.Must(gorgonia.Sparsemax(w))))

	_, err := fromgorgonia.Import(cost, w)
	fmt.Println(err)
	// Output: fromgorgonia: the op Sparsemax{}() (*gorgonia.sparsemaxOp) cannot be imported
}
