package regress_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

func noises() *table.Table {
	return generated("x even widening count clumped", 300, func(random *rand.Rand, _ int) []float64 {
		x, e := random.ExpFloat64(), random.NormFloat64()
		count := func(mean float64) float64 { return distuv.Poisson{Lambda: mean, Src: random}.Rand() }
		return []float64{x, 2*x + e, 2*x + (0.2+x)*e, count(math.Exp(2 + x/4)), count(math.Exp(2+x/4) * random.ExpFloat64())}
	})
}

func TestDefaultIntervalsAllowForUnevenNoise(t *testing.T) {
	for y, kind := range map[string]regress.Intervals{"even": regress.Profile, "widening": regress.Sandwich} {
		by := func(kind regress.Intervals) *regress.Regression {
			return fit(t, regress.Model{Y: y, Predict: "a + b*x", Params: starts(0, "a b"), Intervals: kind}, noises())
		}
		got, want := by(""), by(kind)
		if got.Intervals != kind || (got.Warnings != nil) != (kind == regress.Sandwich) {
			t.Errorf("%s has %s intervals, and warns %q", y, got.Intervals, got.Warnings)
		}
		b, at := estimate(t, want, "b"), table.Numbers("x", []float64{4})
		near(t, y, 1e-6, numbers(estimate(t, got, "b")), b.Value, estimate(t, by(regress.Wald), "b").StdError, b.Lower, b.Upper)
		near(t, y+"'s band", 1e-6, column(t, predict(t, got, at), "lower"), column(t, predict(t, want, at), "lower")...)
	}
}

func TestAWidenedIntervalKeepsItsSkew(t *testing.T) {
	data := generated("x y", 40, func(random *rand.Rand, i int) []float64 {
		mean := 315 / (1 + math.Exp((32-float64(i))/8))
		return []float64{float64(i), mean + mean*mean/4000*random.NormFloat64()}
	})
	by := func(kind regress.Intervals) optim.Estimate {
		m := regress.Model{Y: "y", Predict: "top*sigmoid((x - middle)/scale)", Params: regress.Unknowns("top", "middle", "scale"), Intervals: kind}
		return estimate(t, fit(t, m, data), "top")
	}
	got, classical := by(""), by(regress.Profile)
	if !(got.Lower < classical.Lower && got.Upper > classical.Upper && got.Upper-got.Value > 1.3*(got.Value-got.Lower)) {
		t.Errorf("%v is widened to %v", classical, got)
	}
}

func TestErrorsThatUnevenNoiseEnlargesAreNamed(t *testing.T) {
	data := generated("x y", 400, func(random *rand.Rand, i int) []float64 {
		x := float64(i) / 400
		return []float64{x, x + (0.05+x)*random.NormFloat64()/10}
	})
	f := fit(t, regress.Model{Y: "y", Predict: line, Params: starts(0, "a b")}, data)
	if !strings.Contains(strings.Join(f.Warnings, "; "), "some errors are too large") {
		t.Error(f.Warnings)
	}
}

func TestOverdispersionIsNamed(t *testing.T) {
	for y, named := range map[string]bool{"count": false, "clumped": true} {
		f := fit(t, regress.Model{Y: y, Predict: "exp(a + b*x)", Loss: "poisson", Params: starts(0, "a b")}, noises())
		if strings.Contains(strings.Join(f.Warnings, "; "), "overdispersed") != named {
			t.Errorf("%s warns %q", y, f.Warnings)
		}
	}
}

func TestTheBandOfANewRowFollowsUnevenNoise(t *testing.T) {
	f := fit(t, regress.Model{Y: "widening", Predict: "a + b*x", Params: starts(0, "a b")}, noises())
	xs := []float64{0.1, 0.5, 1, 2, 4}
	answers := predict(t, f, table.Numbers("x", xs))
	for i, x := range xs {
		half := (column(t, answers, "upper_observed")[i] - column(t, answers, "lower_observed")[i]) / 2
		near(t, "its half width", 0.3, []float64{half}, 1.96*(0.2+x))
	}
}

func TestLeverageIsNotTakenForUnevenNoise(t *testing.T) {
	data := generated("level x y", 3000, func(random *rand.Rand, i int) []float64 {
		x := float64(i % 5)
		return []float64{float64(i / 5), x, 5*math.Exp(-x) + 0.1*random.NormFloat64()}
	})
	m := regress.Model{Y: "y", Predict: "a*exp(-k*x)", Params: starts(1, "a k"), Per: map[string]string{"a": "level"}}
	if f := fit(t, m, data); f.Warnings != nil {
		t.Error(f.Warnings)
	}
}

// The classical interval holds the slope in about 71% of these samples.
func TestFewRowsOfGrowingNoiseAreMostlyCovered(t *testing.T) {
	const samples, rows = 200, 15
	for growth, want := range map[float64]struct{ covered, widened int }{5: {168, samples}, 0: {184, 16}} {
		data := generated("sample x y", samples*rows, func(random *rand.Rand, i int) []float64 {
			x := random.ExpFloat64()
			return []float64{float64(i / rows), x, 2*x + (1+growth*x)*random.NormFloat64()}
		})
		groups, err := regress.Model{Y: "y", Predict: line, Params: starts(0, "a b")}.FitGroups(t.Context(), data, optim.Options{}, "sample")
		covered, widened := 0, 0
		for _, g := range groups {
			if b := estimate(t, g.Regression, "b"); b.Lower < 2 && 2 < b.Upper {
				covered++
			}
			if g.Regression.Intervals == regress.Sandwich {
				widened++
			}
		}
		if err != nil || covered < want.covered || widened > want.widened {
			t.Errorf("at a growth of %g, %d of %d are covered and %d widened; %v", growth, covered, samples, widened, err)
		}
	}
}
