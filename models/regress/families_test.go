package regress_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/table"
)

const line, logit, logLinear = "a + b*x", "sigmoid(a + b*x)", "exp(a + b*x)"

// The values are from R's lm, glm, confint, glm.nb, rq, rlm and multinom. NaN is not compared.
// R interpolates its profiles, and stops rlm's scale at a fixed constant of four digits.
// The weights do not match the noise, so by default the weighted intervals would be wider than lm's.
func TestFamiliesAgreeWithR(t *testing.T) {
	for name, c := range map[string]struct {
		model                   regress.Model
		slope, stdError         float64
		lower, upper            float64
		logLikelihood, aic, bic float64
	}{
		"squared":           {regress.Model{Y: "y", Predict: line}, 1.9813581, 0.19751004, 1.5510206, 2.4116955, -19.261117, 44.522235, 46.439407},
		"formula":           {regress.Model{Loss: "(y - a - b*x)^2"}, 1.9813581, 0.19751004, 1.5510206, 2.4116955, -19.261117, 44.522235, 46.439407},
		"weighted":          {regress.Model{Y: "y", Predict: line, Weight: "w", Intervals: regress.Profile}, 2.120496, 0.17507965, 1.7390302, 2.5019618, -18.439157, 42.878314, 44.795486},
		"gaussian":          {regress.Model{Y: "y", Predict: line, Weight: "w", Loss: "gaussian"}, 2.120496, 0.17507965 * math.Sqrt(12.0/14), 1.7390302, 2.5019618, -18.439157, 42.878314, 44.795486},
		"HC3":               {regress.Model{Y: "y", Predict: line, Weight: "w", Intervals: regress.Sandwich}, 2.120496, 0.27647834, nan, nan, -18.439157, 42.878314, 44.795486},
		"logistic":          {regress.Model{Y: "z", Predict: logit, Loss: "logistic"}, 1.0559816, 0.58590098, 0.10250019, 2.5443555, -7.1286063, 18.257213, 19.535327},
		"shares":            {regress.Model{Y: "k/n", Predict: logit, Loss: "logistic", Weight: "n"}, 1.0645012, 0.17224813, 0.74791931, 1.4272289, -24.468614, 52.937229, 54.215344},
		"binomial":          {regress.Model{Y: "k", Predict: logit, Loss: "binomial(n)"}, 1.0645012, 0.17224813, 0.74791931, 1.4272289, -24.468614, 52.937229, 54.215344},
		"poisson":           {regress.Model{Y: "k", Predict: logLinear, Loss: "poisson"}, 0.5510164, 0.08558932, 0.38693484, 0.7232976, -37.654063, 79.308126, 80.586241},
		"weighted poisson":  {regress.Model{Y: "k", Predict: logLinear, Loss: "poisson", Weight: "w"}, 0.63069691, 0.080157262, nan, nan, -51.42017, 106.84034, 108.11845},
		"HC1":               {regress.Model{Y: "k", Predict: logLinear, Loss: "poisson", Intervals: regress.Sandwich}, 0.5510164, 0.11377137, nan, nan, -37.654063, 79.308126, 80.586241},
		"negative_binomial": {regress.Model{Y: "k", Predict: logLinear, Loss: "negative_binomial"}, 0.59795263, nan, nan, nan, -34.024271, 74.048542, 75.965714},
		"gamma":             {regress.Model{Y: "y", Predict: logLinear, Loss: "gamma"}, 0.39337397, nan, nan, nan, -20.2440491, 46.488098, 48.40527}, // At MASS's gamma.shape.
		"absolute":          {regress.Model{Y: "y", Predict: line, Loss: "absolute"}, 1.7027027, nan, nan, nan, -20.158219, 44.316437, 45.594552},
		"quantile":          {regress.Model{Y: "y", Predict: line, Loss: "quantile(0.7)", Weight: "w"}, 2.4, nan, nan, nan, -21.054077, 46.108155, nan},
		"huber":             {regress.Model{Y: "y", Predict: line, Loss: "huber"}, 1.9227584, nan, nan, nan, -19.374042, 44.748085, 46.665257},
		"softmax": {regress.Model{Y: "class", Predict: "[0, a + b*x, c + d*x]", Loss: "softmax", Params: starts(0, "a b c d")},
			1.4812484, 1.000768, nan, nan, -11.535251, 31.070501, 33.626731},
	} {
		f := fit(t, c.model, small())
		got := append(numbers(estimate(t, f, "b")), f.LogLikelihood, f.AIC, f.BIC)
		for i, want := range []float64{c.slope, c.stdError, c.lower, c.upper, c.logLikelihood, c.aic, c.bic} {
			ends := 1e-3 * c.stdError / want
			if tolerance := []float64{2e-5, 2e-5, ends, ends, 2e-5, 2e-5, 2e-5}[i]; !math.IsNaN(want) {
				near(t, name, tolerance, got[i:i+1], want)
			}
		}
	}
}

func everyFamily() []regress.Model {
	models := []regress.Model{
		{Y: "z", Predict: logit, Loss: "logistic"}, {Y: "k", Predict: logit, Loss: "binomial(n)"}, {Y: "k", Predict: logLinear, Loss: "poisson"},
		{Y: "k", Predict: logLinear, Loss: "negative_binomial"}, {Y: "y", Predict: logLinear, Loss: "gamma"}, {Y: "z", Predict: "[0, a + b*x]", Loss: "softmax"},
		{Y: "k", Predict: logLinear, Loss: "poisson", Intervals: regress.Sandwich}, {Y: "y", Predict: line, Intervals: regress.Sandwich},
		{Loss: "(y - a - b*x)^2"}, {Loss: "exp(a + b*x) - k*(a + b*x)", Likelihood: true}, {Y: "y", Predict: line, Sigma: "1/w"},
		{Y: "y", Predict: line, Priors: map[string]string{"b": "normal(1, 0.3)"}},
	}
	for _, loss := range []string{"squared", "absolute", "quantile(0.3)", "huber", "cauchy", "gaussian", "student_t"} {
		models = append(models, regress.Model{Y: "y", Predict: "a + b*(x - mean(x))", Loss: loss}, regress.Model{Y: "y", Predict: line, Loss: loss, Weight: "w"})
	}
	return models
}

func summary(t *testing.T, f *regress.Regression) []float64 {
	return slices.Concat(numbers(estimate(t, f, "a")), numbers(estimate(t, f, "b")), []float64{f.LogLikelihood, f.AIC, f.BIC, f.RSquared, f.ResidualSD, f.ReducedChiSquared, f.Scale})
}

func TestAFrequencyRepeatsItsRow(t *testing.T) {
	var rows []int
	for row, times := range column(t, small(), "times") {
		rows = append(rows, slices.Repeat([]int{row}, int(times))...)
	}
	for _, m := range everyFamily() {
		want := summary(t, fit(t, m, small().Take(rows)))
		m.Frequency = "times"
		near(t, m.Loss+" "+m.Weight, 1e-3, summary(t, fit(t, m, small())), want...)
	}
}

func TestAPrecisionsScaleDoesNotMatter(t *testing.T) {
	for _, loss := range []string{"squared", "gaussian", "student_t", "huber", "cauchy"} {
		m := regress.Model{Y: "y", Predict: line, Loss: loss, Weight: "w*(times > 0)"}
		want := summary(t, fit(t, m, small()))[:11]
		m.Weight = "1e6*w"
		times := column(t, small(), "times")
		near(t, loss, 1e-4, summary(t, fit(t, m, small().Filter(func(row int) bool { return times[row] > 0 })))[:11], want...)
	}
}

func TestAKnownSigmaIsNotRescaled(t *testing.T) {
	// R's weighted lm has a residual variance of 0.17507965² over the unscaled 1/Σw(x - x̄)².
	var mass, first, second float64
	for i, w := range column(t, small(), "w") {
		x := column(t, small(), "x")[i]
		mass, first, second = mass+w, first+w*x, second+w*x*x
	}
	unscaled := 1 / math.Sqrt(second-first*first/mass)
	rescaling := 0.17507965 / unscaled
	for _, loss := range []string{"squared", "gaussian"} {
		f := fit(t, regress.Model{Y: "y", Predict: line, Sigma: "1/sqrt(w)", Loss: loss}, small())
		near(t, loss, 1e-6, append(numbers(estimate(t, f, "b")), f.ReducedChiSquared),
			2.120496, unscaled, 2.120496-1.959964*unscaled, 2.120496+1.959964*unscaled, rescaling*rescaling)
	}
}

func TestAWeakPriorIsWeakInAnyUnits(t *testing.T) {
	data := generated("x y", 60, func(random *rand.Rand, _ int) []float64 {
		x := 0.01 * random.NormFloat64()
		return []float64{x, 0.02*x + 1e-4*random.NormFloat64()}
	})
	for _, loss := range []string{"squared", "huber", "cauchy", "absolute", "quantile(0.7)"} {
		m := regress.Model{Y: "y", Predict: line, Loss: loss}
		want := estimate(t, fit(t, m, data), "b")
		m.Priors = map[string]string{"b": "normal(0, 0.05)"}
		near(t, loss, 0.03, numbers(estimate(t, fit(t, m, data), "b")), numbers(want)...)

		// One as sure as the data meets them about half way.
		m.Priors["b"] = "normal(0.022, 0.0013)"
		if got := estimate(t, fit(t, m, data), "b"); math.Abs(got.Value-(want.Value+0.022)/2) > 0.4*math.Abs(want.Value-0.022) || !(got.StdError < min(want.StdError, 0.0013)) {
			t.Errorf("%s: %v, from %v without the prior", loss, got, want)
		}
	}
}

func TestSeveralResponsesHaveTheirOwnScales(t *testing.T) {
	data := generated("x u v", 400, func(random *rand.Rand, _ int) []float64 {
		x := random.Float64()
		return []float64{x, 1 + 2*x + 0.01*random.NormFloat64(), 2*x + 5*random.NormFloat64()}
	})
	m := regress.Model{Y: "[u, v]", Let: []regress.Term{{Name: "rise", Formula: "b*x"}}, Predict: "[a + rise, rise]", Loss: "gaussian"}
	f := fit(t, m, data)
	alone := fit(t, regress.Model{Y: "u", Predict: line, Loss: "gaussian"}, data)
	near(t, "the slope", 1e-2, numbers(estimate(t, f, "b")), numbers(estimate(t, alone, "b"))...)
	near(t, "the scales", 0.1, []float64{estimate(t, f, "gaussian.sd.u").Value, estimate(t, f, "gaussian.sd.v").Value}, 0.01, 5)
	answers := predict(t, f, table.Numbers("x", []float64{1}))
	near(t, "the predictions", 1e-2, slices.Concat(column(t, answers, "fit_u"), column(t, answers, "upper_v")), 3, 2)
}

func TestTheUnitsOfSeveralResponsesDoNotMatter(t *testing.T) {
	data := generated("x u v", 30, func(random *rand.Rand, i int) []float64 {
		x := 0.2 * float64(i)
		return []float64{x, math.Exp(-x) + 0.01*random.NormFloat64(), math.Sin(5*x)*math.Exp(-x) + 0.01*random.NormFloat64()}
	})
	for _, unit := range []string{"1", "1e-9"} {
		m := regress.Model{Y: "[u, " + unit + "*v]", Predict: "[exp(-k*x), " + unit + "*sin(w*x)*exp(-k*x)]", Loss: "gaussian", Params: regress.Unknowns("k", "w")}
		near(t, "in units of "+unit, 0.02, fit(t, m, data).Fit.X[:2], 1, 5)
	}
}

func TestOutliersDoNotLeadTheSearchAstray(t *testing.T) {
	data := generated("x y", 120, func(random *rand.Rand, i int) []float64 {
		x, y := 0.1*float64(i), 0.05*random.NormFloat64()
		if i == 20 || i == 21 {
			y += 40
		}
		return []float64{x, y + 3*math.Exp(-(x-8)*(x-8))}
	})
	for _, loss := range []string{"cauchy", "student_t"} { // Huber's loss is truly lowest on the outliers.
		f := fit(t, regress.Model{Y: "y", Predict: "a*exp(-((x - at)/width)^2)", Loss: loss, Params: regress.Unknowns("a", "at", "width")}, data)
		near(t, loss, 0.02, []float64{estimate(t, f, "a").Value, estimate(t, f, "at").Value}, 3, 8)
	}
}
