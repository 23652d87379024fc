package pwlr_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

var nan = math.NaN()

func huber(delta float64) string  { return fmt.Sprintf("huber(%g)", delta) }
func quantile(tau float64) string { return fmt.Sprintf("quantile(%g)", tau) }

// The gradient summed up to a segment is its multiplier. At the minimum that is the
// segment's price if it runs against the direction, 0 if with it, and between if it is level.
func TestFitsMeetTheOptimalityConditions(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		sign := float64(1 - 2*r.IntN(2))
		m := pwlr.Model{Gap: 0.05 + 2*r.Float64(), Penalty: math.Exp(3 * r.NormFloat64()), Monotone: r.IntN(3) == 0, Direction: pwlr.Decreasing}
		if sign < 0 {
			m.Direction = pwlr.Increasing
		}
		x, y, w := []float64{0, 10}, []float64{0, 0}, []float64{1, 1}
		for range r.IntN(1 << (1 + r.IntN(9))) {
			at := math.Round(1000*r.Float64()*r.Float64()) / 100
			x, y, w = append(x, at), append(y, 3*math.Sin(at)+r.NormFloat64()), append(w, float64(r.IntN(4)))
		}
		m.Weights = graph.Vector(w)
		c := fit(t, m, x, y)
		multipliers, price := make([]float64, len(c.Knots)), m.Penalty/m.Gap
		if m.Monotone {
			price = math.Inf(1)
		}
		for i, predicted := range c.Predict(x) {
			j, pull := min(int(x[i]/m.Gap), len(c.Knots)-2), 2*sign*w[i]*(predicted-y[i])
			share := x[i]/m.Gap - float64(j)
			multipliers[j] += (1 - share) * pull
			multipliers[j+1] += share * pull
		}
		slack := 1e-9 * floats.Sum(w) * (1 + floats.Norm(c.Heights, math.Inf(1)))
		slopes := c.Slopes()
		for j, multiplier := range floats.CumSum(multipliers, multipliers) {
			low, high := 0.0, price
			if j == len(slopes) || sign*slopes[j] < 0 {
				high = 0
			} else if slopes[j] != 0 {
				low = price
			}
			if !(low-slack <= multiplier && multiplier <= high+slack) {
				t.Fatalf("seed %d: segment %d has multiplier %g, outside %g to %g", seed, j, multiplier, low, high)
			}
		}
	}
}

func TestUnitsAndOriginDoNotMatter(t *testing.T) {
	x, y := simulate(1, 200, 4, []float64{0, 60, 130, 199}, []float64{100, 40, 55, 0})
	for name, modelIn := range map[string]func(xUnit, yUnit float64) pwlr.Model{
		"gap":      func(a, b float64) pwlr.Model { return pwlr.Model{Gap: 8 * a, Penalty: 50 * a * b} },
		"monotone": func(a, _ float64) pwlr.Model { return pwlr.Model{Gap: 8 * a, Monotone: true} },
		"huber":    func(a, b float64) pwlr.Model { return pwlr.Model{Gap: 8 * a, Penalty: 50 * a * b, Loss: huber(3 * b)} },
		"learned":  func(a, b float64) pwlr.Model { return pwlr.Model{Segments: 3, Penalty: 50 * a * b} },
	} {
		want := fit(t, modelIn(1, 1), x, y)
		for _, u := range []struct{ xUnit, xOrigin, yUnit, yOrigin, within float64 }{
			{1e-9, 0, 1e-12, 0, 1e-5}, {1e9, 0, 1e12, 0, 1e-5}, {0.1, 1e8, 1, 0, 1e-5}, {1, 1e12, 1, 0, 1e-3}, {1, 0, 1, 1e10, 1e-4},
		} {
			got := fit(t, modelIn(u.xUnit, u.yUnit), affine(x, u.xUnit, u.xOrigin), affine(y, u.yUnit, u.yOrigin))
			near(t, name+" knots", affine(affine(got.Knots, 1, -u.xOrigin), 1/u.xUnit, 0), u.within, want.Knots...)
			near(t, name+" heights", affine(affine(got.Heights, 1, -u.yOrigin), 1/u.yUnit, 0), u.within, want.Heights...)
			if !slices.Equal(got.Masked(), want.Masked()) {
				t.Errorf("%s in units %v masks other segments", name, u)
			}
		}
	}
}

func TestMoreKnotsThanPoints(t *testing.T) {
	x, y := []float64{0, 0.33, 0.5, 0.71, 1}, []float64{5, 4, 4.5, 1, 0}
	c := fit(t, pwlr.Model{Gap: 0.004}, x, y)
	near(t, "fit", c.Predict(x), 1e-9, y...)
	if low, high := slices.Min(c.Heights), slices.Max(c.Heights); low < -0.1 || high > 5.1 {
		t.Errorf("the heights run from %g to %g, beyond the data", low, high)
	}
	near(t, "monotone", fit(t, pwlr.Model{Gap: 0.004, Monotone: true}, x, y).Predict(x), 1e-9, 5, 4.25, 4.25, 1, 0)
}

func TestKnotsWithoutData(t *testing.T) {
	c := fit(t, pwlr.Model{Knots: []float64{-2, 0, 1, 2, 4, 5, 7}}, []float64{0, 1, 5}, []float64{9, 8, 0})
	near(t, "heights", c.Heights, 1e-9, 9, 9, 8, 6, 2, 0, 0)
	c = fit(t, pwlr.Model{Knots: []float64{1, 2}}, []float64{0, 5}, []float64{0, 10})
	near(t, "knots and heights with rows beyond the knots", append(c.Knots, c.Heights...), 1e-9, 0, 1, 2, 5, 0, 2, 4, 10)
	c = fit(t, pwlr.Model{Knots: []float64{0, 1, 2}}, []float64{1, 1}, []float64{2, 4})
	near(t, "heights from one x", c.Heights, 0, 3, 3, 3)
}

func TestConstantY(t *testing.T) {
	for _, level := range []float64{0, 0.1} {
		x, y := simulate(0, 50, 0, []float64{0, 1}, []float64{level, level})
		for _, m := range []pwlr.Model{
			{Gap: 7, Penalty: 1}, {Gap: 7, Monotone: true}, {Gap: 7, Penalty: 1, Loss: quantile(0.3)},
			{Segments: 3}, {MaxSegments: 3, Penalty: 1}, {Segments: 2, Loss: huber(1)},
		} {
			c := fit(t, m, x, y)
			near(t, "heights and loss", []float64{slices.Min(c.Heights), slices.Max(c.Heights), c.Objective}, 0, level, level, 0)
			near(t, "lookups", append(c.XToY([]float64{3}), c.YToX([]float64{level})...), 0, nan, nan)
			if m.MaxSegments > 0 && len(c.Knots) != 2 {
				t.Errorf("the test chose knots %v for a constant", c.Knots)
			}
		}
	}
}

func TestATinyErrorKeepsItsDigits(t *testing.T) {
	knots, heights := []float64{0, 500, 999}, []float64{1e6, 0, 3e6}
	x, exact := simulate(0, 1000, 0, knots, heights)
	_, noise := simulate(0, 1000, 1e-3, knots, make([]float64, 3))
	want := fit(t, pwlr.Model{Knots: knots}, x, noise).SSE
	near(t, "sse", []float64{fit(t, pwlr.Model{Knots: knots}, x, floats.AddTo(exact, exact, noise)).SSE}, 1e-6*want, want)
}

func TestQuantileLeavesItsShareBelow(t *testing.T) {
	x, y := simulate(2, 2000, 3, []float64{0, 1999}, []float64{0, 50})
	c := fit(t, pwlr.Model{Gap: 250, Direction: pwlr.Increasing, Monotone: true, Loss: quantile(0.9)}, x, y)
	below := floats.Count(func(r float64) bool { return r < 0 }, floats.SubTo(y, y, c.Predict(x)))
	near(t, "rows below", []float64{float64(below)}, float64(len(c.Knots)), 1800)
}

func TestMethodsAgree(t *testing.T) {
	x, y := simulate(3, 300, 4, []float64{0, 100, 200, 299}, []float64{100, 40, 55, 0})
	for name, m := range map[string]pwlr.Model{
		"penalty": {Gap: 20, Penalty: 300}, "monotone": {Gap: 20, Monotone: true}, "learned": {Segments: 3},
		"huber": {Gap: 20, Penalty: 100, Loss: huber(3)}, "quantile": {Gap: 20, Penalty: 10, Loss: quantile(0.8)},
	} {
		exact := fit(t, m, x, y)
		if exact.Fit.Method != "activeset" {
			t.Errorf("%s: the default method is %s", name, exact.Fit.Method)
		}
		for method, within := range map[optim.Method]float64{optim.LBFGS{}: 1e-6, &optim.Adam{}: 1e-3} {
			got := fitWith(t, m, x, y, optim.Options{Method: method})
			if excess := got.Objective/exact.Objective - 1; excess > within || excess < -1e-10 {
				t.Errorf("%s: %s reaches %.12g, and the default %.12g", name, got.Fit.Method, got.Objective, exact.Objective)
			}
		}
	}
}

func TestManyKnots(t *testing.T) {
	x, y := simulate(4, 20000, 5, []float64{0, 6000, 12000, 19999}, []float64{100, 60, 60, 0})
	want := 2 * fit(t, pwlr.Model{Gap: 10, Monotone: true, Loss: huber(1e3)}, x, y).Objective
	near(t, "objective", []float64{fit(t, pwlr.Model{Gap: 10, Monotone: true}, x, y).Objective}, 1e-9*want, want)
}

func TestSlopeErrorOfOneSegment(t *testing.T) {
	c := fit(t, pwlr.Model{Gap: 3}, []float64{0, 1, 2, 3}, []float64{0, 2, 1, 3})
	near(t, "slope and its error", append(c.Slopes(), stdErrors(uncertainty(t, c, 0.95).Slopes)...), 1e-12, 0.8, math.Sqrt(1.8/2/5))
}

func TestLookupsInEitherDirection(t *testing.T) {
	c := pwlr.Curve{Knots: []float64{0, 1, 2, 3, 4}, Heights: []float64{0, 4, 3, 8, 8}}
	near(t, "x to y", c.XToY([]float64{-1, 0.5, 1.5, 3.5, nan}), 0, nan, 2, 3.5, nan, nan)
	near(t, "y to x", c.YToX([]float64{-1, 0, 2, 3, 3.5, 5.5, 8, 9, nan}), 0, nan, 0, 0.5, nan, nan, 2.5, nan, nan, nan)
	c.Direction = pwlr.Increasing
	near(t, "x to y when increasing", c.XToY([]float64{0.5, 1.5}), 0, 2, nan)

	var loaded pwlr.Curve
	if err := json.Unmarshal(must(json.Marshal(c)), &loaded); err != nil {
		t.Fatal(err)
	}
	near(t, "x to y once loaded", loaded.XToY([]float64{0.5, 1.5}), 0, 2, nan)
	if json.Unmarshal([]byte(`{"knots": [0, 1], "heights": [1]}`), new(pwlr.Curve)) == nil {
		t.Error("a curve with too few heights was loaded")
	}
}

func TestRefusals(t *testing.T) {
	four := []float64{0, 1, 2, 3}
	for want, c := range map[string]struct {
		pwlr.Model
		x, y []float64
	}{
		"the limit is 1000000":       {pwlr.Model{Gap: 1e-300}, four, four},
		"cannot be told apart":       {pwlr.Model{Gap: 1e-5}, affine(four, 1, 1e12), four},
		"3 segments need 6":          {pwlr.Model{Segments: 3}, four, four},
		"above the limit of 100":     {pwlr.Model{MaxSegments: 101}, four, four},
		"width 2 or more do not fit": {pwlr.Model{Segments: 2, MinWidth: 2}, four, four},
		"only one of":                {pwlr.Model{Gap: 1, Segments: 2}, four, four},
		"1 follows 2":                {pwlr.Model{Knots: []float64{2, 1}}, four, four},
		"Penalty is NaN":             {pwlr.Model{Penalty: nan}, four, four},
		"needs a direction":          {pwlr.Model{Monotone: true, Direction: pwlr.Either}, four, four},
		"every x is 2":               {pwlr.Model{}, []float64{2, 2}, four[:2]},
		"no rows":                    {pwlr.Model{}, nil, nil},
		"4 rows but y has 3":         {pwlr.Model{}, four, four[1:]},
		"x in row 2 is NaN":          {pwlr.Model{Gap: 1}, []float64{0, nan, -2, 3}, four},
		"y in row 3 is +Inf":         {pwlr.Model{Gap: 1}, four, []float64{0, 1, math.Inf(1), 3}},
		"y in row 4 is NaN":          {pwlr.Model{Segments: 2}, four, []float64{0, 1, 2, nan}},
		"table.Binary":               {pwlr.Model{}, four, nil},
		"y in row 1 is NaN":          {pwlr.Model{}, four, []float64{nan, 1, 2, 3}},
		"weight in row 1 is -1":      {pwlr.Model{Weights: graph.Vector(affine(four, 1, -1))}, four, four},
		"overflows":                  {pwlr.Model{Gap: 1}, four, affine(four, 1e200, 0)},
	} {
		_, err := c.Fit(t.Context(), graph.Vector(c.x), graph.Vector(c.y), optim.Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
