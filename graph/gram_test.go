package graph_test

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
)

func TestGramOfColumnsIsThatOfTheStoredMatrix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, rows := range []int{1, 7, 40_000} {
		for _, widths := range [][]int{{1}, {1, 1, 1}, {1, 2}} {
			parts := []graph.Expr{graph.Const(2)}
			for _, width := range widths {
				part := graph.Array{Shape: graph.Shape{rows, width}, Data: make([]float64, rows*width)}
				for i := range part.Data {
					part.Data[i] = random.NormFloat64()
				}
				parts = append(parts, graph.Sin(part.Expr()))
			}
			joined := graph.Columns(parts...)
			stored, err := joined.Value()
			if err != nil {
				t.Fatal(err)
			}
			gram := func(a graph.Expr) graph.Expr { return a.T().MatMul(a).Plus(1) }
			values, err := graph.EvalAll([]graph.Expr{gram(joined), gram(stored.Expr())})
			if err != nil || !floats.EqualApprox(values[0].Data, values[1].Data, 1e-11) {
				t.Errorf("%d rows in parts of %v columns: %v, %v", rows, widths, values, err)
			}
		}
	}
}
