package optim_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/optim"
)

// At a lasso's minimum the misfit's slope is within the penalty where a weight is zero, and equals it elsewhere.
func TestLassoMeetsItsOptimalityConditions(t *testing.T) {
	for seed := range uint64(40) {
		random := seeded(seed)
		rows, columns, penalty := 20+random.IntN(60), 2+random.IntN(40), 30*random.Float64()
		noise := func(n int) graph.Expr {
			return graph.Vector(generate(n, func(int) float64 { return random.NormFloat64() }))
		}
		x := noise(rows*columns).Reshape(rows, columns).Add(noise(rows).AsColumn())
		w := graph.NewArrayParam("w", noise(columns).Times(float64(seed%2)))
		misfit := graph.Sum(graph.Square(x.MatMul(w).Sub(x.Col(0).Times(2)).Add(noise(rows))))
		r := fit(t, misfit.Add(graph.Sum(graph.Abs(w)).Times(penalty)), optim.Options{})
		wantStatus(t, r, optim.Converged)
		for i, slope := range must(r.Value(graph.Gradient(misfit, w)[0]))(t).Data {
			if r.X[i] == 0 && math.Abs(slope) > penalty+1e-4 || r.X[i] != 0 && math.Abs(slope+math.Copysign(penalty, r.X[i])) > 1e-4 {
				t.Errorf("seed %d: w[%d] is %g, with a slope of %g under a penalty of %g", seed, i, r.X[i], slope, penalty)
			}
		}
	}
}

// The geometric median of these points is the first of them, where the distance has no gradient.
func TestAMinimumAtACornerConverges(t *testing.T) {
	points := graph.Rows([][]float64{{1, 2}, {4, 2.5}, {-3, 2.5}, {1.5, 9}, {1, -4}})
	for _, method := range []optim.Method{nil, optim.Adam{}} {
		centre := graph.NewArrayParam("centre", graph.Rows([][]float64{{5, 5}}))
		r := fit(t, graph.Sum(graph.Root(graph.SquaredDistances(points, centre))), optim.Options{Method: method})
		wantStatus(t, r, optim.Converged)
		wantClose(t, "x", r.X[0], 1, 1e-6)
		wantClose(t, "y", r.X[1], 2, 1e-6)
	}
}

func TestLossesWithNoMinimumAreNotConverged(t *testing.T) {
	for _, text := range []string{"-x1", "log(x1^2)", "-exp(x1)", "x1^3 + 3*x1", "-abs(x1)", "x1^2 - (x1 > 0.5)*5*x1^2"} {
		if r := fit(t, numbered(1).sum(t, text), optim.Options{}); r.Status.OK() {
			t.Errorf("%s is %s at %v: %s", text, r.Status, r.X, r.Reason)
		}
	}
}

func TestAnUndefinedStartNamesTheOperationAndRow(t *testing.T) {
	scope := numbered(1).withColumns(map[string][]float64{"x": {1, 2, -3}})
	if _, err := optim.Fit(t.Context(), scope.sum(t, "log(x1*x)^2"), optim.Options{}); err == nil || !strings.Contains(err.Error(), "log") || !strings.Contains(err.Error(), "row 3") {
		t.Errorf("got %v", err)
	}
}

func TestRestartsAreSeededAndFindTheLowerMinimum(t *testing.T) {
	loss := numbered(1).sum(t, "(x1^2 - 1)^2 + x1/2")
	first := fit(t, loss, optim.Options{Restarts: 12, Seed: 3})
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if again := fit(t, loss, optim.Options{Restarts: 12, Seed: 3}); first.X[0] > -1 || again.X[0] != first.X[0] {
		t.Errorf("the fits end at %v and %v", first.X, again.X)
	}
}

func TestEveryMethodResumesToTheBit(t *testing.T) {
	scope := curve(200, 0, 5, 0.1, func(x float64) float64 { return 3 * math.Exp(-x) }).withParams(map[string]float64{"a": 1, "b": 3})
	squares := scope.sum(t, "(y - a*exp(-b*x))^2")
	for name, c := range map[string]struct {
		loss graph.Expr
		opts optim.Options
	}{
		"lm": {squares, optim.Options{}}, "lbfgs": {squares, optim.Options{Method: optim.LBFGS{}}},
		"kinks":    {scope.sum(t, "abs(y - a*exp(-b*x))"), optim.Options{}},
		"lasso":    {squares.Add(scope.sum(t, "200*abs(a)")), optim.Options{}},
		"batches":  {squares, optim.Options{Batch: 16, Holdout: 0.2, MaxIterations: 100}},
		"root":     {graph.Sqrt(squares), optim.Options{Batch: 16, MaxIterations: 100}},
		"a user's": {squares, optim.Options{Method: signed{}, Batch: 16, MaxIterations: 100, Schedule: optim.Cosine}},
		"sgd":      {squares, optim.Options{Method: optim.SGD{Momentum: 0.5}, MaxIterations: 100}},
	} {
		c.opts.NoSearch = true // Its steps would be counted too.
		want := fit(t, c.loss, c.opts)
		for _, stopAt := range []int{1, want.Iterations / 2, want.Iterations - 1} {
			ctx, cancel := context.WithCancel(t.Context())
			opts := c.opts
			opts.Checkpoint, opts.Callback = new(optim.Checkpoint), func(p optim.Progress) {
				if p.Iteration == stopAt {
					cancel()
				}
			}
			wantStatus(t, must(optim.Fit(ctx, c.loss, opts))(t), optim.Interrupted)
			cancel()
			state, steps := must(opts.Checkpoint.MarshalBinary())(t), 0
			opts.Checkpoint, opts.Callback = new(optim.Checkpoint), func(optim.Progress) { steps++ }
			must(0, opts.Checkpoint.UnmarshalBinary(state))(t)
			if got := fit(t, c.loss, opts); !slices.Equal(got.X, want.X) || stopAt+steps != want.Iterations {
				t.Errorf("%s from step %d ends at %v after %d more; unbroken, at %v after %d", name, stopAt, got.X, steps, want.X, want.Iterations)
			}
		}
	}
}

func TestBatchesKeepAPenaltysStrength(t *testing.T) {
	scope := curve(1000, 0, 1, 0.1, func(float64) float64 { return 2 }).withParams(map[string]float64{"a": 0})
	loss := scope.sum(t, "(y - a)^2").Add(scope.sum(t, "1000*a^2"))
	wantClose(t, "a", fit(t, loss, optim.Options{Batch: 20}).X[0], 1, 0.02)
}

func TestFitsSideBySideLeaveNoGoroutines(t *testing.T) {
	scope := curve(100_000, 0, 5, 0.1, math.Sin).withParams(map[string]float64{"a": 2})
	problem, answers := optim.NewProblem(scope.sum(t, "(y - a*sin(x))^2")), make([]float64, 16)
	before := runtime.NumGoroutine()
	var fits sync.WaitGroup
	for i := range answers {
		fits.Go(func() { answers[i] = must(problem.Fit(t.Context(), optim.Options{}))(t).X[0] })
	}
	fits.Wait()
	if extra := runtime.NumGoroutine() - before; extra > runtime.GOMAXPROCS(0)+1 || len(slices.Compact(answers)) != 1 {
		t.Errorf("%d more goroutines, and the answers %s", extra, fmt.Sprint(answers))
	}
}

func TestLineHasTheTextbookUncertainty(t *testing.T) {
	scope := names{"x": graph.Vector([]float64{-1, 0, 1, -1, 0, 1}), "y": graph.Vector([]float64{0, 2, 3, 1, 1, 4})}.withParams(map[string]float64{"a": 0, "b": 0})
	u := must(fit(t, scope.sum(t, "(y - a - b*x)^2"), optim.Options{}).Uncertainty(optim.LeastSquares))(t)
	variance := (11.0 / 6) / 4 // The residuals' sum of squares, over 6 rows less 2 parameters.
	wantClose(t, "the slope's error", must(u.StdError(scope["b"]))(t).Scalar(), math.Sqrt(variance/4), 1e-12)
	lower, upper, err := u.PredictionInterval(scope.expr(t, "a + 2*b"), 0.95)
	const studentT = 2.7764451051977987
	wantClose(t, "the band's width", must(upper.Scalar()-lower.Scalar(), err)(t), 2*studentT*math.Sqrt(variance*(1+1.0/6+1)), 1e-9)
	wantClose(t, "AIC", u.AIC(), 6*(math.Log(2*math.Pi*11/36)+1)+6, 1e-12)
}

func TestTheLastCheckReportsItsProgress(t *testing.T) {
	var watch stage.Watch
	most := 0
	bowl := graph.NewFunction("watched", func(x float64) float64 {
		if s := watch.Current(); s != nil {
			most = max(most, s.Done())
		}
		return math.Cosh(x)
	}, func(x, _ graph.Expr) graph.Expr { return graph.Sinh(x) })
	total := bowl(graph.NewParam("a", 1).Plus(2)).Add(bowl(graph.NewParam("b", 1).Plus(-3)))
	must(optim.Fit(watch.On(t.Context()), total, optim.Options{}))(t)
	if most < 2 || watch.Current() != nil {
		t.Errorf("the check counted %d evaluations, and left %v", most, watch.Current())
	}
}
