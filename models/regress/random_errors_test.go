package regress_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// With next to no noise within the levels, they are a normal sample with a line through it, whose intervals are exact.
func TestFewLevelsHaveTheIntervalsOfASmallSample(t *testing.T) {
	const levels, each = 6, 8
	data := generated("g w x y", levels*each, func(random *rand.Rand, i int) []float64 {
		g, x := float64(i/each), float64(i%each)-3.5
		return []float64{g, math.Mod(g, 2), x, math.Sin(2*g) + x + 0.01*random.NormFloat64()}
	})
	chi, between := distuv.ChiSquared{K: levels - 2}, distuv.StudentsT{Sigma: 1, Nu: levels - 2}
	within := distuv.StudentsT{Sigma: 1, Nu: levels*(each-1) - 1}
	for _, kind := range []regress.Intervals{regress.Profile, regress.Wald} {
		f := fit(t, regress.Model{Y: "y", Predict: line + " + c*w", Params: starts(0, "a b c"), Random: map[string][]string{"a": {"g"}}, Intervals: kind}, data)
		sd, b, c := estimate(t, f, "a.sd.g"), estimate(t, f, "b"), estimate(t, f, "c")
		near(t, fmt.Sprint("the ", kind, " intervals"), 1e-3, []float64{sd.Lower / sd.Value, sd.Upper / sd.Value, (c.Upper - c.Value) / c.StdError},
			math.Sqrt(levels/chi.Quantile(0.975)), math.Sqrt(levels/chi.Quantile(0.025)), between.Quantile(0.975)*math.Sqrt(levels/between.Nu))
		near(t, "the multiple within the levels", 1e-2, []float64{(b.Upper - b.Value) / b.StdError}, within.Quantile(0.975)*math.Sqrt(1+1/within.Nu))
	}
}

func TestThreeEffectsHavePlainCorrelations(t *testing.T) {
	const levels, each = 12, 6
	deviation := func(g, k float64) float64 { return math.Sin(g) + math.Cos((2+k)*g+k) }
	data := generated("g x z y", levels*each, func(random *rand.Rand, i int) []float64 {
		g, x, z := float64(i/each), random.NormFloat64(), random.NormFloat64()
		return []float64{g, x, z, deviation(g, 0) + deviation(g, 1)*x + deviation(g, 2)*z + 0.01*random.NormFloat64()}
	})
	f := fit(t, regress.Model{
		Y: "y", Predict: line + " + c*z", Params: starts(0, "a b c"), Random: map[string][]string{"a": {"g"}, "b": {"g"}, "c": {"g"}}, Correlated: true, Intervals: regress.Wald,
		Derived: []regress.Term{{Name: "twice", Formula: "2*`b.cor.c.g`"}},
	}, data)
	var b, c []float64
	for g := range levels {
		b, c = append(b, deviation(float64(g), 1)), append(c, deviation(float64(g), 2))
	}
	want, got := stat.Correlation(b, c, nil), estimate(t, f, "b.cor.c.g")
	near(t, "the correlation", 0.02, []float64{got.Value, estimate(t, f, "twice").Value, got.StdError}, want, 2*want, (1-want*want)/math.Sqrt(levels))
	if !(got.Lower > -1 && got.Lower < want && want < got.Upper && got.Upper < 1) {
		t.Errorf("got %v", got)
	}
}

// In a linear model with known variances, the errors of all the coefficients are the inverse of Henderson's matrix.
func TestALevelsBandIsThatOfTheMixedModelEquations(t *testing.T) {
	const rows, gs, hs = 140, 10, 7
	data := generated("g h x y", rows, func(random *rand.Rand, i int) []float64 {
		g, h, x := float64(i%gs), float64(i%hs), 1+random.NormFloat64()
		return []float64{g, h, x, math.Sin(g) + math.Cos(2*h) + (2+math.Sin(g+0.7))*x + 0.3*random.NormFloat64()}
	})
	f := fit(t, regress.Model{Y: "y", Predict: line, Random: map[string][]string{"a": {"g", "h"}, "b": {"g"}}, Correlated: true, Intervals: regress.Wald}, data)
	value := func(name string) float64 { return estimate(t, f, name).Value }
	const size = 2 + 2*(gs+1) + hs // With one level of g that has no rows.
	design := func(g, h, x float64) *mat.VecDense {
		row := make([]float64, size)
		row[0], row[1], row[2+2*int(g)], row[3+2*int(g)], row[size-hs+int(h)] = 1, x, 1, x, 1
		return mat.NewVecDense(size, row)
	}
	henderson, a, b, rho := mat.NewSymDense(size, nil), value("a.sd.g"), value("b.sd.g"), value("a.cor.b.g")
	for i := 2; i < size-hs; i += 2 {
		henderson.SetSym(i, i, 1/(a*a*(1-rho*rho)))
		henderson.SetSym(i+1, i+1, 1/(b*b*(1-rho*rho)))
		henderson.SetSym(i, i+1, -rho/(a*b*(1-rho*rho)))
	}
	for i := size - hs; i < size; i++ {
		henderson.SetSym(i, i, math.Pow(value("a.sd.h"), -2))
	}
	for i, x := range column(t, data, "x") {
		henderson.SymRankOne(henderson, math.Pow(value("gaussian.sd"), -2), design(float64(i%gs), float64(i%hs), x))
	}
	var inverse mat.Dense
	if err := inverse.Inverse(henderson); err != nil {
		t.Fatal(err)
	}

	kept, err := f.Predictor()
	text, _ := json.Marshal(kept)
	var p regress.Predictor
	if err = cmp.Or(err, json.Unmarshal(text, &p)); err != nil {
		t.Fatal(err)
	}
	p.Uncertainty.DegreesOfFreedom, p.Rows = 0, optim.Sample{} // So that a band is 1.96 standard errors.
	g, h, x := []float64{0, 3, gs}, []float64{1, 5, 2}, []float64{-1, 2, 1}
	at, _ := table.New(table.Numbers("g", g), table.Numbers("h", h), table.Numbers("x", x))
	answers, err := p.Predict(at)
	if err != nil {
		t.Fatal(err)
	}
	var want []float64
	for i := range g {
		row := design(g[i], h[i], x[i])
		want = append(want, 1.96*math.Sqrt(mat.Inner(row, &inverse, row)))
	}
	halves := slices.Clone(column(t, answers, "upper"))
	floats.Sub(halves, column(t, answers, "fit"))
	near(t, "the band", 0.02, halves, want...) // The errors of the variances add a little.

	p.Covariances[0].Values = nil
	if _, err := p.Predict(at); err == nil {
		t.Error("a damaged predictor gave a band")
	}
}
