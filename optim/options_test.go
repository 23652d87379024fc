package optim_test

import (
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/optimize"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

// wrapped is a user's wrapper, which shows Fit nothing but Start and Step.
type wrapped struct{ Inner optim.Method }

func (w wrapped) Start(o *optim.Objective, at *optim.Point) (optim.Stepper, error) {
	stepper, err := w.Inner.Start(o, at)
	return struct{ optim.Stepper }{stepper}, err
}

// signed is a user's method that plans its steps, leaves evaluation to Fit, concludes, and resumes.
type signed struct {
	o    *optim.Objective
	Left int
}

func (signed) Start(o *optim.Objective, _ *optim.Point) (optim.Stepper, error) {
	return &signed{o, o.Plan(300)}, nil
}

func (s *signed) State() any { return &s.Left }

func (s *signed) Step(at *optim.Point) (bool, error) {
	if s.Left--; s.Left < 0 {
		s.o.Conclude(optim.Completed, "signed and sealed")
		return false, nil
	}
	for i, g := range at.Gradient {
		at.X[i] -= math.Copysign(0.05, g)
	}
	at.Loss = math.NaN()
	return true, nil
}

func line(t *testing.T) graph.Expr {
	scope := curve(400, -1, 1, 0.05, func(x float64) float64 { return 1 + 2*x }).withParams(map[string]float64{"a": 0.5, "b": 1}, "b")
	return graph.Mean(scope.expr(t, "(y - a - b*x)^2"))
}

// Each pair of options finds the line, or is refused by the name of one of them.
func TestEveryPairOfOptions(t *testing.T) {
	type options = optim.Options
	method := func(m optim.Method) func(*options) { return func(o *options) { o.Method = m } }
	settings := []struct {
		name string
		set  func(*options)
	}{
		{"lm", method(optim.LevenbergMarquardt{})}, {"lbfgs", method(optim.LBFGS{})}, {"adam", method(optim.Adam{})},
		{"adamw", method(optim.Adam{Rate: 0.02, Decoupled: true})}, {"sgd", method(optim.SGD{Momentum: 0.5})},
		{"bfgs", method(bfgs)}, {"halving", method(halving{})}, {"wrapped", method(wrapped{optim.Adam{}})},
		{"MaxIterations", func(o *options) { o.MaxIterations = 1500 }},
		{"Tolerance", func(o *options) { o.Tolerance = 1e-6 }},
		{"GradientTolerance", func(o *options) { o.GradientTolerance = 1e-4 }},
		{"Restarts", func(o *options) { o.Restarts, o.Seed = 2, 5 }},
		{"NoSearch", func(o *options) { o.NoSearch = true }},
		{"AllowInfinite", func(o *options) { o.AllowInfinite = true }},
		{"Schedule", func(o *options) { o.Schedule = optim.Warmup(5, optim.Cosine) }},
		{"Clip", func(o *options) { o.Clip = 0.5 }},
		{"WeightDecay", func(o *options) { o.WeightDecay = 1e-3 }},
		{"Batch", func(o *options) { o.Batch = 50 }},
		{"Holdout", func(o *options) { o.Holdout, o.Patience = 0.25, 50 }},
		{"Checkpoint", func(o *options) { o.Checkpoint = new(optim.Checkpoint) }},
		{"Callback", func(o *options) { o.Callback = func(optim.Progress) {} }},
	}
	refused := []string{"lm Batch", "lbfgs Batch", "bfgs Batch", "bfgs Schedule", "bfgs Clip"}
	problem := optim.NewProblem(line(t))
	for i, first := range settings {
		for _, second := range settings[max(i+1, 8):] {
			var opts options
			first.set(&opts)
			second.set(&opts)
			pair := first.name + " " + second.name
			r, err := problem.Fit(t.Context(), opts)
			switch {
			case slices.Contains(refused, pair):
				if err == nil || !strings.Contains(err.Error(), first.name) || !strings.Contains(err.Error(), second.name) {
					t.Errorf("%s: %v", pair, err)
				}
			case err != nil:
				t.Errorf("%s: %v", pair, err)
			case !r.Status.OK() || math.Abs(r.X[0]-1) > 0.03 || math.Abs(r.X[1]-2) > 0.05:
				t.Errorf("%s is %s at %v: %s", pair, r.Status, r.X, r.Reason)
			}
		}
	}
}

func TestAWrapperChangesNothing(t *testing.T) {
	for _, m := range []optim.Method{optim.Adam{}, optim.Adam{Rate: 0.01, Schedule: optim.Cosine, Clip: 1}, optim.SGD{Rate: 0.1}} {
		for _, opts := range []optim.Options{{MaxIterations: 50}, {Batch: 16, Holdout: 0.2}} {
			opts.Method = m
			want := fit(t, line(t), opts)
			opts.Method = wrapped{m}
			if got := fit(t, line(t), opts); !slices.Equal(got.X, want.X) || got.Reason != want.Reason {
				t.Errorf("%v wrapped ends at %v (%s), and bare at %v (%s)", m, got.X, got.Reason, want.X, want.Reason)
			}
		}
	}
}

func TestAUsersMethodPlansAndConcludes(t *testing.T) {
	r := fit(t, line(t), optim.Options{Method: signed{}, Schedule: optim.Cosine})
	if wantClose(t, "b", r.X[1], 2, 0.01); r.Iterations != 300 || r.Reason != "signed and sealed" {
		t.Errorf("%d steps: %s", r.Iterations, r.Reason)
	}
}

// On a constant slope the steps of SGD are the schedule.
func TestSchedulesAndClippingShapeTheSteps(t *testing.T) {
	for name, c := range map[string]struct {
		schedule optim.Schedule
		clip     float64
		want     []float64
	}{
		"Cosine":           {optim.Cosine, 0, []float64{1, 0.75, 0.25}},
		"Exponential":      {optim.Exponential(0.001), 0, []float64{1, 0.1, 0.01}},
		"StepDecay":        {optim.StepDecay(2, 0.5), 0, []float64{1, 1, 0.5, 0.5, 0.25}},
		"Warmup":           {optim.Warmup(4, nil), 0, []float64{0.25, 0.5, 0.75, 1, 1}},
		"Warmup, and then": {optim.Warmup(2, optim.Cosine), 0, []float64{0.5, 1, 1, 0.75, 0.25}},
		"Clip":             {nil, 0.5, []float64{0.5, 0.5}},
	} {
		for _, opts := range []optim.Options{
			{Method: optim.SGD{Rate: 1, Schedule: c.schedule, Clip: c.clip}},
			{Method: halving{}, Schedule: c.schedule, Clip: c.clip},
		} {
			opts.MaxIterations, opts.NoSearch = len(c.want), true
			history := fit(t, numbered(0).expr(t, "x1"), opts).History
			for k, want := range c.want {
				wantClose(t, name, history[k].Loss-history[k+1].Loss, want, 1e-12)
			}
		}
	}
}

func TestWeightDecayPullsAPositiveParameterTowardsZero(t *testing.T) {
	total := names{}.withParams(map[string]float64{"a": 10}, "a").expr(t, "(a - 3)^2")
	for _, opts := range []optim.Options{
		{Method: optim.Adam{WeightDecay: 1}}, {Method: optim.SGD{Rate: 0.003, WeightDecay: 1}},
		{WeightDecay: 1}, {Method: optim.LBFGS{}, WeightDecay: 1}, {Method: bfgs, WeightDecay: 1},
	} {
		r := fit(t, total, opts)
		wantClose(t, r.Method, r.X[0], 2, 1e-4)
		wantClose(t, "the loss without the decay", r.Loss, 1, 1e-3)
	}
	idle := names{}.withParams(map[string]float64{"a": 10, "b": 10}, "a").expr(t, "0*a + 0*b")
	for decay, want := range map[float64]float64{0: 9.99, 0.5: 9.5, optim.Off: 10} {
		for _, got := range fit(t, idle, optim.Options{Method: optim.Adam{Rate: 0.1, Decoupled: true, WeightDecay: decay}, MaxIterations: 1}).X {
			wantClose(t, "after a step of AdamW", got, want, 1e-14)
		}
	}
}

// Without either memory, each step is the rate.
func TestAdamWithBetasOfZero(t *testing.T) {
	r := fit(t, numbered(1).expr(t, "x1^2"), optim.Options{Method: optim.Adam{Rate: 0.25, Beta1: optim.Off, Beta2: optim.Off}, MaxIterations: 3})
	wantClose(t, "x", r.X[0], 0.25, 1e-6)
}

func TestStepsToWhereTheLossIsUndefinedAreRefused(t *testing.T) {
	r := fit(t, numbered(0.7).expr(t, "100*x1 - log(x1)"), optim.Options{Method: optim.Adam{Rate: 1, Schedule: optim.Cosine}, MaxIterations: 3000})
	wantClose(t, "x", r.X[0], 0.01, 1e-3)
}

func TestGonumsMethods(t *testing.T) {
	before := runtime.NumGoroutine()
	for _, method := range []optim.Gonum{
		bfgs,
		func() optimize.Method { return &optimize.LBFGS{} },
		func() optimize.Method { return &optimize.CG{} },
		func() optimize.Method { return &optimize.Newton{} },
		func() optimize.Method { return &optimize.NelderMead{} },
		func() optimize.Method { return &optimize.CmaEsChol{} },
	} {
		bounded := numbered(-1.2, 0.2)
		bounded["x1"] = graph.NewParam("x1", -1.2, graph.Bounds(-2, 0.5))
		for name, c := range map[string]struct {
			loss graph.Expr
			want []float64
		}{
			"Rosenbrock":   {numbered(-1.2, 1).expr(t, "1 + 100*(x2 - x1^2)^2 + (1 - x1)^2"), []float64{1, 1}},
			"on a bound":   {bounded.expr(t, "100*(x2 - x1^2)^2 + (1 - x1)^2"), []float64{0.25, 0.5}},
			"badly scaled": {numbered(1e6, 1e-6).expr(t, "cosh(x1/1e6 - 2) + cosh(x2*1e6 - 3)"), []float64{2e6, 3e-6}},
			"near a wall":  {numbered(0.5, 1).expr(t, "100*x1 - log(x1) + (x2 - 2)^2"), []float64{0.01, 2}},
		} {
			opts := optim.Options{Method: method, NoSearch: true}
			r := fit(t, c.loss, opts)
			wantStatus(t, r, optim.Converged)
			for i, want := range c.want {
				wantClose(t, name+" by "+r.Method, r.X[i], want, 1e-4)
			}
			if again := fit(t, c.loss, opts); !slices.Equal(again.X, r.X) {
				t.Errorf("%s by %s does not repeat", name, r.Method)
			}
			opts.MaxIterations = 1
			wantStatus(t, fit(t, c.loss, opts), optim.Limit)
		}
	}
	if extra := runtime.NumGoroutine() - before; extra > runtime.GOMAXPROCS(0)+1 {
		t.Errorf("%d goroutines were left", extra)
	}
	broken := optim.Gonum(func() optimize.Method { return &optimize.CmaEsChol{Population: -1} })
	if _, err := optim.Fit(t.Context(), line(t), optim.Options{Method: broken}); err == nil || !strings.Contains(err.Error(), "population") {
		t.Errorf("a bad setting gave %v", err)
	}
}

func TestNelderMeadNeedsNoGradient(t *testing.T) {
	blackBox := &graph.Op{
		Name: "black box", Shape: func([]graph.Shape) (graph.Shape, error) { return graph.Shape{}, nil },
		Kernel: func([]graph.Shape) graph.Kernel {
			return func(out graph.Array, in []graph.Array) error {
				out.Data[0] = math.Hypot(in[0].Data[0]-3, in[0].Data[1]+1)
				return nil
			}
		},
	}
	method := optim.Gonum(func() optimize.Method { return &optimize.NelderMead{} })
	r := fit(t, blackBox.Apply(graph.NewArrayParam("x", zeros(2))), optim.Options{Method: method})
	wantStatus(t, r, optim.Completed)
	wantClose(t, "x", r.X[0], 3, 1e-8)
}

func TestACheckpointOfAnotherVersionIsRefused(t *testing.T) {
	if err := new(optim.Checkpoint).UnmarshalBinary([]byte("gradfit checkpoint 1\n...")); err == nil || !strings.Contains(err.Error(), "another version") {
		t.Errorf("got %v", err)
	}
}

func TestChainAndSum(t *testing.T) {
	scope := numbered(3, 5)
	opts := optim.Options{Method: optim.LBFGS{}}
	first, second := fit(t, scope.expr(t, "cosh(x1 - 1)"), opts), fit(t, scope.expr(t, "cosh(x2)"), optim.Options{Method: optim.LBFGS{}, MaxIterations: 2})
	steps, evaluations := first.Iterations+2, first.Evaluations+second.Evaluations
	for name, c := range map[string]struct {
		whole      *optim.Result
		start, end float64
	}{
		"Chain": {optim.Chain(nil, first, second), math.Cosh(2), second.Loss},
		"Sum":   {optim.Sum(first, second), math.Cosh(2) + math.Cosh(5), 1 + second.Loss},
	} {
		r := c.whole
		if r.Status != optim.Limit || r.Iterations != steps || r.Evaluations != evaluations || len(r.History) != steps+1 || r.History[steps].Iteration != steps {
			t.Fatalf("%s: %+v", name, r)
		}
		wantClose(t, name+" at the start", r.History[0].Loss, c.start, 1e-12)
		wantClose(t, name+" at the end", r.History[steps].Loss, c.end, 1e-12)
		wantClose(t, name, r.Loss, c.end, 1e-12)
	}
	wantClose(t, "x1 in the sum", optim.Sum(first, second).Scalar(scope["x1"]), 1, 1e-9)
	wantClose(t, "the first fit's own history", first.History[0].Loss, math.Cosh(2), 1e-12)
}
