// Minimum checks by simulation that a fit converges when the loss has a minimum, and
// names a parameter on its way to infinity when it has none.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

// A study draws a loss, and says whether it has a minimum.
type study struct {
	name string
	draw func(*rand.Rand) (total graph.Expr, hasMinimum bool)
}

func main() {
	trials, seed := flag.Int("trials", 300, "data sets in each study"), flag.Uint64("seed", 1, "of the data")
	flag.Parse()
	fmt.Println("| Study | Has a minimum | Of those, converged | Has none | Of those, named |\n|---|---|---|---|---|")
	for _, s := range []study{
		{"Logistic, 20 rows, 3 normal columns", logistic(20, func(r *rand.Rand, _ []float64) float64 { return r.NormFloat64() }, 1)},
		{"The same, skewed and in units up to 10⁶ apart", logistic(20, func(r *rand.Rand, _ []float64) float64 { return math.Exp(r.NormFloat64()) - 1.5 }, 1e3)},
		{"The same, correlated 0.99", logistic(20, correlated, 1)},
		{"Logistic, 60 rows, 3 rare indicators", logistic(60, func(r *rand.Rand, _ []float64) float64 { return indicator(r.Float64() < 0.2) }, 1)},
		{"Poisson, 5 groups of 4 small counts", poisson},
	} {
		var count, right [2]int
		for trial := range uint64(*trials) {
			total, hasMinimum := s.draw(rand.New(rand.NewPCG(*seed, trial)))
			fit, err := optim.Fit(context.Background(), total, optim.Options{})
			if err != nil {
				log.Fatal(err)
			}
			k := int(indicator(hasMinimum))
			count[k]++
			right[k] += int(indicator(hasMinimum && fit.Status == optim.Converged || !hasMinimum && fit.Diverging != nil))
		}
		fmt.Printf("| %s | %d | %d | %d | %d |\n", s.name, count[1], right[1], count[0], right[0])
	}
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func correlated(random *rand.Rand, earlier []float64) float64 {
	if len(earlier) == 1 {
		return random.NormFloat64()
	}
	return 0.99*earlier[1] + math.Sqrt(1-0.99*0.99)*random.NormFloat64()
}

// logistic has an intercept and three columns, each in units that differ from the last by a factor.
func logistic(rows int, draw func(random *rand.Rand, earlier []float64) float64, factor float64) func(*rand.Rand) (graph.Expr, bool) {
	const columns = 4
	return func(random *rand.Rand) (graph.Expr, bool) {
		x, signed, y := mat.NewDense(rows, columns, nil), mat.NewDense(columns, rows, nil), make([]float64, rows)
		for i := range rows {
			row := []float64{1}
			for len(row) < columns {
				row = append(row, draw(random, row))
			}
			y[i] = indicator(random.Float64() < 1/(1+math.Exp(-1.5*floats.Sum(row[1:]))))
			for j, value := range row {
				x.Set(i, j, value*math.Pow(factor, float64(max(j-1, 0))))
				signed.Set(j, i, value*(2*y[i]-1))
			}
		}
		w := graph.NewArrayParam("w", graph.Vector(make([]float64, columns)))
		return loss.Logistic(graph.Matrix(x).MatMul(w), graph.Vector(y)), overlap(signed)
	}
}

// overlap is Silvapulle's (1981) condition for a finite estimate: some weights of 1 or more balance the signed rows.
func overlap(signed *mat.Dense) bool {
	columns, rows := signed.Dims()
	target := make([]float64, columns)
	for j := range target {
		target[j] = -floats.Sum(signed.RawRowView(j))
	}
	// The rows may be dependent, so this minimises the imbalance instead of asking for none.
	system, costs := mat.NewDense(columns, rows+2*columns, nil), make([]float64, rows+2*columns)
	system.Copy(signed)
	basis := make([]int, columns)
	for j := range columns {
		system.Set(j, rows+2*j, 1)
		system.Set(j, rows+2*j+1, -1)
		costs[rows+2*j], costs[rows+2*j+1], basis[j] = 1, 1, rows+2*j+int(indicator(target[j] < 0))
	}
	imbalance, _, err := lp.Simplex(costs, system, target, 1e-10, basis)
	if err != nil {
		log.Fatal(err)
	}
	return imbalance < 1e-7
}

// poisson has a baseline and an effect for each other group. It has a minimum unless a group's counts are all zero.
func poisson(random *rand.Rand) (graph.Expr, bool) {
	const groups, each = 5, 4
	x, counts, totals := mat.NewDense(groups*each, groups, nil), make([]float64, groups*each), make([]float64, groups)
	for i := range counts {
		x.Set(i, 0, 1)
		x.Set(i, i%groups, 1)
		for wait := random.ExpFloat64(); wait < 0.5; wait += random.ExpFloat64() {
			counts[i]++
		}
		totals[i%groups] += counts[i]
	}
	w := graph.NewArrayParam("w", graph.Vector(make([]float64, groups)))
	return loss.Poisson(graph.Matrix(x).MatMul(w), graph.Vector(counts)), !slices.Contains(totals, 0)
}
