// Fitfile fits a formula to a file, with no starting values. Run it from the root of the repository.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

func main() {
	data, err := table.Load("examples/data/ringdown.csv", table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	model := regress.Model{
		Y:       "volts",
		Predict: "offset + height * exp(-seconds/decay) * cos(2*pi*pitch*seconds + phase)",
		Params:  regress.Unknowns("offset", "height", "decay", "pitch", "phase"),
	}
	regression, err := model.Fit(context.Background(), data, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	decay, err := regression.Estimates().Named("decay")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(regression.Fit.Status, decay)
}
