package kernel_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/models/kernel"
)

var scope = kernel.Scope{Columns: []string{"t", "site"}, Values: map[string]graph.Expr{"l": graph.NewParam("l", 3)}}

func TestParseBuildsWhatGoDoes(t *testing.T) {
	c, x := graph.Const, graph.Rows([][]float64{{0, 1}, {0.3, 1}, {2, 5}})
	for text, want := range map[string]kernel.Kernel{
		"matern52":                          kernel.Matern52{},
		"rbf(lengthscale=2*l, columns=t)":   kernel.RBF{Lengthscale: c(6), Columns: []int{0}},
		"0.5^2 * rq(alpha=2) + l":           kernel.Sum(kernel.RQ{Variance: c(0.25), Alpha: c(2)}, kernel.Constant{Variance: c(3)}),
		"group(site) * linear(columns=[0])": kernel.Product(kernel.Group{Columns: []int{1}}, kernel.Linear{Columns: []int{0}}),
	} {
		got, err := kernel.Parse(text, scope)
		if err != nil {
			t.Fatal(text, err)
		}
		values, err := graph.EvalAll([]graph.Expr{got.Matrix(x, x), want.Matrix(x, x)})
		if err != nil || !slices.Equal(values[0].Data, values[1].Data) {
			t.Errorf("%s: got and want are %v, with error %v", text, values, err)
		}
	}
}

func TestParsePlacesEveryFault(t *testing.T) {
	const text = "rbff() + rbf(2) + rq(columns=sit, alpha=m) + group() + (rbf() - rbf())"
	_, err := kernel.Parse(text, scope)
	wants := [][2]string{{"rbff", `mean "rbf"`}, {"2)", "lengthscale=2"}, {"sit", `mean "site"`}, {"m)", "unknown name"}, {"group", "levels"}, {"rbf() -", "added and multiplied"}}
	faults := formula.Errors(err)
	if len(faults) != len(wants) {
		t.Fatalf("got %v", err)
	}
	for i, want := range wants {
		if at := strings.TrimPrefix(text[faults[i].Offset:], "("); !strings.HasPrefix(at, want[0]) || !strings.Contains(faults[i].Error(), want[1]) {
			t.Errorf("got %v at %q, want %q", faults[i], at, want)
		}
	}
}
