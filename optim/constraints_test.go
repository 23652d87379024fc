package optim_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/optim"
)

// hockSchittkowski is a problem from their collection (1981). bench/constraints/slsqp.py reads the same file.
type hockSchittkowski struct {
	Number         int
	Loss           string
	Zero, Positive []string // The equalities and the inequalities.
	Start          []float64
	Lower, Upper   []*float64
	Minimum        float64
}

func (c hockSchittkowski) problem(t testing.TB) (*optim.Problem, []optim.Constraint) {
	scope := names{}
	bound := func(bounds []*float64, i, sign int) float64 {
		if i < len(bounds) && bounds[i] != nil {
			return *bounds[i]
		}
		return math.Inf(sign)
	}
	for i, start := range c.Start {
		name := fmt.Sprint("x", i+1)
		scope[name] = graph.NewParam(name, start, graph.Bounds(bound(c.Lower, i, -1), bound(c.Upper, i, 1)))
	}
	var constraints []optim.Constraint
	for k, text := range slices.Concat(c.Zero, c.Positive) {
		constraints = append(constraints, optim.Constraint{Expr: scope.expr(t, text), Equality: k < len(c.Zero)})
	}
	return optim.NewProblem(scope.expr(t, c.Loss)).Subject(constraints...), constraints
}

func loadHockSchittkowski(t testing.TB) (cases []hockSchittkowski) {
	must(0, json.Unmarshal(must(os.ReadFile("testdata/hock_schittkowski.json"))(t), &cases))(t)
	return cases
}

func TestHockSchittkowski(t *testing.T) {
	for _, c := range loadHockSchittkowski(t) {
		problem, constraints := c.problem(t)
		for method, opts := range map[string]optim.Options{"default": {}, "lbfgs, without a search": {Method: optim.LBFGS{}, NoSearch: true}} {
			r := must(problem.Fit(t.Context(), opts))(t)
			t.Logf("%d by %s: %d evaluations", c.Number, method, r.Evaluations)
			if r.Status != optim.Converged || math.Abs(r.Loss-c.Minimum) > 1e-7*max(math.Abs(c.Minimum), 1e-2) {
				t.Errorf("%d by %s is %s at %.10g, want %.10g: %s", c.Number, method, r.Status, r.Loss, c.Minimum, r.Reason)
			}
			for _, constraint := range constraints {
				if value := r.Scalar(constraint.Expr); value < -1e-8 || constraint.Equality && value > 1e-8 {
					t.Errorf("%d by %s leaves a constraint at %g", c.Number, method, value)
				}
			}
		}
	}
}

func BenchmarkHockSchittkowski(b *testing.B) {
	for _, c := range loadHockSchittkowski(b) {
		b.Run(fmt.Sprint(c.Number), func(b *testing.B) {
			for b.Loop() {
				problem, _ := c.problem(b)
				must(problem.Fit(b.Context(), optim.Options{}))(b)
			}
		})
	}
}

// Isotonic regression pools the neighbours that are out of order.
func TestAVectorOfConstraintsAndItsActiveSet(t *testing.T) {
	for _, unit := range []float64{1, 1e-9, 1e9} {
		y := graph.Vector([]float64{1, 3, 2, 4, 7, 5, 8}).Times(unit)
		level := graph.NewArrayParam("level", zeros(7))
		problem := optim.NewProblem(loss.Squared(level, y)).Subject(optim.AtMost(level.Slice(0, -1), level.Slice(1, graph.End)))
		r := must(problem.Fit(t.Context(), optim.Options{}))(t)
		wantStatus(t, r, optim.Converged)
		for i, want := range []float64{1, 2.5, 2.5, 4, 6, 6, 8} {
			wantClose(t, "a level", r.X[i], want*unit, 1e-9)
		}
		if len(r.Active) != 1 || !floats.EqualApprox(floats.ScaleTo(make([]float64, 2), 1/unit, r.Active[0].Multipliers), []float64{1, 2}, 1e-6) {
			t.Errorf("the active constraints are %v", r.Active)
		}
	}
}

func TestConstraintsThatCannotBeMetAreNamed(t *testing.T) {
	for _, texts := range [][]string{{"x1 + x2 - 3", "1 - x1 - x2"}, {"-1 - x1^2 - x2^2"}, {"1 - x1^2 - x2^2", "x1 - 2"}} {
		scope := numbered(1, 2)
		problem := optim.NewProblem(scope.expr(t, "x1^2 + (x2 - 1)^2"))
		for _, text := range texts {
			problem = problem.Subject(optim.Constraint{Expr: scope.expr(t, text)})
		}
		if r := must(problem.Fit(t.Context(), optim.Options{}))(t); r.Status != optim.Stalled || !strings.Contains(r.Reason, "cannot be met") || !strings.Contains(r.Reason, "x1") {
			t.Errorf("%v is %s: %s", texts, r.Status, r.Reason)
		}
	}
}

func TestConstraintsGoWithEachOption(t *testing.T) {
	scope := curve(100, 0, 4, 0.01, func(x float64) float64 { return 3 * math.Exp(-x/2) }).withParams(map[string]float64{"a": 1, "b": 1}, "b")
	want := fit(t, scope.sum(t, "(y - (3.2 - b)*exp(-b*x))^2"), optim.Options{}).X[0]
	constrain := func(scope names) *optim.Problem {
		return optim.NewProblem(scope.sum(t, "(y - a*exp(-b*x))^2")).Subject(optim.AtMost(scope.expr(t, "a + b"), graph.Const(3.2)))
	}
	problem := constrain(scope)
	for _, opts := range []optim.Options{
		{}, {Method: optim.LBFGS{}}, {Method: bfgs}, {Tolerance: 1e-10}, {GradientTolerance: 1e-7}, {Restarts: 3}, {Restarts: 3, NoSearch: true},
		{MaxIterations: 500}, {Checkpoint: new(optim.Checkpoint)}, {WeightDecay: 1e-9}, {Callback: func(optim.Progress) {}},
	} {
		r := must(problem.Fit(t.Context(), opts))(t)
		wantStatus(t, r, optim.Converged)
		wantClose(t, fmt.Sprintf("b under %+v", opts), r.X[1], want, 1e-5)
		wantClose(t, "a + b", r.X[0]+r.X[1], 3.2, 1e-9)
	}
	wantStatus(t, must(problem.Fit(t.Context(), optim.Options{MaxIterations: 3}))(t), optim.Limit)
	for name, opts := range map[string]optim.Options{"Batch": {Batch: 5}, "Holdout": {Holdout: 0.2}} {
		if _, err := problem.Fit(t.Context(), opts); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
	scope["a"], scope["b"] = graph.Unknown("a"), graph.Unknown("b")
	wantClose(t, "b with no start", must(constrain(scope).Fit(t.Context(), optim.Options{}))(t).X[1], want, 1e-6)
}

func TestAConstrainedLossMayHaveKinksOrNoMinimum(t *testing.T) {
	scope := numbered(1, 1, 1)
	onPlane := optim.Equal(scope.expr(t, "x1 + 2*x2 + 4*x3"), graph.Const(8))
	r := must(optim.NewProblem(scope.expr(t, "abs(x1) + abs(x2) + abs(x3)")).Subject(onPlane).Fit(t.Context(), optim.Options{}))(t)
	wantStatus(t, r, optim.Converged)
	wantClose(t, "the least L1 norm", r.Loss, 2, 1e-8)
	if r = must(optim.NewProblem(scope.expr(t, "x1 + x2^2")).Subject(onPlane).Fit(t.Context(), optim.Options{NoSearch: true}))(t); r.Status.OK() {
		t.Errorf("an unbounded loss is %s: %s", r.Status, r.Reason)
	}
}
