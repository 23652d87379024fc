package loss_test

import (
	"math"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
)

func vector(values ...float64) graph.Expr { return graph.Vector(values) }

func value(t *testing.T, e graph.Expr) float64 {
	t.Helper()
	v, err := e.Value()
	if err != nil {
		t.Fatal(err)
	}
	return v.Scalar()
}

// expect compares to 12 digits, so a zero must be exact.
func expect(t *testing.T, what string, e graph.Expr, want float64) {
	t.Helper()
	if got := value(t, e); !(math.Abs(got-want) <= 1e-12*math.Abs(want)) {
		t.Errorf("%s = %.17g, want %.17g", what, got, want)
	}
}

// The expected values in this file are from scipy.stats and scipy.special.
func TestLosses(t *testing.T) {
	type E = graph.Expr
	y, labels, counts := vector(1, 0.75, 2, -1), vector(1, 0, 1, 0.25), vector(0, 3, 1, 20)
	for name, c := range map[string]struct {
		of              func(predicted, weights E) E
		plain, weighted float64
	}{
		"squared":     {func(p, w E) E { return loss.Squared(p, y, w) }, 34.375, 9.40625},
		"absolute":    {func(p, w E) E { return loss.Absolute(p, y, w) }, 9, 3.125},
		"huber":       {func(p, w E) E { return loss.Huber(p, y, 1.5, w) }, 10.28125, 2.8125},
		"cauchy":      {func(p, w E) E { return loss.Cauchy(p, y, 2, w) }, 6.786303388720251, 1.8908509633503554},
		"quantile":    {func(p, w E) E { return loss.Quantile(p, y, 0.9, w) }, 4.5, 0.7125},
		"gaussian":    {func(p, w E) E { return loss.Gaussian(p, y, vector(2, 2, 2, 2), w) }, 10.745217855058472, 6.8180812481761635},
		"t, df 3":     {func(p, w E) E { return loss.StudentT(p, y, 2, 3, w) }, 10.359111845823866, 6.90951584563396},
		"t, df 499":   {func(p, w E) E { return loss.StudentT(p, y, 2, 499, w) }, 10.73766632104616, 6.817101323004784},
		"t, df 501":   {func(p, w E) E { return loss.StudentT(p, y, 2, 501, w) }, 10.737696200475908, 6.817105154239778},
		"t, df 10^12": {func(p, w E) E { return loss.StudentT(p, y, 2, 1e12, w) }, 10.745217855054669, 6.818081248175663},
		"logistic":    {func(p, w E) E { return loss.Logistic(p, labels, w) }, 6.389808054429086, 4.338371045060444},
		"poisson":     {func(p, w E) E { return loss.Poisson(p, counts, w) }, 8.420054229570388, 6.231782055047602},
	} {
		t.Run(name, func(t *testing.T) {
			predicted, weights := graph.NewArrayParam("p", vector(0.5, 1, -2, 3.25)), vector(1, 2, 0, 0.5)
			expect(t, "plain", c.of(predicted, E{}), c.plain)
			expect(t, "weighted", c.of(predicted, weights), c.weighted)
			expect(t, "of a column", c.of(predicted.AsColumn(), weights), c.weighted)
			if err := graph.CheckGradient(c.of(predicted, weights)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSoftmax(t *testing.T) {
	logits := graph.NewArrayParam("z", graph.Rows([][]float64{{1, 2, -1}, {0, 0, 0}, {3, -2, 0.5}, {1000, 998, -1000}}))
	classes, table := vector(1, 2, 0, 1), graph.Rows([][]float64{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}, {0, 1, 0}})
	expect(t, "by class", loss.Softmax(logits, classes), 3.659649762843579)
	expect(t, "by table", loss.Softmax(logits, table), 3.659649762843579)
	expect(t, "weighted", loss.Softmax(logits, classes, vector(1, 2, 0, 0.5)), 3.609700799625892)
	if err := graph.CheckGradient(loss.Softmax(logits, classes)); err != nil {
		t.Error(err)
	}
	if got := value(t, loss.Softmax(logits, vector(1, 2, 3, 1))); !math.IsNaN(got) {
		t.Errorf("class 3 of 3 gave %g, want NaN", got)
	}
}

func TestPenaltiesAndPriors(t *testing.T) {
	x := graph.NewArrayParam("x", vector(0.2, 0.7))
	for name, c := range map[string]struct {
		e    graph.Expr
		want float64
	}{
		"L1":         {loss.L1(x.Plus(-0.5)), 0.5},
		"L2":         {loss.L2(x), 0.53},
		"slope":      {loss.SlopePenalty(vector(0, 2, 3, 7), graph.Concat(x, vector(0.1, 1.1))), 0.5},
		"normal":     {loss.NormalPrior(x, 1, 2), 3.315421427529236},
		"log-normal": {loss.LogNormalPrior(x, 1, 2), 2.339275211451353},
		"student":    {loss.StudentTPrior(x, 1, 2, 3), 3.5069355679057344},
		"laplace":    {loss.LaplacePrior(x, 0.5, 2), 3.022588722239781},
		"gamma":      {loss.GammaPrior(x, 3, 2), 2.959636990505884},
		"beta":       {loss.BetaPrior(x, 2, 5), 0.8721835156091045},
	} {
		expect(t, name, c.e, c.want)
		if err := graph.CheckGradient(c.e); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSlopesOnBothSidesOfKinks(t *testing.T) {
	const gap = 0x1p-30
	p, zero := graph.NewParam("p", 0), graph.Const(0)
	for name, c := range map[string]struct {
		e                 graph.Expr
		kink, left, right float64
	}{
		"absolute":    {loss.Absolute(p, zero), 0, -1, 1},
		"quantile":    {loss.Quantile(p, zero, 0.9), 0, -0.9, 0.1},
		"huber above": {loss.Huber(p, zero, 2), 2, 2 - gap, 2},
		"huber below": {loss.Huber(p, zero, 2), -2, -2, gap - 2},
		"L1":          {loss.L1(p), 0, -1, 1},
		"laplace":     {loss.LaplacePrior(p, 3, 2), 3, -0.5, 0.5},
		"slope":       {loss.SlopePenalty(vector(0, 4), graph.Concat(graph.Const(1), p)), 1, 0, 0.25},
	} {
		slope := graph.Gradient(c.e, p)[0]
		at := func(x float64) graph.Expr { return graph.Substitute(slope, p.To(graph.Const(x))) }
		expect(t, name+" on the left", at(c.kink-gap), c.left)
		expect(t, name+" on the right", at(c.kink+gap), c.right)
		if on := value(t, at(c.kink)); !(c.left <= on && on <= c.right) {
			t.Errorf("%s has slope %g on its kink, outside [%g, %g]", name, on, c.left, c.right)
		}
	}
}

func TestExtremes(t *testing.T) {
	zero, one, inf := vector(0), vector(1), math.Inf(1)
	expect(t, "a sure hit", loss.Logistic(vector(50), one), math.Exp(-50))
	expect(t, "a sure miss", loss.Logistic(vector(-1e4), one), 1e4)
	expect(t, "certainty", loss.Logistic(vector(inf, -inf), vector(1, 0)), 0)
	expect(t, "no count at no rate", loss.Poisson(vector(-inf), zero), 0)
	expect(t, "a far outlier", loss.Huber(zero, vector(1e200), 2), 2e200)
	expect(t, "an impossible class", loss.Softmax(graph.Rows([][]float64{{0, 0, -inf}}), one), math.Ln2)
	expect(t, "an exponential prior at 0", loss.GammaPrior(zero, 1, 2), -math.Ln2)

	z := graph.NewParam("z", 0)
	expect(t, "logistic curvature at 0", graph.Sum(graph.Hessian(loss.Logistic(z, vector(0, 1)), z)), 0.5)
}

func TestRefusals(t *testing.T) {
	p := vector(1, 2)
	for want, e := range map[string]graph.Expr{
		"delta is 0":         loss.Huber(p, p, 0),
		"scale is -1":        loss.Cauchy(p, p, -1.0),
		"sd is NaN":          loss.Gaussian(p, p, math.NaN()),
		"df is +Inf":         loss.StudentT(p, p, 1, math.Inf(1)),
		"tau is 1":           loss.Quantile(p, p, 1),
		"a column of logits": loss.Softmax(p, p),
		"[3]":                loss.Squared(p, vector(1, 2, 3)),
	} {
		if err := e.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
