package formula_test

import (
	"fmt"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
)

func ExampleBuild() {
	scope := formula.Scope{Values: map[string]graph.Expr{"dose": graph.Vector([]float64{1, 3}), "vmax": graph.NewParam("vmax", 8)}}
	curve, _ := formula.Build("vmax * dose / (1 + dose)", scope)
	value, _ := curve.Value()
	fmt.Println(value.Data)
	_, err := formula.Build("vmx * dose", scope)
	fmt.Println(err)
	// Output:
	// [4 6]
	// 1:1: unknown name "vmx"; did you mean "vmax"?
}
