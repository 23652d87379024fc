package optim_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/reference"
	"github.com/gradfit/gradfit/optim"
)

type referenceCases struct {
	Trajectories []struct {
		Name, Optimiser, Formula string
		Start                    []float64
		Iterates                 [][]float64
		Settings                 struct {
			LR, Eps, Momentum float64
			Betas             [2]float64
			WeightDecay       float64 `json:"weight_decay"`
			AMSGrad, Nesterov bool
		}
	}
	LBFGS []struct {
		Name, Formula string
		Start         []float64
		Bounds        [][2]*float64
		Minimum       float64
		Tight         struct{ Evaluations int }
	}
	MLE []struct {
		Name, Data, Loss string
		Start, Estimates map[string]float64
		StandardErrors   map[string]float64 `json:"standard_errors"`
		Positive         []string
		Objective        float64
	}
}

func loadReference(t *testing.T) referenceCases {
	t.Setenv("GRADFIT_REFERENCE", "testdata") // These cases may be redistributed, so they are kept here.
	return reference.JSON[referenceCases](t, "reference.json")
}

func TestStepsArePyTorchs(t *testing.T) {
	for _, c := range loadReference(t).Trajectories {
		s := c.Settings
		var method optim.Method = optim.SGD{Rate: s.LR, Momentum: s.Momentum, Nesterov: s.Nesterov}
		if c.Optimiser != "SGD" {
			method = optim.Adam{
				Rate: s.LR, Beta1: s.Betas[0], Beta2: s.Betas[1], Epsilon: s.Eps,
				WeightDecay: s.WeightDecay, Decoupled: c.Optimiser == "AdamW", AMSGrad: s.AMSGrad,
			}
		}
		compare := func(step int, x []float64) {
			for i, want := range c.Iterates[step-1] {
				wantClose(t, fmt.Sprintf("%s: x%d after step %d", c.Name, i+1, step), x[i], want, 1e-12)
			}
		}
		r := fit(t, numbered(c.Start...).expr(t, c.Formula), optim.Options{
			Method: method, MaxIterations: len(c.Iterates), Callback: func(p optim.Progress) { compare(p.Iteration, p.X) },
		})
		wantStatus(t, r, optim.Completed)
		compare(len(c.Iterates), r.X)
	}
}

func TestLBFGSProblems(t *testing.T) {
	bounded, scipy := 0, 0
	for _, c := range loadReference(t).LBFGS {
		scope := numbered(c.Start...)
		for i, bounds := range c.Bounds {
			limits := [2]float64{math.Inf(-1), math.Inf(1)}
			for side, bound := range bounds {
				if bound != nil {
					limits[side] = *bound
				}
			}
			name := fmt.Sprint("x", i+1)
			scope[name] = graph.NewParam(name, c.Start[i], graph.Bounds(limits[0], limits[1]))
		}
		for method, opts := range bothMethods {
			r := fit(t, scope.expr(t, c.Formula), opts)
			wantStatus(t, r, optim.Converged)
			wantClose(t, c.Name+" by "+method, r.Loss, c.Minimum, 1e-15)
			t.Logf("%s by %s: %d evaluations; SciPy takes %d", c.Name, r.Method, r.Evaluations, c.Tight.Evaluations)
			if c.Bounds != nil && method == "lbfgs" {
				bounded, scipy = bounded+r.Evaluations, scipy+c.Tight.Evaluations
			}
		}
	}
	if bounded > 2*scipy {
		t.Errorf("the bounded problems took %d evaluations, against SciPy's %d", bounded, scipy)
	}
}

func TestLikelihoodAndQuantileFits(t *testing.T) {
	for _, c := range loadReference(t).MLE {
		t.Run(c.Name, func(t *testing.T) {
			_, columns := reference.CSV(t, c.Data)
			scope := names{}.withColumns(columns).withParams(c.Start, c.Positive...)
			r := fit(t, scope.sum(t, c.Loss), optim.Options{})
			t.Logf("%d evaluations", r.Evaluations)
			wantStatus(t, r, optim.Converged)
			wantClose(t, "the loss", r.Loss, c.Objective, 1e-11)
			for name, want := range c.Estimates {
				wantClose(t, name, r.Scalar(scope[name]), want, 1e-7)
			}
			for name, want := range c.StandardErrors {
				u := must(r.Uncertainty(optim.Likelihood))(t)
				wantClose(t, "the standard error of "+name, must(u.StdError(scope[name]))(t).Scalar(), want, 1e-6)
			}
		})
	}
}
