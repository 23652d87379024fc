package optim_test

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

// A made is a curve of x, with data that it generated.
type made struct {
	formula  string
	names    string // in the order of truth
	truth    []float64
	from, to float64
	rows     int
}

var (
	peak     = made{"h*exp(-(x - c)^2/(2*w^2)) + b", "h c w b", []float64{830, 6563.2, 1.9, 120}, 6400, 6700, 300}
	twoPeaks = made{"h1*exp(-((x - c1)/w1)^2) + h2*exp(-((x - c2)/w2)^2)", "h1 c1 w1 h2 c2 w2", []float64{50, 1173, 6, 42, 1332, 7}, 1000, 1500, 250}
	tone     = made{"a*sin(w*x + p) + b", "a w p b", []float64{2.4, 17.3, 0.8, 10}, 0, 12, 200}
	cooling  = made{"a*exp(-x/t) + c", "a t c", []float64{71, 940, 21}, 0, 3600, 60}
)

// scope has x, y with noise of 1% of its range, and parameters that have no starts. The assignments give their true values.
func (m made) scope(t *testing.T, options ...graph.ParamOption) (scope names, truth []graph.Assignment) {
	t.Helper()
	x := make([]float64, m.rows)
	for i := range x {
		x[i] = m.from + (m.to-m.from)*float64(i)/float64(m.rows-1)
	}
	scope = names{"x": graph.Vector(x)}
	for i, name := range strings.Fields(m.names) {
		scope[name] = graph.Unknown(name, options...)
		truth = append(truth, scope[name].To(graph.Const(m.truth[i])))
	}
	scope["f"] = scope.expr(t, m.formula)
	y, random := must(graph.Eval(scope["f"], truth...))(t).Data, rand.New(rand.NewPCG(1, 2))
	noise := (slices.Max(y) - slices.Min(y)) / 100
	for i := range y {
		y[i] += noise * random.NormFloat64()
	}
	scope["y"], scope["noise"] = graph.Vector(y), graph.Const(noise)
	return scope, truth
}

// wantOptimum wants the very point that a descent from the truth reaches, and so also the plain one among its equals.
func wantOptimum(t *testing.T, got *optim.Result, loss graph.Expr, truth []graph.Assignment) {
	t.Helper()
	want := must(optim.NewProblem(loss).Fit(t.Context(), optim.Options{NoSearch: true}, truth...))(t)
	wantStatus(t, got, optim.Converged)
	for i, value := range want.X {
		if !(math.Abs(got.X[i]-value) <= 2e-3*math.Abs(value)) {
			t.Fatalf("found %v with a loss of %g; want %v with %g", got.X, got.Loss, want.X, want.Loss)
		}
	}
}

func warns(r *optim.Result, text string) bool {
	return slices.ContainsFunc(r.Warnings, func(warning string) bool { return strings.Contains(warning, text) })
}

func TestCurvesAreFittedWithNoStarts(t *testing.T) {
	for _, m := range []made{
		peak, twoPeaks, tone, cooling,
		{"h*exp(-(x - c)^2/(2*w^2))", "h c w", []float64{3e-44, 4.1e-7, 9e-9}, 3e-7, 7e-7, 150},
		{"b - d/(1 + ((x - c)/g)^2)", "b d c g", []float64{0.97, 0.4, 2.8712e9, 4e6}, 2.8e9, 2.95e9, 250},
		{"a*exp(-x/t)*cos(2*pi*f0*x + p)", "a t f0 p", []float64{0.02, 3e-6, 2.2e6, 0.4}, 0, 1e-5, 200},
		{"a1*sin(w1*x + p1) + a2*sin(w2*x + p2)", "a1 w1 p1 a2 w2 p2", []float64{1, 3.1, 0.2, 0.6, 7.9, 1.9}, 0, 20, 200},
		{"a*cos(2*pi*x/t + p)", "a t p", []float64{1.3, 2.2, 2}, 0, 99, 100},
		{"a*exp(r*x)", "a r", []float64{7e-156, 0.18}, 2005, 2024, 20},
		{"k/(1 + exp(a - r*x))", "k a r", []float64{440, 60, 0.031}, 1790, 2020, 24},
		{"lo + (hi - lo)/(1 + (x/e)^n)", "lo hi e n", []float64{4, 98, 3e-8, 1.4}, 0, 3e-7, 30},
		{"a*x^m + c", "a m c", []float64{12, -0.4, 1.7}, 1, 100, 40},
		{"a*exp(-e/(8.314*x))", "a e", []float64{3e11, 82000}, 300, 360, 13},
		{"d*(exp(-ke*x) - exp(-ka*x))", "d ke ka", []float64{11, 0.085, 1.5}, 0.25, 24, 30},
		{"a + b*x + c*x^2", "a b c", []float64{1.7001e9 * 1.7001, -3.4002, 1e-9}, 1.7e9, 1.7003e9, 100},
		{"exp(-a*x)/(b + c*x)", "a b c", []float64{0.19, 0.006, 0.01}, 0.5, 6, 50},
		{"a - b*r^x", "a b r", []float64{70, 40, 0.9995}, 0, 8000, 30},
		{"10^(a - b/(x + 230))", "a b", []float64{8.07, 1730}, 1, 100, 30},
		{"a + b*max(x - c, 0)", "a b c", []float64{1, 0.02, 1975}, 1880, 2020, 141},
	} {
		t.Run(m.formula, func(t *testing.T) {
			scope, truth := m.scope(t)
			loss := scope.sum(t, "(y - f)^2")
			wantOptimum(t, fit(t, loss, optim.Options{Seed: uint64(m.rows)}), loss, truth)
		})
	}
}

func TestTheSearchServesAnyLossAndBounds(t *testing.T) {
	for _, options := range [][]graph.ParamOption{nil, {graph.Positive}, {graph.Bounds(0, 7000)}} {
		scope, truth := peak.scope(t, options...)
		spiked := must(scope["y"].Value())(t).Data
		for i := 5; i < len(spiked); i += 17 {
			spiked[i] += 3000
		}
		scope["spiked"], scope["sd"] = graph.Vector(spiked), graph.Unknown("sd", graph.Positive)
		truth = append(truth, scope["sd"].To(graph.Const(10)))
		for _, text := range []string{"(y - f)^2/y", "log1p(((spiked - f)/noise/3)^2)", "f - y*log(f)", "log(sd) + ((y - f)/sd)^2/2"} {
			loss := scope.sum(t, text)
			wantOptimum(t, fit(t, loss, optim.Options{}), loss, truth)
		}
	}
}

func TestAMixtureIsFittedWithNoStarts(t *testing.T) {
	x, random := make([]float64, 200), rand.New(rand.NewPCG(3, 4))
	for i := range x {
		x[i] = 3270 + 1500*float64(min(i%3, 1)) + 300*random.NormFloat64()
	}
	scope, truth := names{"x": graph.Vector(x), "w": graph.Unknown("w", graph.Bounds(0, 1))}, []float64{3270, 300, 4770, 300}
	starts := []graph.Assignment{scope["w"].To(graph.Const(0.3))}
	for i, name := range []string{"m1", "s1", "m2", "s2"} {
		scope[name] = graph.Unknown(name, graph.Positive)
		starts = append(starts, scope[name].To(graph.Const(truth[i])))
	}
	loss := scope.sum(t, "-log(w*exp(-((x - m1)/s1)^2/2)/s1 + (1 - w)*exp(-((x - m2)/s2)^2/2)/s2)")
	wantClose(t, "the loss", fit(t, loss, optim.Options{}).Loss, must(optim.NewProblem(loss).Fit(t.Context(), optim.Options{}, starts...))(t).Loss, 1e-8)
}

func TestAFitThatLooksWrongIsSearched(t *testing.T) {
	for _, c := range []struct {
		made
		starts []float64
		reason string
	}{
		{tone, []float64{1, 1, 1, 1}, "hardly better than a constant"},
		{twoPeaks, []float64{50, 1170, 5, 1, 1180, 5}, "the fit from those"},
		{made{"a*exp(r*x)", "a r", []float64{4.5e-9, 0.0124}, 1900, 2020, 13}, []float64{1, 1}, "undefined"},
		{made{"a*x^m + c", "a m c", []float64{2.2, -0.35, -3.5}, 0.015, 0.3, 30}, []float64{1, 1, 1}, "the fit from those"},
		{made{"v*x/(k + x)", "v k", []float64{210, 0.06}, 0.02, 1.1, 12}, []float64{1, -0.5}, "the fit from those"},
	} {
		scope, truth := c.scope(t)
		loss, starts := scope.sum(t, "(y - f)^2"), slices.Clone(truth)
		for i, start := range c.starts {
			starts[i].Value = graph.Const(start)
		}
		got := must(optim.NewProblem(loss).Fit(t.Context(), optim.Options{}, starts...))(t)
		if wantOptimum(t, got, loss, truth); !warns(got, "came from a search") || !warns(got, c.reason) {
			t.Errorf("%s warns %q", c.formula, got.Warnings)
		}
		if near, err := optim.NewProblem(loss).Fit(t.Context(), optim.Options{NoSearch: true}, starts...); err == nil && near.Loss < 1.5*got.Loss {
			t.Errorf("%s was solved with the search off", c.formula)
		}
	}
}

func TestAGoodFitIsLeftAlone(t *testing.T) {
	for _, m := range []made{peak, tone, cooling, {"a*sinc(k*(x - c))^2", "a k c", []float64{39, 1450, 0.013}, 0, 0.025, 99}} {
		scope, truth := m.scope(t)
		problem := optim.NewProblem(scope.sum(t, "(y - f)^2"))
		got, want := must(problem.Fit(t.Context(), optim.Options{}, truth...))(t), must(problem.Fit(t.Context(), optim.Options{NoSearch: true}, truth...))(t)
		if !slices.Equal(got.X, want.X) || got.Evaluations != want.Evaluations || got.Warnings != nil {
			t.Errorf("%s took %d evaluations for %d, and warns %q", m.formula, got.Evaluations, want.Evaluations, got.Warnings)
		}
	}
}

func TestNoiseKeepsTheGivenStartsAndHasRivals(t *testing.T) {
	scope := curve(40, 0, 10, 1, func(float64) float64 { return 0 }).withParams(map[string]float64{"a": 1, "w": 1, "p": 0})
	loss := scope.sum(t, "(y - a*sin(w*x + p))^2")
	got, near := fit(t, loss, optim.Options{}), fit(t, loss, optim.Options{NoSearch: true})
	if !slices.Equal(got.X, near.X) || !warns(got, "another minimum fits about as well") {
		t.Errorf("ended at %v for %v, and warns %q", got.X, near.X, got.Warnings)
	}
	if lowest := fit(t, loss, optim.Options{Restarts: 5}); lowest.Loss >= near.Loss {
		t.Errorf("restarts ended at %g, and the nearest minimum is %g", lowest.Loss, near.Loss)
	}
}

func TestGivenStartsNameTheirTerms(t *testing.T) {
	scope, truth := twoPeaks.scope(t)
	problem := optim.NewProblem(scope.sum(t, "(y - f)^2"))
	got := must(problem.Fit(t.Context(), optim.Options{}, scope["c1"].To(truth[4].Value), scope["c2"].To(truth[1].Value)))(t)
	if wantClose(t, "c1", got.Scalar(scope["c1"]), 1332, 1e-3); got.Warnings != nil {
		t.Errorf("warns %q", got.Warnings)
	}
}

func TestManyRowsAreSearchedOnASubset(t *testing.T) {
	many := peak
	many.rows = 30000
	scope, truth := many.scope(t)
	loss := scope.sum(t, "(y - f)^2")
	wantOptimum(t, fit(t, loss, optim.Options{}), loss, truth)

	scope, _ = made{"where(x < c, a, b)", "c a b", []float64{3121.5, 1, 2}, 0, 9999, 10000}.scope(t)
	if c := fit(t, scope.sum(t, "(y - f)^2"), optim.Options{}).X[0]; c <= 3121 || c > 3122 {
		t.Errorf("the step is at %g", c)
	}
}

func TestArraysWithNoStartsAreSearched(t *testing.T) {
	for _, levels := range []int{3, 80} {
		var x, level, y []float64
		for i := range 10 * levels {
			x, level = append(x, float64(i%10)*400), append(level, float64(i/10))
			y = append(y, (50+level[i])*math.Exp(-x[i]/(900+5*level[i])))
		}
		scope := names{}.withColumns(map[string][]float64{"x": x, "y": y})
		for _, name := range []string{"a", "t"} {
			scope[name] = graph.NewArrayParam(name, graph.Vector(make([]float64, levels)), graph.NoStart).Gather(graph.Vector(level))
		}
		got := fit(t, scope.sum(t, "(y - a*exp(-x/t))^2"), optim.Options{})
		wantClose(t, "the last time constant", got.X[2*levels-1], float64(895+5*levels), 1e-5)
	}
}

func TestHeldOutRowsAreKeptFromTheSearch(t *testing.T) {
	scope, _ := cooling.scope(t)
	problem, opts := optim.NewProblem(scope.sum(t, "(y - f)^2")), optim.Options{Holdout: 0.3}
	first := must(problem.Fit(t.Context(), opts))(t)
	y := must(scope["y"].Value())(t).Data
	for _, row := range first.HeldOut {
		y[row] += 1000
	}
	if again := must(problem.Fit(t.Context(), opts, scope["y"].To(graph.Vector(y))))(t); again.History[0].Loss != first.History[0].Loss {
		t.Errorf("the held-out rows moved the start's loss from %g to %g", first.History[0].Loss, again.History[0].Loss)
	}
	for _, opts := range []optim.Options{{Batch: 20}, {Method: optim.Adam{}}, {Method: optim.LBFGS{}, Restarts: 3}} {
		wantClose(t, "t", must(problem.Fit(t.Context(), opts))(t).X[1], 940, 0.05)
	}
}

func TestTheSearchIsRepeatableAndResumes(t *testing.T) {
	scope, _ := twoPeaks.scope(t)
	loss := scope.sum(t, "(y - f)^2")
	want := fit(t, loss, optim.Options{Seed: 5})

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var reported optim.Progress
	opts := optim.Options{Seed: 5, Checkpoint: new(optim.Checkpoint), Callback: func(p optim.Progress) { reported = p; cancel() }}
	stopped := must(optim.Fit(ctx, loss, opts))(t)
	if wantStatus(t, stopped, optim.Interrupted); reported.Screened == 0 || stopped.Loss > reported.Loss*(1+1e-9) {
		t.Errorf("stopped at %g after the report %+v", stopped.Loss, reported)
	}
	opts.Callback = nil
	for _, cores := range []int{1, 5} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		if got := fit(t, loss, opts); !slices.Equal(got.X, want.X) || got.Evaluations != want.Evaluations {
			t.Errorf("on %d cores: %v after %d evaluations; want %v after %d", cores, got.X, got.Evaluations, want.X, want.Evaluations)
		}
	}
	wantStatus(t, must(optim.Fit(ctx, loss, opts))(t), optim.Interrupted)
}

func TestAMissingStartIsNamedWhereThereIsNoSearch(t *testing.T) {
	scope, _ := cooling.scope(t)
	for _, opts := range []optim.Options{{NoSearch: true}, {MaxIterations: optim.NoSteps}} {
		if _, err := optim.Fit(t.Context(), scope.sum(t, "(y - f)^2"), opts); err == nil || !strings.Contains(err.Error(), "a has no start") {
			t.Errorf("got %v", err)
		}
	}
	if _, err := optim.Fit(t.Context(), scope.sum(t, "(y - log(-1 - f^2))^2"), optim.Options{}); err == nil || !strings.Contains(err.Error(), "a search found no start") {
		t.Errorf("got %v", err)
	}
}

// The search must survive whatever a loss is made of, and whatever the data are.
func TestOddLossesAndDataDoNotBreakTheSearch(t *testing.T) {
	for _, x := range [][]float64{{3}, {1, 2}, {0, 0, 0, 0, 0, 0, 0}, {-1e150, 0, 1e-300, 1, 1, 5, 1e150}, {1, 2, 3, 4, 5, 6, 7, 8}} {
		for _, text := range []string{
			"(y - a*sin(b*x))^2", "abs(y - a*cos(b*x)*sin(x/b))", "(y - cumsum(exp(a*x))*b)^2", "(y - where(x < a, b, 0))^2", "(a - 3)^2 + cos(b)",
			"(y - sum([a*x, exp(b*x)]))^2", "(y - a*exp(b*(x - mean(x))))^2", "exp(a + b*x) - y*(a + b*x)", "(y - a*(x % b))^2", "(y - a - b)^2",
		} {
			scope := names{"a": graph.Unknown("a"), "b": graph.Unknown("b")}.withColumns(map[string][]float64{"x": x, "y": slices.Repeat([]float64{2}, len(x))})
			if r, err := optim.Fit(t.Context(), scope.sum(t, text), optim.Options{MaxIterations: 20}); err == nil && math.IsNaN(r.Loss) {
				t.Errorf("%s on %v has no loss", text, x)
			} else if err != nil && !strings.Contains(err.Error(), "undefined") {
				t.Errorf("%s on %v: %v", text, x, err)
			}
		}
	}
}

func TestAMixedModelIsFittedWithNoStarts(t *testing.T) {
	var x, level, y []float64
	random := rand.New(rand.NewPCG(5, 6))
	for subject := range 12 {
		height := 700 + 60*random.NormFloat64()
		for day := 100.0; day < 1600; day += 200 {
			x, level = append(x, day), append(level, float64(subject))
			y = append(y, height/(1+math.Exp((730-day)/250))+8*random.NormFloat64())
		}
	}
	scope := names{"u": graph.NewArrayParam("u", graph.Vector(make([]float64, 12)), graph.Integrated)}.withColumns(map[string][]float64{"x": x, "y": y})
	scope["own"] = scope["u"].Gather(graph.Vector(level))
	var truth []graph.Assignment
	for i, name := range []string{"h", "m", "w", "sd", "spread"} {
		scope[name] = graph.Unknown(name, graph.Positive)
		truth = append(truth, scope[name].To(graph.Const([]float64{700, 730, 250, 8, 60}[i])))
	}
	loss := scope.sum(t, "log(sd) + ((y - (h + own)/(1 + exp((m - x)/w)))/sd)^2/2").Add(scope.sum(t, "log(spread) + (u/spread)^2/2"))
	wantOptimum(t, fit(t, loss, optim.Options{}), loss, truth)
}

func TestAConstraintSettlesWhichTermIsWhich(t *testing.T) {
	scope, truth := twoPeaks.scope(t)
	problem := optim.NewProblem(scope.sum(t, "(y - f)^2"))
	want := must(problem.Fit(t.Context(), optim.Options{}, truth...))(t)
	for _, order := range [][2]string{{"c1", "c2"}, {"c2", "c1"}} {
		got := must(problem.Subject(optim.AtMost(scope[order[0]], scope[order[1]])).Fit(t.Context(), optim.Options{}))(t)
		wantClose(t, "the loss", got.Loss, want.Loss, 1e-6)
		wantClose(t, order[0], got.Scalar(scope[order[0]]), 1173, 1e-3)
	}
}

func TestAParameterWithNoSlopeAtItsStartIsSearched(t *testing.T) {
	x := []float64{1.1e-6, 0.9e-6, 1.2e-6, 1e-6, 0.8e-6, 5.1e-6, 4.7e-6, 5.3e-6, 4.9e-6}
	scope := names{"w": graph.NewParam("w", 0.9, graph.Bounds(0, 1))}.withColumns(map[string][]float64{"x": x}).
		withParams(map[string]float64{"m1": 3e-6, "m2": 1, "s": 2e-6}, "s")
	got := fit(t, scope.sum(t, "log(s) - log(w*exp(-((x - m1)/s)^2/2) + (1 - w)*exp(-((x - m2)/s)^2/2))"), optim.Options{})
	wantClose(t, "the gap", math.Abs(got.Scalar(scope["m1"])-got.Scalar(scope["m2"])), 4e-6, 1e-4)
}

func TestACurveThatFitsOneRowIsOnAPlateau(t *testing.T) {
	for _, m := range []made{{"a*exp(-k*x)", "a k", []float64{53, 5e-5}, 1000, 60000, 60}, {"a*exp(-k*x) + c", "a k c", []float64{53, 5e-5, 4}, 1000, 60000, 60}} {
		scope, starts := m.scope(t)
		starts[1].Value = graph.Const(0.1)
		r := must(optim.NewProblem(scope.sum(t, "(y - f)^2")).Fit(t.Context(), optim.Options{NoSearch: true}, starts...))(t)
		if r.Status.OK() && r.Loss > 100 {
			t.Errorf("%s is %s at %v, with a loss of %g", m.formula, r.Status, r.X, r.Loss)
		}
	}
}
