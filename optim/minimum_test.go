package optim_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/optimize"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

// halving is a user's method: steepest descent that halves its step until the loss falls.
type halving struct{ o *optim.Objective }

func (halving) Start(o *optim.Objective, _ *optim.Point) (optim.Stepper, error) {
	return halving{o}, nil
}

func (h halving) Step(at *optim.Point) (bool, error) {
	trial := optim.Point{X: make([]float64, len(at.X))}
	for rate := 1.0; rate > 1e-12; rate /= 2 {
		for i, x := range at.X {
			trial.X[i] = min(max(x-rate*at.Gradient[i], h.o.Lower[i]), h.o.Upper[i])
		}
		if err := h.o.Evaluate(&trial); err != nil || trial.Loss < at.Loss {
			*at = trial
			return err == nil, err
		}
	}
	return false, nil
}

var bfgs = optim.Gonum(func() optimize.Method { return &optimize.BFGS{} })

func normals(random *rand.Rand, n int) []float64 {
	return generate(n, func(int) float64 { return random.NormFloat64() })
}

func zeros(dims ...int) graph.Expr {
	return graph.Array{Shape: dims, Data: make([]float64, graph.Shape(dims).Size())}.Expr()
}

func TestEveryMethodLeavesASaddle(t *testing.T) {
	for _, c := range []struct {
		loss    string
		start   []float64
		minimum float64
	}{
		{"(x1*x2 - 1)^2 + 1", []float64{0, 0}, 1},
		{"(x1*x2*x3 - 1)^2 + 1", []float64{0, 0, 0}, 1},
		{"(x1^2 - 1)^2 + (x1/10)^2", []float64{0}, 0.009975},
		{"(x1 - 1)^2 + (x2^2 - 1)^2 + (x2/10)^2", []float64{3, 0}, 0.009975},
		{"0.3*(x1 + x2)^2 + 0.3*cos(x1 - x2)", []float64{1, 1}, -0.3},
	} {
		for _, opts := range []optim.Options{
			{}, {Method: optim.LBFGS{}}, {Method: optim.Adam{}}, {Method: optim.SGD{}}, {Method: halving{}}, {Method: bfgs},
			{Tolerance: 1e-9}, {GradientTolerance: 1e-7},
		} {
			opts.NoSearch = true
			r := fit(t, numbered(c.start...).sum(t, c.loss), opts)
			wantStatus(t, r, optim.Converged)
			wantClose(t, c.loss+" by "+r.Method, r.Loss, c.minimum, 1e-6)
		}
	}
}

func TestAMixtureWithEqualStartsSplits(t *testing.T) {
	for seed := range uint64(10) {
		random := seeded(seed)
		y := generate(300, func(i int) float64 { return 55 + 25*float64(min(i%int(2+seed%3), 1)) + 6*random.NormFloat64() })
		loss := func(m1, m2 float64) graph.Expr {
			scope := names{"y": graph.Vector(y), "p": graph.NewParam("p", 0.5, graph.Bounds(0, 1))}.withParams(map[string]float64{"m1": m1, "m2": m2})
			for _, name := range []string{"s1", "s2"} {
				scope[name] = graph.NewParam(name, 10, graph.Bounds(0, math.Inf(1)))
			}
			return scope.sum(t, "-logsumexp(log(p) + normal_logpdf((y - m1)/s1) - log(s1), log(1 - p) + normal_logpdf((y - m2)/s2) - log(s2))")
		}
		opts := optim.Options{NoSearch: true}
		r := fit(t, loss(70, 70), opts)
		wantStatus(t, r, optim.Converged)
		wantClose(t, fmt.Sprint("the loss for seed ", seed), r.Loss, fit(t, loss(55, 80), opts).Loss, 1e-8)
	}
}

func TestALargeFactorisationLeavesZero(t *testing.T) {
	const rows, columns, rank = 150, 100, 3
	random := seeded(1)
	factor := func(n, m int) graph.Expr { return graph.Abs(graph.Vector(normals(random, n*m))).Reshape(n, m) }
	data := must(factor(rows, rank).MatMul(factor(rank, columns)).Add(factor(rows, columns).Times(0.01)).Value())(t).Expr()
	loss := func(left, right graph.Expr, options ...graph.ParamOption) graph.Expr {
		return graph.Sum(graph.Square(data.Sub(graph.NewArrayParam("u", left, options...).MatMul(graph.NewArrayParam("v", right, options...)))))
	}
	want := fit(t, loss(factor(rows, rank), factor(rank, columns)), optim.Options{}).Loss
	for name, c := range map[string]struct {
		loss      graph.Expr
		opts      optim.Options
		tolerance float64
	}{
		"zeros":       {loss(zeros(rows, rank), zeros(rank, columns)), optim.Options{}, 1e-8},
		"ones":        {loss(zeros(rows, rank).Plus(1), zeros(rank, columns).Plus(1)), optim.Options{}, 1e-8},
		"nonnegative": {loss(zeros(rows, rank), zeros(rank, columns), graph.Bounds(0, math.Inf(1))), optim.Options{}, 0.01},
		"adam":        {loss(zeros(rows, rank), zeros(rank, columns)), optim.Options{Method: optim.Adam{Rate: 0.03}, Schedule: optim.Cosine, MaxIterations: 2000}, 0.01},
	} {
		r := fit(t, c.loss, c.opts)
		t.Logf("%s: %d evaluations", name, r.Evaluations)
		if wantClose(t, name, r.Loss, want, c.tolerance); !r.Status.OK() {
			t.Errorf("%s: %s", name, r.Reason)
		}
	}
}

// groups has the columns x and z of noise, the indicator g of every fourth row, and outcomes that g or x separates.
func groups(seed uint64, n int) names {
	random := seeded(seed)
	x, z := normals(random, n), normals(random, n)
	indicator := func(holds func(i int) bool) []float64 {
		return generate(n, func(i int) float64 { return map[bool]float64{true: 1}[holds(i)] })
	}
	return names{}.withColumns(map[string][]float64{
		"x": x, "z": z, "g": indicator(func(i int) bool { return i%4 == 0 }),
		"split": indicator(func(i int) bool { return x[i] > 0.3 }),
		"quasi": indicator(func(i int) bool { return i%4 == 0 || z[i]+2*random.NormFloat64() > 0 }),
		"mixed": indicator(func(i int) bool { return z[i]+2*random.NormFloat64() > 0 }),
		"count": generate(n, func(i int) float64 { return float64(min(i%4, 1) * random.IntN(9)) }),
		"even":  generate(n, func(int) float64 { return 2*random.Float64() - 1 }),
		"t":     generate(n, func(i int) float64 { return float64(i) / 10 }),
	})
}

func logistic(logit, y string) string {
	return fmt.Sprintf("softplus((1 - 2*%s)*(%s))", y, logit)
}

func TestParametersOnTheirWayToInfinityAreNamed(t *testing.T) {
	type values = map[string]float64
	ab, abc := values{"a": 0, "b": 0}, values{"a": 0, "b": 0, "c": 0}
	for _, c := range []struct {
		name, loss   string
		start        values
		positive     []string
		entry, cause string
	}{
		{"complete", logistic("a + b*x", "split"), ab, nil, "b", "separated"},
		{"complete, in odd units", logistic("a + b*(1e6*x + 3e6)", "split"), ab, nil, "b", "separated"},
		{"complete, with a positive slope", logistic("a + b*x", "split"), values{"a": 0, "b": 1}, []string{"b"}, "b", "separated"},
		{"complete, as a probit", "-normal_logcdf((2*split - 1)*(a + b*x))", ab, nil, "b", "infinity"},
		{"complete, as a probability that rounds to 1", "-log(where(split, normal_cdf(a + b*x), 1 - normal_cdf(a + b*x)))", ab, nil, "b", "separated"},
		{"quasi", logistic("a + b*z + c*g", "quasi"), abc, nil, "c", "separated"},
		{"quasi, started far out", logistic("a + b*z + c*g", "quasi"), values{"a": 0, "b": 0, "c": 80}, nil, "c", "separated"},
		{"quasi, in the baseline", logistic("a + b*z + c*(1 - g)", "quasi"), abc, nil, "c", "separated"},
		{"quasi, with a redundancy", logistic("a + b*z + c*g + d*(1 - g)", "quasi"), values{"a": 0, "b": 0, "c": 0, "d": 0}, nil, "c", "separated"},
		{"softmax", "logsumexp(0, a + b*x, c) - split*(a + b*x) - (1 - split)*mixed*c", abc, nil, "b", "infinity"},
		{"zero counts", "exp(a + b*z + c*g) - count*(a + b*z + c*g)", abc, nil, "c", "zero"},
		{"zero counts in the baseline", "exp(a + c*(1 - g)) - count*(a + c*(1 - g))", values{"a": 0, "c": 0}, nil, "a", "zero"},
		{"zero counts, by a positive divisor", "a/c^g - count*log(a/c^g)", values{"a": 1, "c": 1}, []string{"a", "c"}, "c", "infinity"},
		{"degrees of freedom", "log(s) + (n + 1)/2*log1p((even/s)^2/n) + log(n)/2 + lgamma(n/2) - lgamma((n + 1)/2)", values{"s": 1, "n": 5}, []string{"s", "n"}, "n", "infinity"},
		{"saturation of a line, positive", "(t + t^2/100 + z/10 - a*t/(b + t))^2", values{"a": 5, "b": 5}, []string{"a", "b"}, "b", "limit"},
		{"an instant decay", "((t == 0) - (t > 0)/100 - a*exp(-b*t))^2", values{"a": 1, "b": 1}, nil, "b", "limit"},
	} {
		for seed := range uint64(4) {
			for method, opts := range map[string]optim.Options{
				"default": {}, "lbfgs": {Method: optim.LBFGS{}}, "tolerance": {Tolerance: 1e-8}, "gradient": {GradientTolerance: 1e-5}, "bfgs": {Method: bfgs},
			} {
				if opts.NoSearch = true; method == "bfgs" && c.entry == "n" {
					continue // It leaps to 1e14, where the two log gammas leave only rounding.
				}
				r := fit(t, groups(seed, 60+40*int(seed)).withParams(c.start, c.positive...).sum(t, c.loss), opts)
				if r.Status != optim.Stalled || !slices.Contains(r.Diverging, c.entry) || !strings.Contains(r.Reason, c.cause) || r.Iterations > 3000 {
					t.Errorf("%s, seed %d, %s: %s at %.4g after %d, with %v diverging: %s", c.name, seed, method, r.Status, r.X, r.Iterations, r.Diverging, r.Reason)
				}
			}
		}
	}
}

func TestSeparationIsNamedFromAStartThatRoundsToCertainty(t *testing.T) {
	data := names{}.withColumns(map[string][]float64{"x": {0, 1, 2, 3, 4, 5, 6, 7, 8}})
	const probit = "-log(where(x > 4, normal_cdf(a + b*x), 1 - normal_cdf(a + b*x)))"
	for _, slope := range []float64{14, 15, 16, 17, 40} {
		r := fit(t, data.withParams(map[string]float64{"a": -4.5 * slope, "b": slope}).sum(t, probit), optim.Options{NoSearch: true})
		if r.Status != optim.Stalled || !slices.Contains(r.Diverging, "b") {
			t.Errorf("from a slope of %g: %s with %v diverging: %s", slope, r.Status, r.Diverging, r.Reason)
		}
	}
}

func TestAdamAndSGDNameWhatGoesToInfinity(t *testing.T) {
	for _, c := range []struct{ loss, entry string }{
		{logistic("a + b*x + c*z", "split"), "b"},
		{logistic("a + b*z + c*g", "quasi"), "c"},
		{"exp(a + b*z + c*g) - count*(a + b*z + c*g)", "c"},
		{logistic("a + b*z + c*x", "mixed"), ""},
	} {
		for i, opts := range []optim.Options{
			{Method: optim.Adam{}}, {Method: optim.Adam{Rate: 1e-4}}, {Method: optim.Adam{Rate: 0.05}},
			{Method: optim.SGD{}}, {Method: optim.SGD{Rate: 1e-4, Momentum: 0.9}},
			{Batch: 16}, {Batch: 16, MaxIterations: 40}, {Method: optim.SGD{Rate: 1e-3}, Batch: 16, MaxIterations: 300},
			{Method: optim.Adam{}, MaxIterations: 200}, {Method: optim.Adam{Rate: 0.01}, MaxIterations: 2}, {Schedule: optim.Cosine, MaxIterations: 100},
		} {
			seed := uint64(i % 2)
			total := groups(seed, 60).withParams(map[string]float64{"a": 0, "b": 0, "c": 0}).sum(t, c.loss)
			r := fit(t, total, opts)
			named := r.Status == optim.Stalled && slices.Contains(r.Diverging, c.entry)
			if c.entry == "" && r.Diverging != nil || c.entry != "" && !named {
				t.Errorf("%s, seed %d, %+v: %s at %.4g, with %v diverging: %s", c.loss, seed, opts, r.Status, r.X, r.Diverging, r.Reason)
			}
		}
	}
}

func TestTrainingThatSeeksNoMinimumCompletesOnSeparatedData(t *testing.T) {
	line := groups(0, 60).withParams(map[string]float64{"a": 0, "b": 0}).sum(t, logistic("a + b*x", "split"))
	random := seeded(1)
	x := graph.Columns(graph.Vector(normals(random, 60)), graph.Vector(normals(random, 60)))
	hidden := graph.Tanh(x.MatMul(graph.NewArrayParam("w", graph.Vector(normals(random, 8)).Reshape(2, 4))))
	network := loss.Logistic(hidden.MatMul(graph.NewArrayParam("v", graph.Vector(normals(random, 4)))), graph.Sign(graph.RowSums(x)).Plus(1).Times(0.5))
	wantStatus(t, fit(t, network, optim.Options{Method: optim.Adam{Rate: 0.05}, Batch: 20, MaxIterations: 200}), optim.Completed)
	for _, opts := range []optim.Options{{Method: optim.Adam{Decoupled: true}}, {WeightDecay: 0.1}, {AllowInfinite: true}} {
		opts.Batch, opts.MaxIterations = 20, 200
		wantStatus(t, fit(t, line, opts), optim.Completed)
	}
}

func TestZeroCountsAreFoundAmongManyLevels(t *testing.T) {
	const levels = 500
	random := seeded(1)
	level := generate(10*levels, func(i int) float64 { return float64(i % levels) })
	counts := generate(len(level), func(i int) float64 { return float64(min(i%levels%250, 1) * (1 + random.IntN(5))) })
	effects := graph.NewArrayParam("effect", zeros(levels))
	total := loss.Poisson(effects.Gather(graph.Vector(level)), graph.Vector(counts))
	if r := fit(t, total, optim.Options{}); !slices.Equal(r.Diverging, []string{"effect[0]", "effect[250]"}) {
		t.Errorf("%s with %v diverging: %s", r.Status, r.Diverging, r.Reason)
	}
	wantStatus(t, fit(t, total, optim.Options{AllowInfinite: true}), optim.Converged)
}

func TestLevelMinimaStillConverge(t *testing.T) {
	type values = map[string]float64
	for _, c := range []struct {
		name, loss string
		start      values
		positive   []string
	}{
		{"overlapping classes", logistic("a + b*z", "mixed"), values{"a": 0, "b": 0}, nil},
		{"separation with a penalty", logistic("a + b*x", "split") + " + 1e-6*b^2", values{"a": 0, "b": 0}, nil},
		{"a variance at zero", "log(1 + v) + (z/3)^2/(1 + v)", values{"v": 1}, []string{"v"}},
		{"a rate at zero", "a*c^g - count*log(a*c^g)", values{"a": 1, "c": 1}, []string{"a", "c"}},
		{"a redundant sum", logistic("a + c + b*z", "mixed"), values{"a": 5, "b": 0, "c": -1}, nil},
		{"a redundant product", "(x + z - a*b*x)^2", values{"a": 5, "b": 2}, nil},
		{"a redundant exponent", "(x + z - a*exp(b)*x)^2", values{"a": 5, "b": 2}, nil},
		{"a redundant ratio", "(x + z - a/b*x)^2", values{"a": 5, "b": 2}, []string{"a", "b"}},
		{"a redundant perfect fit", "(x - a*b*x)^2", values{"a": 5, "b": 2}, nil},
		{"a column of zeros", "(x + z - a*x - b*(g > 1))^2", values{"a": 0, "b": 3}, nil},
		{"a hinge", "max(0, 1 - (2*split - 1)*(a + b*x))", values{"a": 0, "b": 0}, nil},
		{"a squared hinge", "max(0, 1 - (2*split - 1)*(a + b*x))^2", values{"a": 0, "b": 0}, nil},
		{"a comparison", "(split + z/9 - where(x < c, a, b))^2", values{"a": 0, "b": 0, "c": 0.3}, nil},
		{"a quartic", "1 + (a - 3)^4", values{"a": 0}, nil},
	} {
		for seed := range uint64(4) {
			for method, opts := range map[string]optim.Options{"default": {}, "lbfgs": {Method: optim.LBFGS{}}, "tolerance": {Tolerance: 1e-8}, "gradient": {GradientTolerance: 1e-5}} {
				opts.NoSearch = true
				if r := fit(t, groups(seed, 80).withParams(c.start, c.positive...).sum(t, c.loss), opts); r.Status != optim.Converged {
					t.Errorf("%s, seed %d, %s: %s at %.4g: %s", c.name, seed, method, r.Status, r.X, r.Reason)
				}
			}
		}
	}
}

func TestAPlateauIsLeftOrNamed(t *testing.T) {
	for _, c := range []struct {
		model        string
		truth, start map[string]float64
	}{
		{"a*exp(-k*x)", map[string]float64{"a": 3, "k": 1e-6}, map[string]float64{"a": 1, "k": 1}},
		{"c + a*exp(-((x - m)/w)^2)", map[string]float64{"c": 1, "a": 3, "m": 1.4e6, "w": 1e5}, map[string]float64{"c": 1, "a": 1, "m": 1, "w": 1}},
	} {
		truth := curve(60, 1e6, 2e6, 0.01, func(float64) float64 { return 0 }).withParams(c.truth)
		data := names{"x": truth["x"], "y": must(truth.expr(t, "y + "+c.model).Value())(t).Expr()}
		for _, opts := range bothMethods {
			opts.NoSearch = true
			if r := fit(t, data.withParams(c.start).sum(t, "(y - ("+c.model+"))^2"), opts); r.Status.OK() && r.Loss > 0.01 {
				t.Errorf("%s by %s is %s at %.3g, with a loss of %g", c.model, r.Method, r.Status, r.X, r.Loss)
			}
		}
	}
}

func TestExtremeSizesInLeastSquares(t *testing.T) {
	for _, rows := range []int{30, 20000} {
		scope := curve(rows, 1990, 2020, 0.01, func(x float64) float64 { return math.Exp(0.18 * (x - 1990)) })
		scope.withParams(map[string]float64{"a": math.Exp(-0.1801 * 1990), "b": 0.1801})
		r := fit(t, scope.sum(t, "(y - a*exp(b*x))^2"), optim.Options{NoSearch: true})
		wantStatus(t, r, optim.Converged)
		if wantClose(t, "b", r.Scalar(scope["b"]), 0.18, 1e-4); r.Method != "lm" {
			t.Errorf("the method is %s", r.Method)
		}
	}
}

func TestAQuadraticInUnixSeconds(t *testing.T) {
	for _, span := range []float64{1400, 1e4, 86400, 1e6, 3e7} {
		scope := curve(50, 1.7e9, 1.7e9+span, 1, func(x float64) float64 { return 30 * ((x-1.7e9)/span - 0.4) * ((x-1.7e9)/span - 0.4) })
		scope.withParams(map[string]float64{"a": 0, "b": 0, "c": 0})
		want := fit(t, scope.sum(t, "(y - a - b*(x - 1.7e9) - c*(x - 1.7e9)^2)^2"), optim.Options{}).Loss
		r := fit(t, scope.sum(t, "(y - a - b*x - c*x^2)^2"), optim.Options{NoSearch: true})
		wantStatus(t, r, optim.Converged)
		wantClose(t, fmt.Sprint("the loss over ", span), r.Loss, want, max(1e-6, 1e4/span/span)) // terms of 1e20/span² cancel
	}
}

func TestALossAboutToOverflowIsNoMinimum(t *testing.T) {
	wantStatus(t, fit(t, numbered(700).sum(t, "-exp(x1)"), optim.Options{NoSearch: true}), optim.Stalled)
}

// A large linear predictor takes its scales from its columns, and so must not depend on their units.
func TestLargeLinearPredictors(t *testing.T) {
	for columns, rows := range map[int]int{20: 3300, 70: 1400} { // Large by its numbers, and by its parameters.
		random := seeded(3)
		x := graph.Vector(normals(random, rows*columns)).Reshape(rows, columns).Named("x")
		labels := graph.RowSums(x).Times(0.1).Add(graph.Vector(normals(random, rows))).Greater(graph.Const(0)).Named("labels")
		logistic := func(x graph.Expr) *optim.Result {
			w := graph.NewArrayParam("w", zeros(x.Shape().Cols()))
			return fit(t, loss.Logistic(x.MatMul(w).Add(graph.NewParam("intercept", 0)), labels), optim.Options{})
		}
		want := logistic(x)
		units := graph.Vector(generate(columns, func(j int) float64 { return math.Pow(10, float64(j%19-9)) }))
		for name, c := range map[string]struct {
			x           graph.Expr
			evaluations int
			tolerance   float64
		}{
			"plain": {x, 25, 0}, "in odd units": {x.Mul(units), 25, 1e-12},
			// These have condition numbers of 1e8 and 1e12.
			"far from zero": {x.Plus(1000).Mul(units), 5000, 1e-8}, "with timestamps": {x.Add(graph.Vector(append(make([]float64, columns-1), 1e6))), 5000, 1e-8},
		} {
			r := logistic(c.x)
			wantStatus(t, r, optim.Converged)
			if wantClose(t, name, r.Loss, want.Loss, c.tolerance); r.Evaluations > c.evaluations {
				t.Errorf("%d columns %s took %d evaluations", columns, name, r.Evaluations)
			}
		}
		rare := graph.Vector(generate(rows, func(i int) float64 { return float64(max(1-i%97, 0)) })).Mul(labels)
		if r := logistic(graph.Columns(rare, x)); !slices.Equal(r.Diverging, []string{"w[0]"}) {
			t.Errorf("with a separating column: %s: %s", r.Status, r.Reason)
		}
	}
}

func TestALargeMixtureOfRegressionsSplits(t *testing.T) {
	const rows, columns = 4000, 10
	random := seeded(5)
	x := graph.Vector(normals(random, rows*columns)).Reshape(rows, columns).Named("x")
	sign := graph.Sign(graph.Vector(normals(random, rows)))
	y := graph.RowSums(x).Mul(sign.Plus(0.5)).Add(graph.Vector(normals(random, rows))).Named("y")
	w := graph.NewArrayParam("w", zeros(columns, 2))
	r := fit(t, graph.Sum(graph.RowLogSumExp(graph.Square(x.MatMul(w).Sub(y.AsColumn())).Times(-0.5))).Neg(), optim.Options{})
	wantClose(t, "the gap between the slopes", math.Abs(r.X[0]-r.X[1]), 2, 0.1)
}
