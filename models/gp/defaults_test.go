package gp_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

func TestUnitsAndOriginDoNotMatter(t *testing.T) {
	x, y := simulate(1, 80, 1, 0.1, wave)
	x = graph.Round(x.Times(1024)) // Whole numbers survive the shifts exactly.
	at := graph.Vector([]float64{-100, 300, 1100})
	for _, m := range []gp.Model{{}, {Kernel: kernel.Matern32{}, Basis: gp.Quadratic}, {Kernel: kernel.Sum(kernel.RBF{}, kernel.Periodic{Lengthscale: c(1)})}, {InducingCount: 12}} {
		wantMean, wantVariance := predict(t, fit(t, m, x, y), at)
		for _, u := range [][4]float64{{1e-6, 0, 1e6, 0}, {1e6, 0, 1e-6, 0}, {1, 1e9, 1, 1e6}, {1000, 1e13, 1, -1e6}} {
			mean, variance := predict(t, fit(t, m, x.Times(u[0]).Plus(u[1]), y.Times(u[2]).Plus(u[3])), at.Times(u[0]).Plus(u[1]))
			what := fmt.Sprintf("%T in units %v", m.Kernel, u)
			near(t, what, values(t, graph.Vector(mean).Plus(-u[3]).Times(1/u[2])), 2e-3, wantMean...)
			near(t, what, values(t, graph.Vector(variance).Times(1/u[2]/u[2])), 2e-3, wantVariance...)
		}
	}
}

func TestTheSearchFindsFineDetail(t *testing.T) {
	for name, c := range map[string]struct {
		kernel        kernel.Kernel
		rows, columns int
		f             func(x []float64) float64
	}{
		"ripples on a wave":     {kernel.RBF{}, 200, 1, func(x []float64) float64 { return 3*math.Sin(6*x[0]) + 0.4*math.Sin(90*x[0]) }},
		"one fast column of 5":  {kernel.RBF{}, 300, 5, func(x []float64) float64 { return math.Sin(25*x[2]) + 0.5*x[1] }},
		"a stronger harmonic":   {kernel.Periodic{}, 150, 1, func(x []float64) float64 { return math.Sin(100*x[0]) + 1.3*math.Sin(200*x[0]) }},
		"a season on a wave":    {kernel.Sum(kernel.RBF{}, kernel.Periodic{}), 210, 1, func(x []float64) float64 { return 0.5*math.Sin(150*x[0]) + 4*math.Sin(14*x[0]) }},
		"two seasons":           {kernel.Sum(kernel.Periodic{}, kernel.Periodic{}), 210, 1, func(x []float64) float64 { return 2*math.Sin(150*x[0]) + math.Sin(300*x[0]) + 0.4*math.Sin(23*x[0]) }},
		"a sharp cycle":         {kernel.Periodic{}, 210, 1, func(x []float64) float64 { return 3 * math.Exp(60*(math.Cos(40*x[0])-1)) }},
		"periods in two":        {kernel.Periodic{}, 180, 2, func(x []float64) float64 { return math.Sin(40*x[0]) + math.Cos(25*x[1]) }},
		"a long series":         {kernel.Matern52{}, 15_000, 1, func(x []float64) float64 { return math.Sin(6000 * x[0]) }},
		"more than it searches": {kernel.RBF{}, 650, 1, func(x []float64) float64 { return math.Sin(360*x[0]) + 5*x[0] }},
	} {
		if testing.Short() && c.rows > 150 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			x, y := simulate(2, c.rows, c.columns, 0.1, c.f)
			near(t, "the noise", []float64{fit(t, gp.Model{Kernel: c.kernel}, x, y).Noise}, 0.003, 0.01)
		})
	}
}

func TestTheSearchFindsALongCycleBehindAStrongShortOne(t *testing.T) {
	x, y := simulate(1, 120, 1, 0.1, func(x []float64) float64 {
		return 3*math.Sin(100*x[0]) + 2*math.Sin(200*x[0]) + 0.7*math.Sin(21*x[0])
	})
	post := fit(t, gp.Model{Kernel: kernel.Sum(kernel.Periodic{}, kernel.Periodic{}), PlugIn: true}, x, y)
	near(t, "the periods", []float64{post.Fit.X[2], post.Fit.X[5]}, 0.005, 2*math.Pi/21, 2*math.Pi/100)
}

func TestTheSearchReportsItsBestPointAsItGoes(t *testing.T) {
	x, y := simulate(1, 60, 1, 0.1, wave)
	var last optim.Progress
	post := must(gp.Model{}.Fit(t.Context(), x, y, optim.Options{Callback: func(p optim.Progress) {
		if p.Screened == 0 {
			return
		}
		if last.Screened > 0 && (p.Loss > last.Loss || p.Screened < last.Screened || p.Evaluations < last.Evaluations) {
			t.Errorf("%+v came after %+v", p, last)
		}
		last = p
	}}))(t)
	near(t, "the search's last loss", []float64{last.Loss}, 0.05, post.Fit.Loss)
}

func TestTheSearchSwitchesOnAWeakInput(t *testing.T) {
	x, y := simulate(2, 120, 12, 0, func(x []float64) float64 { return math.Sin(3*x[0])*x[1] + 5*x[2] + 0.02*math.Sin(4*x[3])*x[1] })
	if lengths := fit(t, gp.Model{Kernel: kernel.RBF{}, PlugIn: true}, x, y).Fit.X[1:13]; lengths[3] > slices.Min(lengths[4:])/10 {
		t.Errorf("only the first four inputs matter, and the lengthscales are %.3g", lengths)
	}
}

func TestAwkwardData(t *testing.T) {
	x, y := simulate(3, 64, 1, 0, wave) // The fewest rows for the state-space solver.
	x = x.Flatten()
	half, twice := x.Slice(0, 32), graph.Concat(y.Slice(0, 32), y.Slice(0, 32))
	level := graph.Broadcast(c(7), y)
	for name, data := range map[string][2]graph.Expr{
		"no noise":        {x, y},
		"a parabola":      {x, graph.Square(x)},
		"repeated x":      {graph.Concat(half, half), twice},
		"x 1e-8 apart":    {graph.Concat(half, half.Plus(1e-8)), twice},
		"constant y":      {x, level},
		"zero y":          {x, level.Times(0)},
		"constant column": {graph.Columns(x, level), y},
		"constant x":      {level, level},
	} {
		for i, m := range []gp.Model{{}, {Noise: c(0)}, {Kernel: kernel.RBF{}}, {Kernel: kernel.RBF{}, Noise: c(0)}, {Kernel: kernel.Matern32{}, Noise: c(0)}, {Basis: gp.None}, {Kernel: kernel.RBF{}, InducingCount: 20}, {Neighbours: 10}, {Kernel: kernel.Product(kernel.RBF{}, kernel.Periodic{})}} {
			if testing.Short() && i > 1 {
				break
			}
			t.Run(fmt.Sprint(name, "/", i), func(t *testing.T) {
				x, y := data[0], data[1]
				if i >= 6 { // These are the dearest, and none of them takes that solver.
					even := graph.Vector(floats.Span(make([]float64, 32), 0, 62))
					x, y = x.Gather(even), y.Gather(even)
				}
				mean, _ := predict(t, fit(t, m, x, y), x)
				near(t, "the mean", mean, 2e-3, values(t, y)...)
			})
		}
	}
}

func TestJitterIsAddedOnlyWhenNeeded(t *testing.T) {
	m := gp.Model{Kernel: kernel.RBF{Variance: c(1), Lengthscale: c(1)}, Noise: c(0)}
	if post := fit(t, m, graph.Vector([]float64{0, 1, 2}), graph.Vector([]float64{1, 2, 4})); post.Jitter != 0 {
		t.Errorf("distinct rows got a jitter of %g", post.Jitter)
	}
	post := fit(t, m, graph.Vector([]float64{0, 1, 1}), graph.Vector([]float64{1, 3, 3}))
	if post.Jitter == 0 || !strings.Contains(fmt.Sprint(post.Notes), "jitter") {
		t.Errorf("a repeated row got a jitter of %g, and the notes %q", post.Jitter, post.Notes)
	}
	mean, _ := predict(t, post, graph.Vector([]float64{0, 1}))
	near(t, "the mean", mean, 1e-2, 1, 3)
}

func TestLearnedInducingPointsApproachTheExactFit(t *testing.T) {
	x, y := simulate(4, 200, 2, 0.1, func(x []float64) float64 { return math.Sin(5*x[0]) * math.Cos(3*x[1]) })
	exact, sparse := fit(t, gp.Model{Kernel: kernel.RBF{}}, x, y), fit(t, gp.Model{Kernel: kernel.RBF{}, InducingCount: 25}, x, y)
	if gap := exact.LogMarginalLikelihood - sparse.LogMarginalLikelihood; gap < 0 || gap > 1 {
		t.Errorf("the bound is %g below the likelihood", gap)
	}
}

// Their first places are even, and a chirp needs them crowded at one end.
func TestInducingPointsMoveToTheDetail(t *testing.T) {
	x, y := simulate(1, 400, 1, 0.1, func(x []float64) float64 { return math.Sin(45 * x[0] * x[0]) })
	near(t, "the noise", []float64{fit(t, gp.Model{Kernel: kernel.Matern52{}, InducingCount: 36}, x, y).Noise}, 0.005, 0.01)
}

func TestAnInterruptedFitPredicts(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	x, y := simulate(5, 700, 1, 0.1, wave)
	for _, m := range []gp.Model{{}, {Kernel: kernel.RBF{}}, {InducingCount: 9}, {Neighbours: 9}, {Kernel: kernel.RBF{}, MemoryLimit: 1e5}} {
		post := must(m.Fit(ctx, x, y, optim.Options{}))(t)
		if mean, _ := predict(t, post, x); post.Fit.Status != optim.Interrupted || slices.ContainsFunc(mean, math.IsNaN) {
			t.Errorf("the fit is %s, with means %v", post.Fit.Status, mean[:3])
		}
	}
}

func TestRefusals(t *testing.T) {
	x, y := simulate(6, 5, 2, 0.1, wave)
	negative := kernel.Func(func(a, b graph.Expr) graph.Expr { return graph.SquaredDistances(a, b) })
	for want, call := range map[string]struct {
		model gp.Model
		x, y  graph.Expr
	}{
		"one number for each of the 5 rows": {gp.Model{}, x, y.Slice(0, 4)},
		"y is NaN in row 1":                 {gp.Model{}, x, graph.Log(y.Plus(-99))},
		"x is not given":                    {gp.Model{}, graph.Expr{}, y},
		"x is empty":                        {gp.Model{}, graph.Vector(nil), graph.Vector(nil)},
		"depends on a parameter":            {gp.Model{}, x.Mul(graph.NewParam("a", 1)), y},
		"negative x":                        {gp.Model{Kernel: kernel.Brownian{}}, y.Plus(-99), y},
		"function 3 is a combination":       {gp.Model{Basis: gp.Linear}, graph.Columns(y, y.Times(3).Plus(1)), y},
		"5 functions":                       {gp.Model{Basis: gp.Quadratic}, x.Slice(0, 4), y.Slice(0, 4)},
		"only one row":                      {gp.Model{}, x.Slice(0, 1), y.Slice(0, 1)},
		"fit the 3 rows exactly":            {gp.Model{Basis: gp.Linear}, x.Slice(0, 3), y.Slice(0, 3)},
		"rows 1 and 6 repeat the same x":    {gp.Model{Noise: c(0)}, graph.Concat(x, x.Slice(0, 1)), graph.Concat(y, y.Slice(1, 2))},
		"in row 1; it is a variance":        {gp.Model{Noise: y.Plus(-99)}, x, y},
		"neighbours belong":                 {gp.Model{Solver: gp.Exact, Neighbours: 3}, x, y},
		"must not be negative":              {gp.Model{Weights: y.Plus(-99)}, x, y},
		"unknown solver":                    {gp.Model{Solver: "quick"}, x, y},
		"above the limit":                   {gp.Model{Solver: gp.Exact, MemoryLimit: 100}, x, y},
		"even with jitter":                  {gp.Model{Kernel: negative, Noise: c(0)}, x, y},
	} {
		if _, err := call.model.Fit(t.Context(), call.x, call.y, optim.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheShortSearchOnFewRowsFindsWhatALongOneDoes(t *testing.T) {
	const count = 40
	missed := 0
	for seed := range uint64(count) {
		x, y := simulate(seed, 10+int(seed)%40, 1, 0.05*float64(1+seed%7), func(x []float64) float64 { return math.Sin(4*x[0]) + 0.4*math.Sin(float64(10+seed%50)*x[0]) })
		m := gp.Model{Kernel: []kernel.Kernel{kernel.RBF{}, kernel.Matern52{}}[seed%2]}
		if long := must(m.Fit(t.Context(), x, y, optim.Options{Restarts: 8}))(t); long.LogMarginalLikelihood > fit(t, m, x, y).LogMarginalLikelihood+0.5 {
			missed++
		}
	}
	if missed > 1 { // About one fit in seventy does, where two optima nearly tie in the screening.
		t.Errorf("%d of %d fits fell half a nat short", missed, count)
	}
}

// Weights, even of 1, keep the search off the lattice.
func TestTheSearchOnALatticeFindsWhatTheDenseOneDoes(t *testing.T) {
	const rows = 130
	_, noise := simulate(3, rows, 1, 0.1, func([]float64) float64 { return 0 })
	var times []float64
	for place := rows + 1; place >= 0; place-- {
		if place != 7 && place != 60 {
			times = append(times, 2000+math.Round(1e4*float64(place)/12)/1e4)
		}
	}
	x := graph.Vector(times)
	y := graph.Sin(x.Times(7)).Add(x.Times(0.3)).Add(noise)
	m := gp.Model{Kernel: kernel.RBF{}, Basis: gp.Linear, PlugIn: true}
	got := fit(t, m, x, y).Fit
	m.Weights = graph.Vector(slices.Repeat([]float64{1}, rows))
	want := fit(t, m, x, y).Fit
	near(t, "the loss", []float64{got.Loss}, 1e-6, want.Loss)
	if lowest := slices.MinFunc(got.History, func(a, b optim.Record) int { return cmp.Compare(a.Loss, b.Loss) }); lowest.Loss < want.Loss-0.1 {
		t.Errorf("the lattice's loss falls to %g, and the true one to %g", lowest.Loss, want.Loss)
	}
}
