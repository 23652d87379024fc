package mmd_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

func ExampleModel_Compare() {
	ctx := context.Background()
	reference, err := table.Load("../../examples/data/orders_reference.csv", table.Options{})
	if err != nil {
		log.Fatal(err)
	}
	current, err := table.Load("../../examples/data/orders_weekly.csv", table.Options{})
	if err != nil {
		log.Fatal(err)
	}

	c, err := mmd.Model{Exclude: []string{"week"}}.Compare(ctx, reference, current)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Test.Reject, c.Differing())

	windows, err := mmd.Model{}.CompareWindows(ctx, reference, current, "week")
	if err != nil {
		log.Fatal(err)
	}
	for _, w := range windows {
		fmt.Println(w.Key, w.Test.Reject, w.Differing())
	}
	// Output:
	// true [country]
	// 5 false []
	// 6 false []
	// 7 true [country]
	// 8 true [country spend]
}

func ExampleModel_Test() {
	ctx, noise := context.Background(), mmd.Noise{Rows: 200}
	x := graph.Columns(noise.Normal(), noise.Normal())
	y := graph.Columns(noise.Normal(), noise.Normal().Times(2))

	test, err := mmd.Model{}.Test(ctx, x, y)
	if err != nil {
		log.Fatal(err)
	}
	columns, err := mmd.Model{}.Columns(ctx, x, y)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(test.PValue, columns[0].Differs, columns[1].Differs)
	// Output: 0.001 false true
}

func ExampleModel_Fit() {
	ctx, noise := context.Background(), mmd.Noise{Rows: 300}
	observed := noise.Normal().Times(5).Plus(40)

	centre, spread := graph.NewParam("centre", 0), graph.NewParam("spread", 1, graph.Positive)
	simulated := centre.Add(spread.Mul(noise.Normal()))
	match, err := mmd.Model{}.Fit(ctx, observed, simulated, optim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %.1f ± %.1f\n", match.Fit.Status, match.Fit.Scalar(centre), match.Fit.Scalar(spread))
	// Output: converged: 40.0 ± 5.0
}
