package regress_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

func Example() {
	ctx := context.Background()
	data, err := table.Load("../../examples/data/enzyme.csv", table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	model := regress.Model{Y: "speed", Predict: "vmax*dose/(km + dose)", Params: regress.Unknowns("vmax", "km")}
	regression, err := model.Fit(ctx, data, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(regression.Fit.Status, regression.Estimates())
	// Output: converged [vmax = 196.7 ± 3.9 [186.7, 207.4] km = 0.1146 ± 0.0083 [0.09887, 0.1325]]
}

func ExampleModel_FitGroups() {
	ctx := context.Background()
	data, err := table.Load("../../examples/data/enzyme.csv", table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	model := regress.Model{Y: "speed", Predict: "vmax*dose/(km + dose)", Params: regress.Unknowns("vmax", "km")}
	groups, err := model.FitGroups(ctx, data, optim.Options{}, "batch")
	if err != nil {
		log.Fatal(err)
	}
	for _, g := range groups {
		if g.Err != nil {
			log.Fatal(g.Err)
		}
		fmt.Println(g.Key, g.Regression.Estimates()[0])
	}
	// Output:
	// [control] vmax = 198.3 ± 2.7 [192.4, 204.3]
	// [cooled] vmax = 178.6 ± 4.3 [169.5, 188.2]
	// [warmed] vmax = 213.4 ± 3.9 [205, 222.1]
}
