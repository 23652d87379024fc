package optim_test

import (
	"math"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

// counting gives the input i = 1, 2, ..., n.
func counting(n int) graph.Expr {
	return graph.Vector(generate(n, func(i int) float64 { return float64(i + 1) }))
}

// The problems are from Moré, Garbow and Hillstrom (1981), summed over i up to rows.
func TestClassicProblems(t *testing.T) {
	for _, c := range []struct {
		name, loss string
		rows       int
		start      []float64
		minimum    float64
	}{
		{"Rosenbrock", "100*(x2 - x1^2)^2 + (1 - x1)^2", 1, []float64{-1.2, 1}, 0},
		{"Rosenbrock from afar", "100*(x2 - x1^2)^2 + (1 - x1)^2", 1, []float64{-120, 100}, 0},
		{"Freudenstein and Roth", "(-13 + x1 + ((5 - x2)*x2 - 2)*x2)^2 + (-29 + x1 + ((x2 + 1)*x2 - 14)*x2)^2", 1, []float64{0.5, -2}, 48.9843},
		{"Powell, badly scaled", "(1e4*x1*x2 - 1)^2 + (exp(-x1) + exp(-x2) - 1.0001)^2", 1, []float64{0, 1}, 0},
		{"Brown, badly scaled", "(x1 - 1e6)^2 + (x2 - 2e-6)^2 + (x1*x2 - 2)^2", 1, []float64{1, 1}, 0},
		{"Jennrich and Sampson", "(2 + 2*i - exp(i*x1) - exp(i*x2))^2", 10, []float64{0.3, 0.4}, 124.363},
		{"helical valley", "100*(x3 - 10*(atan(x2/x1)/(2*pi) + (x1 < 0)/2))^2 + 100*(sqrt(x1^2 + x2^2) - 1)^2 + x3^2", 1, []float64{-1, 0, 0}, 0},
		{"Gulf", "(exp(-abs(25 + (-50*log(i/100))^(2/3) - x2)^x3/x1) - i/100)^2", 99, []float64{5, 2.5, 0.15}, 0},
		{"Box", "(exp(-i*x1/10) - exp(-i*x2/10) - x3*(exp(-i/10) - exp(-i)))^2", 10, []float64{0, 10, 20}, 0},
		{"Powell, singular", "(x1 + 10*x2)^2 + 5*(x3 - x4)^2 + (x2 - 2*x3)^4 + 10*(x1 - x4)^4", 1, []float64{3, -1, 0, 1}, 0},
		{"Wood", "100*(x2 - x1^2)^2 + (1 - x1)^2 + 90*(x4 - x3^2)^2 + (1 - x3)^2 + 10*(x2 + x4 - 2)^2 + 0.1*(x2 - x4)^2", 1, []float64{-3, -1, -3, -1}, 0},
		{"Brown and Dennis", "((x1 + i/5*x2 - exp(i/5))^2 + (x3 + x4*sin(i/5) - cos(i/5))^2)^2", 20, []float64{25, 5, -5, -1}, 85822.3},
		{"Biggs", "(x3*exp(-i*x1/10) - x4*exp(-i*x2/10) + x6*exp(-i*x5/10) - exp(-i/10) + 5*exp(-i) - 3*exp(-0.4*i))^2", 13, []float64{1, 2, 1, 1, 1, 1}, 0},
		{"penalty", "1e-5*((x1 - 1)^2 + (x2 - 1)^2 + (x3 - 1)^2 + (x4 - 1)^2) + (x1^2 + x2^2 + x3^2 + x4^2 - 0.25)^2", 1, []float64{1, 2, 3, 4}, 2.24998e-5},
		{"Watson", `(x2 + 2*x3*(i/29) + 3*x4*(i/29)^2 + 4*x5*(i/29)^3 + 5*x6*(i/29)^4
			- (x1 + x2*(i/29) + x3*(i/29)^2 + x4*(i/29)^3 + x5*(i/29)^4 + x6*(i/29)^5)^2 - 1)^2
			+ (x1^2 + (x2 - x1^2 - 1)^2)/29`, 29, make([]float64, 6), 2.28768e-3},
	} {
		for method, opts := range bothMethods {
			t.Run(c.name+"/"+method, func(t *testing.T) {
				scope := numbered(c.start...)
				scope["i"] = counting(c.rows)
				r := fit(t, scope.sum(t, c.loss), opts)
				t.Logf("%s: %d evaluations, loss %g", r.Method, r.Evaluations, r.Loss)
				wantStatus(t, r, optim.Converged)
				if r.Loss > c.minimum+1e-20 {
					t.Errorf("the loss is %g, want %g", r.Loss, c.minimum)
				}
			})
		}
	}
}

// Each fit from a poor start must end where one from the true values does.
func TestPoorStarts(t *testing.T) {
	type values = map[string]float64
	for _, c := range []struct {
		name, model     string
		from, to, noise float64
		truth, start    values
	}{
		{"zeros", "a*exp(-b*x) + c", 0, 5, 0.05, values{"a": 3, "b": 0.7, "c": 1}, values{"a": 0, "b": 0, "c": 0}},
		{"zeros in odd units", "a*exp(-b*x)", 0, 5e6, 5e-11, values{"a": 3e-9, "b": 7e-7}, values{"a": 0, "b": 0}},
		{"a saddle", "a*(1 - exp(-b*x))", 0, 5, 0.05, values{"a": 3, "b": 0.7}, values{"a": 0, "b": 0}},
		{"nearly zeros", "a*x + b", 0, 5, 0.05, values{"a": 3, "b": 2}, values{"a": 1e-30, "b": 1}},
		{"a plateau", "a*(1 - exp(-b*x))", 1, 10, 0.05, values{"a": 3, "b": 0.3}, values{"a": 1, "b": 100}},
		{"an overflow nearby", "a*exp(b*x)", 0, 100, 0.05, values{"a": 2, "b": 0.02}, values{"a": 1, "b": 1}},
		{"ones", "a*x/(b + x)", 10, 5000, 5, values{"a": 800, "b": 400}, values{"a": 1, "b": 1}},
		{"dose and response", "lo + (hi - lo)/(1 + (exp(x)/mid)^slope)", -23, -9, 2, values{"lo": 5, "hi": 100, "mid": 3e-8, "slope": 1.3}, values{"lo": 0, "hi": 50, "mid": 1e-6, "slope": 1}},
		{"logistic growth", "k/(1 + exp(-r*(x - mid)))", 1900, 2020, 3, values{"k": 400, "r": 0.05, "mid": 1980}, values{"k": 100, "r": 0.1, "mid": 1950}},
		{"a peak in timestamps", "a*exp(-((x - mid)/w)^2)", 1.7e9, 1.7e9 + 100, 0.05, values{"a": 2, "mid": 1.7e9 + 40, "w": 8}, values{"a": 1, "mid": 1.7e9 + 50, "w": 15}},
		{"a huge baseline", "c + a*exp(-b*x)", 0, 5, 0.05, values{"c": 1e9, "a": 3, "b": 0.7}, values{"c": 1e9, "a": 1, "b": 1}},
		{"a line in timestamps", "a + b*x", 1.7e9, 1.7e9 + 1e5, 0.5, values{"a": -1.7e5, "b": 1e-4}, values{"a": 0, "b": 0}},
		{"a parabola in years", "a + b*x + c*x^2", 1990, 2020, 0.5, values{"a": 4e4, "b": -40, "c": 0.01}, values{"a": 0, "b": 0, "c": 0}},
		{"a broken stick", "a + b*max(x - knee, 0)", 0, 10, 0.2, values{"a": 1, "b": 2, "knee": 6}, values{"a": 0, "b": 1, "knee": 3}},
	} {
		truth := curve(60, c.from, c.to, c.noise, func(float64) float64 { return 0 }).withParams(c.truth)
		data := names{"x": truth["x"], "y": must(truth.expr(t, "y + "+c.model).Value())(t).Expr()}
		loss := "(y - (" + c.model + "))^2"
		want := fit(t, data.withParams(c.truth).sum(t, loss), optim.Options{}).Loss
		for method, opts := range bothMethods {
			t.Run(c.name+"/"+method, func(t *testing.T) {
				r := fit(t, data.withParams(c.start).sum(t, loss), opts)
				t.Logf("%d evaluations %v", r.Evaluations, r.X)
				wantStatus(t, r, optim.Converged)
				wantClose(t, "the loss", r.Loss, want, 1e-5)
			})
		}
	}
}

func TestCensoredLifetimes(t *testing.T) {
	random := seeded(2)
	lives := generate(400, func(int) float64 { return 5e4 * math.Pow(random.ExpFloat64(), 1/1.8) })
	scope := names{"life": graph.Vector(lives)}
	scope["t"], scope["died"] = scope.expr(t, "min(life, 6e4)"), scope.expr(t, "life < 6e4")
	for _, positive := range [][]string{nil, {"k", "scale"}} {
		scope.withParams(map[string]float64{"k": 1, "scale": 1}, positive...)
		r := fit(t, scope.sum(t, "(t/scale)^k - died*(log(k/scale) + (k - 1)*log(t/scale))"), optim.Options{})
		wantStatus(t, r, optim.Converged)
		// The Weibull likelihood equations, with the scale eliminated.
		k := r.Scalar(scope["k"])
		scope["fitted"] = graph.Const(k)
		total := func(text string) float64 { return r.Scalar(scope.sum(t, text)) }
		wantClose(t, "1/k", 1/k, total("t^fitted*log(t)")/total("t^fitted")-total("died*log(t)")/total("died"), 1e-9)
		wantClose(t, "scale", r.Scalar(scope["scale"]), math.Pow(total("t^fitted")/total("died"), 1/k), 1e-9)
	}
}
