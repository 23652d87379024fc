package pwlr_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

func TestTheEndsAreImplied(t *testing.T) {
	x, y := simulate(0, 41, 0, []float64{0, 13, 23, 40}, []float64{1, 2, 9, 3})
	c := fit(t, pwlr.Model{Knots: []float64{13, 23}}, x, y)
	near(t, "knots and heights", append(c.Knots, c.Heights...), 1e-9, 0, 13, 23, 40, 1, 2, 9, 3)
}

func TestMonotoneFollowsTheData(t *testing.T) {
	x, y := simulate(0, 30, 0, []float64{0, 10, 29}, []float64{0, 1, 20})
	near(t, "rising", fit(t, pwlr.Model{Segments: 2, Monotone: true}, x, y).Heights, 1e-6, 0, 1, 20)
	near(t, "falling", fit(t, pwlr.Model{Segments: 2, Monotone: true}, x, affine(y, -1, 0)).Heights, 1e-6, 0, -1, -20)
}

func TestJumps(t *testing.T) {
	x, y := simulate(0, 3000, 0, []float64{0, 2999}, []float64{0, 2999})
	for i := range y {
		y[i] += 50*float64(min(i/1234, 1)) + 2*max(x[i]-2500.5, 0) - 20*float64(i/2501)
	}
	for _, m := range []pwlr.Model{{Segments: 3}, {MaxSegments: 5}, {Knots: []float64{1233.5, 2500.5}}} {
		m.Jumps = true
		c := fit(t, m, x, y)
		near(t, "knots", c.Knots, 1e-6, 0, 1233.5, 2500.5, 2999)
		near(t, "jumps and slopes", append(c.Jumps, c.Slopes()...), 1e-6, 50, -20, 1, 1, 3)
		near(t, "the fit", c.Predict(x[1232:1236]), 1e-6, y[1232:1236]...)
		near(t, "y to x", c.YToX([]float64{100, 1250, 1350}), 1e-6, 100, nan, 1300)
	}
}

// Each pair of features is fitted to data that satisfy them all. No break on a grid may do better than the learned one.
func TestEveryPairOfFeatures(t *testing.T) {
	const rows = 60
	r := rand.New(rand.NewPCG(1, 5))
	x, truth := simulate(0, rows, 0, []float64{0, 24.4, rows - 1}, []float64{2, 2, 5})
	var z, offset, w []float64
	for i := range rows {
		z, offset, w = append(z, r.NormFloat64()+float64(i)/30), append(offset, r.Float64()), append(w, float64(1+i%3))
	}
	features := map[string]func(*pwlr.Model){
		"covariate": func(m *pwlr.Model) { m.Covariates = []pwlr.Covariate{{Name: "z", Values: graph.Vector(z)}} },
		"offset":    func(m *pwlr.Model) { m.Offset = graph.Vector(offset) },
		"weights":   func(m *pwlr.Model) { m.Weights = graph.Vector(w) },
		"frequency": func(m *pwlr.Model) { m.Frequency = graph.Vector(w) },
		"monotone":  func(m *pwlr.Model) { m.Monotone = true },
		"penalty":   func(m *pwlr.Model) { m.Penalty, m.Direction = 50, pwlr.Increasing },
		"jumps":     func(m *pwlr.Model) { m.Jumps = true },
		"slope":     func(m *pwlr.Model) { m.FixedSlopes = map[int]float64{0: 0} },
		"through":   func(m *pwlr.Model) { m.Through = &pwlr.Point{X: -5, Y: 2} },
		"huber":     func(m *pwlr.Model) { m.Loss = "huber(0.1)" },
		"quantile":  func(m *pwlr.Model) { m.Loss = "quantile" },
		"poisson":   func(m *pwlr.Model) { m.Loss = "poisson" },
		"gamma":     func(m *pwlr.Model) { m.Loss = "gamma" },
		"negative":  func(m *pwlr.Model) { m.Loss = "negative_binomial(200)" },
	}
	for first, setFirst := range features {
		for second, setSecond := range features {
			if first > second || testing.Short() && first != second {
				continue
			}
			m, name := pwlr.Model{Segments: 2}, first+" and "+second
			setFirst(&m)
			setSecond(&m)
			logged := m.Loss != "" && !strings.Contains(m.Loss, "huber") && m.Loss != "quantile"
			r, y := rand.New(rand.NewPCG(2, 5)), make([]float64, rows)
			for i := range y {
				if y[i] = truth[i] + 0.5*z[i]*float64(len(m.Covariates)) + 0.05*r.NormFloat64(); !m.Offset.IsZero() {
					y[i] += offset[i]
				}
				if logged {
					y[i] = math.Exp(y[i])
				}
			}
			if logged && m.Through != nil {
				m.Through.Y = math.Exp(2)
			}
			c, err := m.Fit(t.Context(), graph.Vector(x), graph.Vector(y), optim.Options{})
			if m.Jumps && (m.Monotone || m.Penalty > 0) {
				if err == nil || !strings.Contains(err.Error(), "Jumps does not work with Monotone or Penalty") {
					t.Errorf("%s: got %v", name, err)
				}
				continue
			}
			if err != nil || c.Fit.Status != optim.Converged {
				t.Errorf("%s: %v, %+v", name, err, c)
				continue
			}
			near(t, name+": heights", []float64{c.Heights[0], c.Heights[2]}, 0.15, 2, 5)
			// The truth has no jump, so there is none for a jump's interval to cover.
			if u := uncertainty(t, c, 0.999); !m.Jumps && !covers(u.Breaks[0], 24.4) || !covers(u.Slopes[1], 3/34.6) || !(c.PValue < 1e-3) {
				t.Errorf("%s: p is %g, with %+v", name, c.PValue, u)
			}
			if m.Through != nil {
				near(t, name+": the point", c.Predict([]float64{-5}), 1e-12, m.Through.Y)
			}
			if m.FixedSlopes != nil {
				near(t, name+": the slope", c.Slopes()[:1], 1e-15, 0)
			}
			for _, at := range []float64{c.Knots[1] - 1.1, c.Knots[1] + 0.3} {
				m.Segments, m.Knots = 0, []float64{at}
				if other := fit(t, m, x, y); other.Objective < c.Objective-1e-6*math.Abs(c.Objective) {
					t.Errorf("%s: a break at %g reaches %v, below %v at %g", name, at, other.Objective, c.Objective, c.Knots[1])
				}
			}
		}
	}
}

func TestCountsGetTheRightNumberOfSegments(t *testing.T) {
	x, logs := simulate(0, 60, 0, []float64{0, 35, 59}, []float64{0.5, 5, 3})
	right := share(t, 30, func(seed uint64) bool {
		r, y := rand.New(rand.NewPCG(seed, 6)), make([]float64, len(x))
		for i := range y {
			y[i] = distuv.Poisson{Lambda: math.Exp(logs[i]), Src: r}.Rand()
		}
		return len(fit(t, pwlr.Model{MaxSegments: 4, Loss: "poisson"}, x, y).Knots) == 3
	})
	near(t, "the share with two", []float64{right}, 0.1, 0.95)
}

func TestRefusalsOfFeatures(t *testing.T) {
	x := graph.Vector([]float64{0, 1, 2, 3, 4, -5})
	for want, m := range map[string]pwlr.Model{
		"needs a count":             {Loss: "poisson"},
		"unknown loss":              {Loss: "softmax"},
		"different ones of the 2":   {Segments: 2, FixedSlopes: map[int]float64{1: 0, -1: 1}},
		"does not work with MaxSeg": {FixedSlopes: map[int]float64{0: 0}},
		"does not suit a monotone":  {Segments: 2, Monotone: true, Direction: pwlr.Decreasing, FixedSlopes: map[int]float64{0: 1}},
		"cannot pass through":       {Loss: "poisson", Through: &pwlr.Point{}},
		"covariate z has 1":         {Covariates: []pwlr.Covariate{{Name: "z", Values: graph.Vector([]float64{1})}}},
		"sigma in row 1 is 0":       {Sigma: x},
		"3 segments need 9":         {Segments: 3, Jumps: true},
	} {
		if _, err := m.Fit(t.Context(), x, x, optim.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
