package optim_test

import (
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

// skewed has a line y with skewed noise, and its running sums.
func skewed(n int) names {
	random := seeded(4)
	x := generate(n, func(i int) float64 { return float64(i) / float64(n) * 4 })
	return names{}.withColumns(map[string][]float64{
		"x": x, "w": generate(n, func(int) float64 { return 0.5 + random.Float64() }),
		"y": generate(n, func(i int) float64 { return 1 + 2*x[i] + 0.3*(random.ExpFloat64()-1) }),
	}).withParams(map[string]float64{"a": 0.5, "b": 1, "s": 1}, "s")
}

func TestBatchAndHoldoutFitTheSameLoss(t *testing.T) {
	const ss = "sum((y - a - b*x)^2)"
	for _, text := range []string{
		ss + " + 500*b^2",
		"mean((y - a - b*x)^2) + b^2",
		"sqrt(" + ss + " + 500*b^2)",
		"sqrt(" + ss + ") + b^2",
		"1000*log(" + ss + ") + 100*b^2",
		"(" + ss + " + 500*b^2)/(2*s^2) + 2000*log(s)",
		"sum(w*(y - a - b*x)^2)/(2*s^2) + sum(w)*log(s)",
		"sum(w*(y - a - b*x)^2)/sum(w) + b^2",
		"sum((y - a - b*(x - mean(x))/max(x))^2)",
		"sum((y - a - b*cumsum(w)/500)^2)",
		"sum((diff(y) + 3 - a)^2)",
	} {
		loss := skewed(2000).expr(t, text)
		want := fit(t, loss, optim.Options{NoSearch: true})
		all := map[string]optim.Options{"Batch": {Batch: 8, MaxIterations: 6000}}
		if !strings.Contains(text, "00*b^2") && !strings.Contains(text, "sqrt") { // Holdout leaves a sum with fewer rows
			all["Holdout"], all["both"] = optim.Options{Holdout: 0.3}, optim.Options{Holdout: 0.3, Batch: 8, Patience: 99, MaxIterations: 6000}
		}
		for name, opts := range all {
			var last []float64 // Holdout returns an earlier point, which a penalty may have set apart.
			opts.NoSearch, opts.Callback = true, func(p optim.Progress) { last = slices.Clone(p.X) }
			fit(t, loss, opts)
			for i, param := range want.Params {
				wantClose(t, name+" of "+text+": "+param.Name, last[i], want.X[i], 0.04)
			}
		}
	}
}

func TestLossesThatRowsCannotStandForAreRefused(t *testing.T) {
	for _, c := range []struct {
		loss, op string
		holdout  bool // is refused too
	}{
		{"sum((y - cumsum(b*w))^2)", "cumsum", true},
		{"sum(diff(y - b*x)^2)", "slice", true},
		{"(sum(y - b*x) - 3)^2", "square", false},
		{"sum(exp(b*x))*sum(exp(-b*x))", "mul", false},
		{"sum((y - b*x - mean(y - b*x))^2)", "sub", false},
	} {
		for name, opts := range map[string]optim.Options{"Batch": {Batch: 8}, "Holdout": {Holdout: 0.3}} {
			_, err := optim.Fit(t.Context(), skewed(100).expr(t, c.loss), opts)
			if refused := name == "Batch" || c.holdout; refused != (err != nil) || refused && (!strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), c.op)) {
				t.Errorf("%s of %s: %v", name, c.loss, err)
			}
		}
	}
	scope := skewed(100)
	trend := graph.NewArrayParam("trend", scope["y"])
	if _, err := optim.Fit(t.Context(), loss.Squared(trend, scope["y"]), optim.Options{Batch: 8}); err == nil || !strings.Contains(err.Error(), "Batch") {
		t.Errorf("a parameter for each row: %v", err)
	}
}

func TestBatchTakesOpsThatKeepToTheirRows(t *testing.T) {
	scope := skewed(1000)
	x, y := scope["x"], scope["y"]
	own := &graph.Op{
		Name: "double", Shape: func(in []graph.Shape) (graph.Shape, error) { return in[0], nil },
		Kernel: func([]graph.Shape) graph.Kernel {
			return func(out graph.Array, in []graph.Array) error {
				floats.ScaleTo(out.Data, 2, in[0].Data)
				return nil
			}
		},
		Gradient: func(_ []graph.Expr, _, g graph.Expr) []graph.Expr { return []graph.Expr{g.Times(2)} },
	}
	pair := graph.NewArrayParam("pair", graph.Vector([]float64{1, 1}))
	for name, predicted := range map[string]graph.Expr{
		"interpolate": graph.Interpolate(x, graph.Vector([]float64{0, 4}), pair),
		"gather":      pair.Gather(x.Greater(graph.Const(2))),
		"matmul":      graph.Columns(x.Sub(graph.Mean(x)), scope["w"]).MatMul(pair),
		"a user's":    own.Apply(pair.At(0).Mul(x)).Add(pair.At(1)),
	} {
		total := loss.Squared(predicted, y).Add(loss.L2(pair).Times(30))
		want, got := fit(t, total, optim.Options{}), fit(t, total, optim.Options{Batch: 32})
		wantClose(t, name, got.Loss, want.Loss, 1e-3)
		if held := fit(t, total, optim.Options{Holdout: 0.25}).HeldOut; len(held) != 250 {
			t.Errorf("%s: %d rows were held out", name, len(held))
		}
	}
}

func TestSummariesFollowTheDataThatIsAssigned(t *testing.T) {
	built, actual := skewed(3), skewed(500)
	problem := optim.NewProblem(built.sum(t, "(y - a - b*(x - mean(x)))^2"))
	r := must(problem.Fit(t.Context(), optim.Options{Holdout: 0.5}, built["x"].To(actual["x"]), built["y"].To(actual["y"])))(t)
	wantClose(t, "a", r.Scalar(built["a"]), 5, 0.01)
}
