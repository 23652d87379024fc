package kalman

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
)

// rowsTested makes a second chunk, which is partly full.
const rowsTested = chunk + 9

// A series is random processes of some sizes, and the same covariance written out.
type series struct {
	processes []Process
	params    []graph.Expr
	matrices  []graph.Expr
}

// newSeries gives each process the kernel variance·exp(-u)·Σ uᵏ/(2ᵏ·k!) of u = rate·|t - t′|, whose state has a
// Jordan block for its transition.
func newSeries(sizes []int) (s series) {
	random, times, gaps := rand.New(rand.NewPCG(1, 0)), make([]float64, rowsTested), make([]float64, rowsTested)
	for i := 1; i < rowsTested; i++ {
		gaps[i] = random.ExpFloat64()
		times[i] = times[i-1] + gaps[i]
	}
	distances := graph.Abs(graph.Differences(graph.Vector(times), graph.Vector(times)))
	for i, size := range sizes {
		rate, variance := graph.NewParam("rate", 0.3+0.4*float64(i)), graph.NewParam("variance", 1+random.Float64())
		powers := func(of graph.Expr) []graph.Expr {
			terms := []graph.Expr{graph.Exp(of.Mul(rate).Neg())}
			for k := 1; k < size; k++ {
				terms = append(terms, terms[k-1].Mul(of).Mul(rate).Times(1/float64(k)))
			}
			return terms
		}
		p, matrix, entries := Process{}, graph.Const(0), powers(graph.Vector(gaps))
		for k, term := range powers(distances) {
			weight := variance.Times(math.Pow(0.5, float64(k)))
			p.Transition, p.Covariance = append(p.Transition, append(make([]graph.Expr, k), entries[:size-k]...)), append(p.Covariance, weight)
			matrix = matrix.Add(term.Mul(weight))
		}
		s.processes, s.params, s.matrices = append(s.processes, p), append(s.params, rate, variance), append(s.matrices, matrix)
	}
	return s
}

func (s series) matrix() graph.Expr {
	sum := graph.Const(0)
	for _, m := range s.matrices {
		sum = sum.Add(m)
	}
	return sum
}

func normal(seed uint64, shape ...int) graph.Expr {
	random, a := rand.New(rand.NewPCG(seed, 0)), graph.Array{Shape: shape, Data: make([]float64, graph.Shape(shape).Size())}
	for i := range a.Data {
		a.Data[i] = random.NormFloat64()
	}
	return a.Expr()
}

func agree(t *testing.T, got, want []graph.Expr) {
	t.Helper()
	values, err := graph.EvalAll(slices.Concat(got, want))
	if err != nil {
		t.Fatal(err)
	}
	for i := range got {
		if g, w := values[i].Data, values[len(got)+i].Data; !floats.EqualApprox(g, w, 1e-8) {
			t.Errorf("result %d is %v, want %v", i, g[:min(len(g), 4)], w[:min(len(w), 4)])
		}
	}
}

// eachLayout runs every unrolled sweep, and the general one on a small state and on a large one.
func eachLayout(t *testing.T, test func(*testing.T, series)) {
	for _, name := range append(slices.Sorted(maps.Keys(unrolled)), "[1 2 1]", "[6 5 2]") {
		var sizes []int
		if err := json.Unmarshal([]byte(strings.ReplaceAll(name, " ", ",")), &sizes); err != nil {
			t.Fatal(err)
		}
		slices.Reverse(sizes) // The filter must sort them itself.
		t.Run(name, func(t *testing.T) { test(t, newSeries(sizes)) })
	}
}

func TestFilterAndItsGradientAreThoseOfTheWholeMatrix(t *testing.T) {
	eachLayout(t, func(t *testing.T, s series) {
		noise, columns := graph.NewArrayParam("noise", graph.Square(normal(2, rowsTested)).Plus(0.1)), graph.NewArrayParam("y", normal(3, rowsTested, 2))
		results := func(gram, logDet graph.Expr) []graph.Expr {
			loss := graph.Sum(gram.Mul(normal(4, 2, 2))).Add(logDet.Times(0.7))
			return append(graph.Gradient(loss, append(s.params, noise, columns)...), gram, logDet)
		}
		c := graph.AddDiagonal(s.matrix(), noise)
		agree(t, results(Filter(s.processes, noise, columns)), results(graph.QuadForm(c, columns), graph.LogDet(c)))
	})
}

func TestSmoothIsConditioning(t *testing.T) {
	var seen, hidden []float64
	noise := slices.Repeat([]float64{0.3}, rowsTested)
	for i := range noise {
		if i%5 == 0 {
			hidden, noise[i] = append(hidden, float64(i)), math.Inf(1)
		} else {
			seen = append(seen, float64(i))
		}
	}
	rows, points, columns := graph.Vector(seen), graph.Vector(hidden), normal(3, rowsTested, 2)
	eachLayout(t, func(t *testing.T, s series) {
		means, variance := Smooth(s.processes[:1], s.processes[1:], graph.Vector(noise), columns)
		c, across := graph.AddDiagonal(s.matrix().Gather(rows).T().Gather(rows), graph.Const(0.3)), s.matrices[0].Gather(points).T().Gather(rows)
		agree(t, []graph.Expr{means.Gather(points), variance.Gather(points)}, []graph.Expr{
			across.T().MatMul(graph.Solve(c, columns.Gather(rows))),
			graph.Diagonal(s.matrices[0]).Gather(points).Sub(graph.Diagonal(graph.QuadForm(c, across))),
		})
	})
}

func TestRefusals(t *testing.T) {
	one, y := graph.Const(1), graph.Vector([]float64{1, 2})
	walk := func(variance graph.Expr) []Process { return []Process{{[][]graph.Expr{{one}}, []graph.Expr{variance}}} }
	for want, processes := range map[string][]Process{
		"no process":            nil,
		"square Transition":     {{[][]graph.Expr{{one, one}}, []graph.Expr{one}}},
		"series of 2 rows":      walk(graph.Vector([]float64{1, 2, 3})),
		"not positive definite": walk(graph.Const(-2)),
	} {
		_, logDet := Filter(processes, one, y)
		if _, err := logDet.Value(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
