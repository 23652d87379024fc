package covariance_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
)

var (
	left  = [][]float64{{0.5, 1}, {2, 0.25}, {0.5, 1}}
	right = [][]float64{{0.5, 1}, {1.5, 3}}
)

type example struct {
	kernel covariance.Kernel
	want   func(a, b []float64) float64
}

func examples() map[string]example {
	v := graph.NewParam("v", 3)
	l := graph.NewArrayParam("l", graph.Vector([]float64{0.7, 2}))
	radial := func(f func(r float64) float64) func(a, b []float64) float64 {
		return func(a, b []float64) float64 { return 3 * f(math.Hypot((a[0]-b[0])/0.7, (a[1]-b[1])/2)) }
	}
	s3, s5 := math.Sqrt(3), math.Sqrt(5)
	return map[string]example{
		"rbf":      {covariance.RBF{Variance: v, Lengthscale: l}, radial(func(r float64) float64 { return math.Exp(-r * r / 2) })},
		"matern12": {covariance.Matern12{Variance: v, Lengthscale: l}, radial(func(r float64) float64 { return math.Exp(-r) })},
		"matern32": {covariance.Matern32{Variance: v, Lengthscale: l}, radial(func(r float64) float64 { return (1 + s3*r) * math.Exp(-s3*r) })},
		"matern52": {covariance.Matern52{Variance: v, Lengthscale: l}, radial(func(r float64) float64 { return (1 + s5*r + 5*r*r/3) * math.Exp(-s5*r) })},
		"rq": {covariance.RQ{Variance: v, Lengthscale: l, Alpha: graph.NewParam("alpha", 0.8)},
			radial(func(r float64) float64 { return math.Pow(1+r*r/1.6, -0.8) })},
		"sinc": {covariance.Sinc{Variance: v, Lengthscale: l}, radial(func(r float64) float64 { return math.Sin(r+1e-300) / (r + 1e-300) })},
		"periodic": {covariance.Periodic{Variance: v, Lengthscale: l, Period: graph.NewParam("p", 1.3)}, func(a, b []float64) float64 {
			r := math.Hypot(math.Sin(math.Pi*(a[0]-b[0])/1.3)/0.7, math.Sin(math.Pi*(a[1]-b[1])/1.3)/2)
			return 3 * math.Exp(-2*r*r)
		}},
		"linear":   {covariance.Linear{Variance: v}, func(a, b []float64) float64 { return 3 * floats.Dot(a, b) }},
		"linear2":  {covariance.Linear2{Variance: v}, func(a, b []float64) float64 { return 3 * math.Pow(floats.Dot(a, b), 2) }},
		"brownian": {covariance.Brownian{Variance: v, Columns: []int{1}}, func(a, b []float64) float64 { return 3 * min(a[1], b[1]) }},
		"energy":   {covariance.Energy{Variance: v}, func(a, b []float64) float64 { return -3 * floats.Distance(a, b, 2) }},
		"group":    {covariance.Group{Variance: v, Columns: []int{0}}, func(a, b []float64) float64 { return map[bool]float64{true: 3}[a[0] == b[0]] }},
		"nested": {covariance.Product(covariance.Sum(covariance.Constant{Variance: v}, covariance.Linear{Columns: []int{0}}), covariance.Matern12{Columns: []int{1}}),
			func(a, b []float64) float64 { return (3 + a[0]*b[0]) * math.Exp(-math.Abs(a[1]-b[1])) }},
	}
}

func checkValues(t *testing.T, k covariance.Kernel, want func(a, b []float64) float64) {
	t.Helper()
	a := graph.Rows(left)
	values, err := graph.EvalAll([]graph.Expr{k.Matrix(a, graph.Rows(right)), k.Matrix(a, a), graph.Diagonal(k.Matrix(a, a))})
	if err != nil {
		t.Fatal(err)
	}
	for m, others := range [][][]float64{right, left} {
		for i, p := range left {
			for j, q := range others {
				if got := values[m].At(i, j); !(math.Abs(got-want(p, q)) < 1e-13) {
					t.Errorf("k(%v, %v) = %g, want %g", p, q, got, want(p, q))
				}
			}
			if got := values[2].Data[i]; !(math.Abs(got-want(p, p)) < 1e-13) {
				t.Errorf("the diagonal at %v is %g, want %g", p, got, want(p, p))
			}
		}
	}
}

func TestFormulasAndGradients(t *testing.T) {
	for name, e := range examples() {
		t.Run(name, func(t *testing.T) {
			checkValues(t, e.kernel, e.want)
			points := graph.NewArrayParam("points", graph.Rows(right).Plus(0.1))
			total := graph.Sum(e.kernel.Matrix(graph.Rows(left), points)).Add(graph.Sum(e.kernel.Matrix(points, points)))
			if err := graph.CheckGradient(total); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSpecSurvivesJSON(t *testing.T) {
	for name, e := range examples() {
		spec, err := covariance.Describe(e.kernel)
		if err != nil {
			t.Fatal(name, err)
		}
		text, _ := json.Marshal(spec)
		var decoded covariance.Spec
		if err := json.Unmarshal(text, &decoded); err != nil {
			t.Fatal(name, err)
		}
		k, err := decoded.Kernel()
		if err != nil {
			t.Fatal(name, err)
		}
		checkValues(t, k, e.want)
	}
}

func TestCheckNamesTheCause(t *testing.T) {
	x := graph.Array{Shape: graph.Shape{1, 4}, Data: []float64{1, -2, 3, 4}}
	for want, k := range map[string]covariance.Kernel{
		"negative x":             covariance.Brownian{Columns: []int{1}},
		"takes one column":       covariance.Brownian{},
		"at most 3 columns":      covariance.Sinc{},
		"columns 0 to 3":         covariance.RBF{Columns: []int{4}},
		"2 values for 4 columns": covariance.RBF{Lengthscale: graph.Vector([]float64{1, 2})},
		"rbf_2.variance is -1":   covariance.Sum(covariance.RBF{}, covariance.RBF{Variance: graph.Const(-1)}),
		"nil":                    covariance.Sum(covariance.RBF{}, nil),
	} {
		if err := covariance.Check(k, x); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
