package pwlr_test

import (
	"encoding/json"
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

// bent has x from 0 to 1, a slope of 2 that changes by bend at 0.6, and AR(1) noise of variance 1.
func bent(seed uint64, n int, bend, memory float64) (x, y []float64) {
	r := rand.New(rand.NewPCG(seed, 4))
	x, e := floats.Span(make([]float64, n), 0, 1), r.NormFloat64()
	for _, at := range x {
		e = memory*e + math.Sqrt(1-memory*memory)*r.NormFloat64()
		y = append(y, 2*at+bend*max(at-0.6, 0)+e)
	}
	return x, y
}

// share is that of some seeds for which something holds.
func share(t *testing.T, seeds uint64, holds func(seed uint64) bool) (share float64) {
	if testing.Short() {
		t.Skip("a simulation")
	}
	for seed := range seeds {
		if holds(seed) {
			share += 1 / float64(seeds)
		}
	}
	return share
}

func TestStraightLinesSeldomGetABreakAndBentOnesDo(t *testing.T) {
	for _, c := range []struct {
		rows                      int
		bend, memory, least, most float64
	}{{10, 0, 0, 0, 0.1}, {20, 0, 0, 0, 0.1}, {100, 0, 0.6, 0, 0.1}, {50, 12, 0, 0.9, 1.01}} {
		found := share(t, 50, func(seed uint64) bool {
			x, y := bent(seed, c.rows, c.bend, c.memory)
			curve := fit(t, pwlr.Model{MaxSegments: 3}, x, y)
			if (len(curve.Knots) > 2) != (curve.PValue < 0.05) {
				t.Errorf("seed %d: p is %g, but the knots are %v", seed, curve.PValue, curve.Knots)
			}
			return len(curve.Knots) > 2
		})
		if found < c.least || found > c.most {
			t.Errorf("%+v: a share of %.2f get a break", c, found)
		}
	}
}

func TestThePValueIsUniformOnStraightLines(t *testing.T) {
	below := share(t, 600, func(seed uint64) bool {
		x, y := bent(seed, 12, 0, 0)
		return fit(t, pwlr.Model{Segments: 2, Independent: true}, x, y).PValue < 0.1
	})
	near(t, "the share below 0.1", []float64{below}, 0.04, 0.09)
}

func TestOneOutlierIsNoBreak(t *testing.T) {
	x, y := bent(1, 60, 0, 0)
	y[31] += 12
	near(t, "knots", fit(t, pwlr.Model{MaxSegments: 5}, x, y).Knots, 0, 0, 1)
}

func TestIntervalsCoverUnderCorrelationAndRobustLosses(t *testing.T) {
	for loss, memory := range map[string]float64{"squared": 0.6, "huber": 0} {
		var slope, band float64
		const seeds = 100
		breaks := share(t, seeds, func(seed uint64) bool {
			x, y := bent(seed, 100, 12, memory)
			if loss == "huber" {
				y[seed] += 50
			}
			c := fit(t, pwlr.Model{Segments: 2, Loss: loss}, x, y)
			u := uncertainty(t, c, 0.9)
			if lower, upper, _ := u.Band.Interval(c, pwlr.Rows{X: []float64{0.3}}); lower[0] < 0.6 && 0.6 < upper[0] {
				band++
			}
			if covers(u.Slopes[0], 2) {
				slope++
			}
			return covers(u.Breaks[0], 0.6)
		})
		near(t, loss+": breaks, slopes and bands that cover", []float64{breaks, slope / seeds, band / seeds}, 0.08, 0.9, 0.9, 0.9)
	}
}

// The variance of a median's slope is π/2 times that of least squares, on normal noise.
func TestTheErrorOfAQuantilesSlope(t *testing.T) {
	x, y := bent(2, 4000, 0, 0)
	u := uncertainty(t, fit(t, pwlr.Model{Gap: 1, Loss: "absolute"}, x, y), 0.95)
	near(t, "the error", stdErrors(u.Slopes), 0.007, math.Sqrt(math.Pi/2*12/4000))
}

func TestWhatIsNotIdentifiedIsNamed(t *testing.T) {
	x, y := bent(3, 40, 0, 0)
	m := pwlr.Model{Segments: 2, Covariates: []pwlr.Covariate{{Name: "twice x", Values: graph.Vector(affine(x, 2, 1))}}}
	u := uncertainty(t, fit(t, m, x, y), 0.95)
	if !slices.Contains(u.Unidentified, "break 1") || !slices.Contains(u.Unidentified, "twice x") || !math.IsNaN(u.Coefficients[0].StdError) {
		t.Errorf("got %+v", u)
	}
	if b := u.Breaks[0]; b.Lower < 0 || b.Upper > 1 {
		t.Errorf("the interval %+v leaves the data", b)
	}
	u = uncertainty(t, fit(t, pwlr.Model{Knots: []float64{0.5, 2, 3}}, x, y), 0.95)
	if !slices.Equal(u.Unidentified, []string{"slope 3"}) {
		t.Errorf("a segment with no rows gives %q", u.Unidentified)
	}
}

func TestSigmaAndFrequencyInTheErrors(t *testing.T) {
	x, y := bent(4, 30, 20, 0)
	m := pwlr.Model{Segments: 2, Independent: true}
	want := uncertainty(t, fit(t, m, slices.Repeat(x, 3), slices.Repeat(y, 3)), 0.95)
	m.Frequency = graph.Vector(affine(x, 0, 3))
	got := uncertainty(t, fit(t, m, x, y), 0.95)
	near(t, "with frequencies", append(stdErrors(got.Slopes), got.Breaks[0].Upper), 1e-4, append(stdErrors(want.Slopes), want.Breaks[0].Upper)...)

	known := pwlr.Model{Gap: 3, Sigma: graph.Vector([]float64{7, 7, 7, 7})}
	near(t, "with sigma", stdErrors(uncertainty(t, fit(t, known, []float64{0, 1, 2, 3}, []float64{0, 2, 1, 3}), 0.95).Slopes), 1e-12, 7/math.Sqrt(5))
}

func TestABandSurvivesJSON(t *testing.T) {
	x, y := bent(5, 50, 10, 0)
	c := fit(t, pwlr.Model{Knots: []float64{0.6, 2, 3}}, x, y)
	var loaded pwlr.Band
	if err := json.Unmarshal(must(json.Marshal(uncertainty(t, c, 0.95).Band)), &loaded); err != nil {
		t.Fatal(err)
	}
	lower, upper, err := loaded.Interval(c, pwlr.Rows{X: []float64{0.3, 2.5}})
	if mean := c.Predict([]float64{0.3})[0]; err != nil || !(lower[0] < mean && mean < upper[0]) || !math.IsNaN(lower[1]) {
		t.Errorf("got %v to %v, %v", lower, upper, err)
	}
}

func TestReplicatesThatShareABatchAreNoEvidenceOfABreak(t *testing.T) {
	found := share(t, 60, func(seed uint64) bool {
		at, batches := bent(seed, 8, 0, 0)
		_, own := simulate(seed, 48, 0.5, []float64{0, 1}, []float64{0, 0})
		return len(fit(t, pwlr.Model{MaxSegments: 3}, slices.Repeat(at, 6), floats.AddTo(own, own, slices.Repeat(batches, 6))).Knots) > 2
	})
	near(t, "the share with a break", []float64{found}, 0.07, 0.05)
}

func TestNoiseThatGrowsAlongXIsNoEvidenceOfABreak(t *testing.T) {
	for bend, want := range map[float64]float64{0: 0.05, -3: 0.95} {
		found := share(t, 60, func(seed uint64) bool {
			r, x, y := rand.New(rand.NewPCG(seed, 5)), make([]float64, 60), make([]float64, 60)
			for i := range x {
				x[i] = math.Exp(r.NormFloat64())
				y[i] = x[i]*(1+0.3*r.NormFloat64()) + bend*max(x[i]-1.5, 0)
			}
			return len(fit(t, pwlr.Model{MaxSegments: 3}, x, y).Knots) > 2
		})
		near(t, "the share with a break", []float64{found}, 0.1, want)
	}
}

func TestARunOfZerosOrOnesIsSeldomABreak(t *testing.T) {
	found := share(t, 100, func(seed uint64) bool {
		r, x, y := rand.New(rand.NewPCG(seed, 6)), floats.Span(make([]float64, 60), -1.5, 1.5), make([]float64, 60)
		for i := range x {
			if r.Float64()*(1+math.Exp(-x[i])) < 1 {
				y[i] = 1
			}
		}
		return len(must(pwlr.Model{MaxSegments: 2, Loss: "logistic"}.Fit(t.Context(), graph.Vector(x), graph.Vector(y), optim.Options{})).Knots) > 2
	})
	near(t, "the share with a break", []float64{found}, 0.04, 0.04)
}

func TestIntervalsCoverWhereTheNoiseIsGreatest(t *testing.T) {
	covered := share(t, 100, func(seed uint64) bool {
		x, y := bent(seed, 100, 0, 0)
		for i := range x {
			y[i] = (y[i]-2*x[i])*math.Exp(3*x[i]) + 200*max(x[i]-0.7, 0)
		}
		return covers(uncertainty(t, fit(t, pwlr.Model{Segments: 2}, x, y), 0.9).Slopes[1], 200)
	})
	near(t, "the share that cover", []float64{covered}, 0.07, 0.9)
}

func TestNoiseThatAPretestMissesIsSeldomABreak(t *testing.T) {
	for name, draw := range map[string]func(seed uint64) (x, y []float64){
		"30 correlated rows": func(seed uint64) (x, y []float64) { return bent(seed, 30, 0, 0.8) },
		"batches at six x": func(seed uint64) (x, y []float64) {
			at, batches := bent(seed, 6, 0, 0)
			_, own := simulate(seed, 30, 1, []float64{0, 1}, []float64{0, 0})
			return slices.Repeat(at, 5), floats.AddTo(own, own, slices.Repeat(batches, 5))
		},
		"strong batches at six x": func(seed uint64) (x, y []float64) {
			at, batches := bent(seed, 6, 0, 0)
			_, own := simulate(seed, 30, 0.4, []float64{0, 1}, []float64{0, 0})
			return slices.Repeat(at, 5), floats.AddTo(own, own, slices.Repeat(batches, 5))
		},
		"noise in proportion to a very skewed x": func(seed uint64) (x, y []float64) {
			r := rand.New(rand.NewPCG(seed, 7))
			for range 40 {
				at := math.Exp(2 * r.NormFloat64())
				x, y = append(x, at), append(y, at*(1+0.3*r.NormFloat64()))
			}
			return x, y
		},
	} {
		found := share(t, 100, func(seed uint64) bool {
			x, y := draw(seed)
			return len(fit(t, pwlr.Model{MaxSegments: 2}, x, y).Knots) > 2
		})
		near(t, name+": the share with a break", []float64{found}, 0.05, 0.05)
	}
}

func TestAQuietStretchDoesNotInflateTheErrorsElsewhere(t *testing.T) {
	for _, quiet := range []float64{0, 1e-4, 0.01, 0.1} {
		for seed := range uint64(10) {
			x, y := bent(seed, 150, 0, 0)
			for i := range x {
				if y[i] -= 2 * x[i]; x[i] > 0.4 {
					y[i] *= quiet
				}
				y[i] += 100 * max(0.4-x[i], 0)
			}
			truth := math.Sqrt(12.0/60) / 0.4 // Of a slope from 60 rows over 0.4, with a noise of 1.
			got := uncertainty(t, fit(t, pwlr.Model{Segments: 2}, x, y), 0.95).Slopes[0].StdError
			if !(got > truth/2.5 && got < 2.5*truth) {
				t.Errorf("beside a noise of %g, seed %d: the slope's error is %g, want about %g", quiet, seed, got, truth)
			}
		}
	}
}

func TestAVerdictThatRestsOnTheBatchesSaysSo(t *testing.T) {
	for _, c := range []struct {
		means    []float64
		segments int
		warning  string
	}{
		{[]float64{0, 0, 0, 1.6, 3.2}, 1, "would be significant"},
		{[]float64{0, 0, 0, 20, 40}, 2, ""},
		{[]float64{0, 0, 20, 40}, 2, "pass through the mean"},
	} {
		var x, y []float64
		for i, mean := range c.means {
			x, y = append(x, slices.Repeat([]float64{float64(i)}, 4)...), append(y, mean-1.2, mean-0.4, mean+0.4, mean+1.2)
		}
		curve := fit(t, pwlr.Model{MaxSegments: 2}, x, y)
		if got := strings.Join(curve.Warnings, ""); len(curve.Knots) != c.segments+1 || !strings.Contains(got, c.warning) || (got == "") != (c.warning == "") {
			t.Errorf("%v: the knots are %v, and the warnings %q", c.means, curve.Knots, got)
		}
		if u, err := curve.Uncertainty(0.95); err != nil || !strings.Contains(strings.Join(u.Warnings, ""), c.warning) {
			t.Errorf("%v: the errors lack the curve's warning: %v, %v", c.means, u, err)
		}
	}
}
