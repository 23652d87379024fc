package pwlr_test

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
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
		if learner.Segments = 3; m.Loss != "" {
			y[r.IntN(rows)] += 4
			step = 1
		}
		found := fit(t, learner, x, y)
		for j, knot := range found.Knots[1:] {
			if knot-found.Knots[j] < m.MinWidth-1e-12 {
				t.Errorf("seed %d: knots %v are too close", seed, found.Knots)
			}
		}
		// Every other pair on a grid is tried, and the rest only beside those that come within a fifth of the search's loss.
		least := max(m.MinWidth, step)
		isClose := func(a, b float64) bool {
			if b-a < least || b > rows-1-least {
				return true
			}
			m.Knots = []float64{0, a, b, rows - 1}
			c := fit(t, m, x, y)
			if c.Objective < found.Objective*(1-1e-6) {
				t.Fatalf("seed %d: knots %v reach %v, below %v at %v", seed, m.Knots, c.Objective, found.Objective, found.Knots)
			}
			return c.Objective < 1.2*found.Objective
		}
		for a := least; a < rows; a += 2 * step {
			for b := a + least; b < rows; b += 2 * step {
				if isClose(a, b) {
					isClose(a+step, b)
					isClose(a, b+step)
					isClose(a+step, b+step)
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
		u := uncertainty(t, fit(t, pwlr.Model{Segments: 2}, x, y), 0.9)
		if covers(u.Breaks[0], 25.5) {
			covered[0]++
		}
		if covers(u.Slopes[0], 1) {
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

func TestTheCallersMethodMovesTheBreaks(t *testing.T) {
	x, y := simulate(0, 11, 0, []float64{0, 4.1, 10}, []float64{0, 8, 1})
	m := pwlr.Model{Segments: 2}
	near(t, "the break before any step", fitWith(t, m, x, y, optim.Options{Method: optim.Adam{}, MaxIterations: optim.NoSteps}).Knots[1:2], 1e-6, 4.5)
	for _, method := range []optim.Method{optim.Adam{}, optim.LBFGS{}, optim.LevenbergMarquardt{}} {
		c := fitWith(t, m, x, y, optim.Options{Method: method})
		near(t, "the break under "+c.Fit.Method, c.Knots[1:2], 1e-3, 4.1)
	}
}

func TestBatchesFitAndAHoldoutIsRefused(t *testing.T) {
	x, y := simulate(9, 400, 0.5, []float64{0, 150.3, 399}, []float64{30, 10, 25})
	for _, m := range []pwlr.Model{{Knots: []float64{150.3}}, {Segments: 2}, {Segments: 2, Jumps: true, Loss: "huber"}} {
		c := fitWith(t, m, x, y, optim.Options{Method: optim.Adam{}, Batch: 50, MaxIterations: 1000})
		near(t, "the curve", c.Predict([]float64{0, 399}), 0.3, 30, 25)
		if _, err := m.Fit(t.Context(), graph.Vector(x), graph.Vector(y), optim.Options{Holdout: 0.2}); err == nil || !strings.Contains(err.Error(), "holdout") {
			t.Errorf("a holdout gives %v", err)
		}
	}
}
