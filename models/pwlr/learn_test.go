package pwlr_test

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

func TestExactBreaksAreRecovered(t *testing.T) {
	for name, knots := range map[string][]float64{
		"on rows":      {0, 30, 71, 99},
		"between rows": {0, 30.37, 71.9, 99},
	} {
		heights := []float64{5, 1, 8, 7}
		x, y := simulate(0, int(knots[3])+1, 0, knots, heights)
		for _, m := range []pwlr.Model{{Segments: 3}, {MaxSegments: 5}} {
			c := fit(t, m, x, y)
			near(t, name, append(c.Knots, c.Heights...), 1e-4, append(knots, heights...)...)
		}
	}
}

// Any break between the two rows of a step fits it exactly.
func TestAStepAmongManyRowsIsFound(t *testing.T) {
	x, y := simulate(0, 50_000, 0, []float64{0, 12345, 12346, 49999}, []float64{5, 1, 8, 7})
	for _, m := range []pwlr.Model{{Segments: 3}, {MaxSegments: 5}} {
		c := fit(t, m, x, y)
		near(t, "knots", c.Knots, 1, 0, 12345, 12346, 49999)
		near(t, "the squared error", []float64{c.SSE}, 1e-8, 0)
	}
}

// A kink is the minimum when the row at the corner overshoots both lines.
func TestBreakExactlyOnARow(t *testing.T) {
	x, y := []float64{0.1, 0.2, 0.3, 0.7, 1.1, 1.2, 1.3}, []float64{1, 2, 3, 9, 3, 2, 1}
	near(t, "knots", fit(t, pwlr.Model{Segments: 2}, x, y).Knots, 0, 0.1, 0.7, 1.3)
}

func TestNoPairOfBreaksBeatsTheSearch(t *testing.T) {
	const rows = 24
	for seed := range uint64(42) {
		r := rand.New(rand.NewPCG(seed, 1))
		x, y := simulate(seed, rows, 0.5, []float64{0, 1 + 10*r.Float64(), 12 + 10*r.Float64(), rows - 1}, []float64{3, 6 * r.Float64(), 6 * r.Float64(), 2})
		m := []pwlr.Model{
			{}, {Penalty: 5}, {Monotone: true}, {Penalty: 20, Direction: pwlr.Increasing}, {MinWidth: 6.3}, {Loss: huber(0.5)}, {Loss: quantile(0.5)},
		}[seed%7]
		learner, step := m, 0.5
		if learner.Segments = 3; m.Loss != nil {
			y[r.IntN(rows)] += 4
			step = 1
		}
		found := fit(t, learner, x, y)
		for j, knot := range found.Knots[1:] {
			if knot-found.Knots[j] < m.MinWidth-1e-12 {
				t.Errorf("seed %d: knots %v are too close", seed, found.Knots)
			}
		}
		least := max(m.MinWidth, step)
		for a := least; a < rows; a += step {
			for b := a + least; b <= rows-1-least; b += step {
				m.Knots = []float64{0, a, b, rows - 1}
				if c := fit(t, m, x, y); c.Objective < found.Objective*(1-1e-6) {
					t.Errorf("seed %d: knots %v reach %v, below %v at %v", seed, m.Knots, c.Objective, found.Objective, found.Knots)
					a, b = rows, rows
				}
			}
		}
	}
}

func TestRobustBreaksIgnoreOutliers(t *testing.T) {
	knots := []float64{0, 150, 290, 399}
	x, y := simulate(5, 400, 1, knots, []float64{50, 10, 30, 0})
	for i := 7; i < len(y); i += 23 {
		y[i] += 500
	}
	for _, m := range []pwlr.Model{{MaxSegments: 4, Loss: huber(1.345)}, {Segments: 3, Loss: quantile(0.5)}} {
		near(t, "knots", fit(t, m, x, y).Knots, 3, knots...)
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	const trials = 150
	var covered [2]float64
	for seed := range uint64(trials) {
		x, y := simulate(seed, 60, 1, []float64{0, 25.5, 59}, []float64{0, 25.5, 0})
		c := fit(t, pwlr.Model{Segments: 2}, x, y)
		if lower, upper := c.BreakIntervals(0.9); lower[0] < 25.5 && 25.5 < upper[0] {
			covered[0]++
		}
		if lower, upper := c.SlopeIntervals(0.9); lower[0] < 1 && 1 < upper[0] {
			covered[1]++
		}
	}
	near(t, "intervals that cover", covered[:], 3*math.Sqrt(trials*0.9*0.1), 0.9*trials, 0.9*trials)
}

func TestBreaksDoNotDependOnCoresOrRowOrder(t *testing.T) {
	x, y := simulate(6, 3000, 8, []float64{0, 700, 1500, 2999}, []float64{50, 10, 30, 0})
	want := fit(t, pwlr.Model{Segments: 4}, x, y).Knots
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	near(t, "on one core", fit(t, pwlr.Model{Segments: 4}, x, y).Knots, 0, want...)
	rand.New(rand.NewPCG(0, 0)).Shuffle(len(x), func(i, j int) { x[i], x[j], y[i], y[j] = x[j], x[i], y[j], y[i] })
	near(t, "shuffled", fit(t, pwlr.Model{Segments: 4}, x, y).Knots, 1e-3, want...)
}

func TestWeightsCountAsRepeatedRows(t *testing.T) {
	x, y := simulate(7, 60, 2, []float64{0, 20, 59}, []float64{30, 10, 15})
	var w, manyX, manyY []float64
	for i := range x {
		w = append(w, float64((i+1)%4))
		manyX, manyY = append(manyX, slices.Repeat(x[i:i+1], int(w[i]))...), append(manyY, slices.Repeat(y[i:i+1], int(w[i]))...)
	}
	got, want := fit(t, pwlr.Model{Segments: 2, Weights: graph.Vector(w)}, x, y), fit(t, pwlr.Model{Segments: 2}, manyX, manyY)
	near(t, "break and error", []float64{got.Knots[1], got.SSE}, 1e-4, want.Knots[1], want.SSE)
}

func TestInterruptedFitsReturnACurve(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	x, y := simulate(8, 100, 1, []float64{0, 30, 99}, []float64{30, 10, 15})
	for _, m := range []pwlr.Model{{Gap: 10, Monotone: true}, {}, {Segments: 2, Loss: huber(1)}} {
		c, err := m.Fit(ctx, graph.Vector(x), graph.Vector(y), optim.Options{})
		if err != nil || c.Fit.Status != optim.Interrupted || math.IsNaN(c.SSE) {
			t.Errorf("got %+v, %v", c, err)
		}
	}
}
