package optim_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/reference"
	"github.com/gradfit/gradfit/optim"
)

type nistCase struct {
	Name, Data, Response, Formula string
	Starts                        []map[string]float64
	Certified                     map[string]float64
	CertifiedSD                   map[string]float64 `json:"certified_sd"`
}

// nistUnits multiplies the residuals by one factor, and the parameters in turn by others.
type nistUnits struct {
	residual float64
	params   []float64
}

// nistScore fits NIST's 27 problems from both starts. It counts the runs that
// reach six digits, and gives the mean digits.
func nistScore(t *testing.T, opts optim.Options, units nistUnits, check func(c nistCase, run string, r *optim.Result, digits, sdDigits float64)) (good int, mean float64) {
	cases := reference.JSON[struct{ Cases []nistCase }](t, "reference/nist.json").Cases
	evaluations := 0
	for _, c := range cases {
		_, columns := reference.CSV(t, c.Data)
		scope, params := names{}.withColumns(columns), names{}
		unitOf := func(name string) float64 { return units.params[int(name[1]-'1')%len(units.params)] }
		maps.Copy(params, names{}.withParams(c.Starts[0]))
		for name, param := range params {
			scope[name] = param.Div(graph.Const(unitOf(name)))
		}
		problem := optim.NewProblem(scope.sum(t, fmt.Sprintf("(%g*(%s - (%s)))^2", units.residual, c.Response, c.Formula)))
		for k, start := range c.Starts {
			var with []graph.Assignment
			for name, value := range start {
				with = append(with, params[name].To(graph.Const(value*unitOf(name))))
			}
			r := must(problem.Fit(t.Context(), opts, with...))(t)
			u := must(r.Uncertainty(optim.LeastSquares))(t)
			least, leastSD := 11.0, 11.0
			for name, param := range params {
				least = min(least, digits(r.Scalar(param)/unitOf(name), c.Certified[name]))
				leastSD = min(leastSD, digits(must(u.StdError(param))(t).Scalar()/unitOf(name), c.CertifiedSD[name]))
			}
			if least >= 6 {
				good++
			}
			mean += least / float64(2*len(cases))
			evaluations += r.Evaluations
			check(c, fmt.Sprintf("%s/%d", c.Name, k+1), r, least, leastSD)
		}
	}
	t.Logf("%d runs reach 6 digits; the mean is %.2f; %d evaluations", good, mean, evaluations)
	return good, mean
}

func TestNIST(t *testing.T) {
	for name, units := range map[string]nistUnits{
		"as given": {1, []float64{1}},
		"large":    {1e6, []float64{1e6, 1, 1e-6}},
		"small":    {1e-6, []float64{1e-6, 1e6}},
	} {
		if testing.Short() && name != "as given" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			_, mean := nistScore(t, optim.Options{}, units, func(c nistCase, run string, r *optim.Result, digits, sdDigits float64) {
				wantSD := 4.0
				if c.Name == "Lanczos1" { // its residuals are rounding noise
					wantSD = 2
				}
				if digits < 6 || sdDigits < wantSD || r.Status != optim.Converged || r.Method != "lm" {
					t.Errorf("%s: %s %s with %.1f digits, and %.1f in the standard deviations", run, r.Method, r.Status, digits, sdDigits)
				}
			})
			if mean < 10 {
				t.Errorf("the mean is %.2f digits, want 10", mean)
			}
		})
	}
}

func TestNISTWithLBFGS(t *testing.T) {
	good, _ := nistScore(t, optim.Options{Method: optim.LBFGS{}}, nistUnits{1, []float64{1}}, func(_ nistCase, run string, r *optim.Result, digits, _ float64) {
		if digits < 6 {
			t.Logf("%s: %s at loss %g after %d steps", run, r.Status, r.Loss, r.Iterations)
		} else {
			wantStatus(t, r, optim.Converged)
		}
	})
	if good < 53 { // Bennett5 or MGH10 falls short where the processor rounds otherwise.
		t.Errorf("%d runs reach 6 digits, want 53", good)
	}
}
