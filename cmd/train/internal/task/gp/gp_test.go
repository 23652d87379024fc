package gp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
)

// waves has y = 2·sin(t) + 3·dose + noise of sd 0.1/√w.
func waves(t *testing.T, rows int) string {
	random := rand.New(rand.NewPCG(1, 0))
	return tasktest.TableFile(t, "t,dose,w,y", rows, func(i int) []float64 {
		at, dose, w := 12*random.Float64(), random.Float64(), float64(1+i%3)
		return []float64{at, dose, w, 2*math.Sin(at) + 3*dose + 0.1*random.NormFloat64()/math.Sqrt(w)}
	})
}

func TestGPWithCovariatesAndWeights(t *testing.T) {
	data := waves(t, 150)
	for _, solver := range []string{"exact", "statespace", "sparse"} {
		r := tasktest.Train(t, fmt.Sprintf("data: {path: %s, x: t, y: y, weight: w}\nmodel: {type: gp, kernel: matern52(), basis: [1, dose - mean(dose)], solver: %s, loo: true}", data, solver))
		r.Is("status", "converged")
		r.Is("gp.solver", solver)
		r.Near("gp.beta.1", 0.1, 3)
		r.Near("params.noise", 0.003, 0.01)
		r.Near("gp.loo.coverage", 0.05, 0.95)

		// A new row's answer must not depend on the rows that come with it.
		fitted := r.CSV(store.PredictionsFile)
		source := tasktest.ParseCSV(t, tasktest.ReadFile(t, data))
		alone := r.Predict(tasktest.WriteFile(t, "row.csv", fmt.Sprintf("t,dose,w\n%s,%s,%s\n", source["t"][1], source["dose"][1], source["w"][1])), false)
		for _, name := range []string{"mean", "sd", "sd_observed", "trend"} {
			tasktest.Near(t, name, tasktest.FloatsOf(t, alone[name]), tasktest.FloatsOf(t, fitted[name][1:2]), 1e-7, 0)
		}
	}
}

func TestGPParametersFromTheConfig(t *testing.T) {
	config := "data: {path: " + waves(t, 60) + ", x: [t, dose], y: y}\nmodel:\n  type: gp\n  kernel: rbf(lengthscale=l, columns=[t]) + linear(columns=1)\n"
	free := tasktest.Train(t, config+"params: {l: {}}").Number("params.l")
	tasktest.Near(t, "the lengthscale", []float64{free}, []float64{2.5}, 1, 0)
	tasktest.Train(t, config+"params: {l: {max: 1}}").Near("params.l", 0, 1)
	tasktest.Train(t, config+"params: {l: {start: 1, prior: 'lognormal(0, 0.001)'}}").Near("params.l", 0.01, 1)
	tasktest.Train(t, config+"params: {l: 0.7}\noptimizer: {max_iterations: 0}").Near("params.l", 0, 0.7)
}

func TestGPRefusals(t *testing.T) {
	data := "data: {path: " + waves(t, 200) + ", x: t, y: y}\n"
	for model, want := range map[string]string{
		"kernel: rbff()":                                    `2:27: unknown kernel "rbff"; did you mean "rbf"?`,
		"kernel: rbf(lenghtscale=1)":                        `did you mean "lengthscale"?`,
		"kernel: rbf(2)":                                    "rbf(lengthscale=2)",
		"kernel: rbf() - rbf()":                             "only be added and multiplied",
		"kernel: rbf(lengthscale=l)":                        `unknown name "l"`,
		"kernel: rbf(lengthscale=-1)":                       "must be above 0",
		"kernel: 'rbf(lengthscale=[1, 2])'":                 "2 values for 1 columns",
		"kernel: rbf(columns=dose)":                         `"dose" is not among the columns`,
		"kernel: energy()":                                  "no covariance",
		"noise: -1":                                         "not negative",
		"basis: linaer":                                     `did you mean "linear"?`,
		"basis: [1, t, 2*t]":                                `"2*t" is a combination`,
		"solver: statespace":                                "matern12",
		"solver: exact, memory_gb: 1e-4":                    "needs 0.000298 GiB",
		"solver: sparse, noise: 0":                          "noise above 0",
		"inducing: [[1, 2], [3, 4]]":                        "row of 1 columns",
		"basis: linear, basis_prior: {variance: [1, 2, 3]}": "3 numbers",
	} {
		tasktest.Mentions(t, tasktest.Refusal(t, data+"model: {type: gp, "+model+"}").Error(), want)
	}
}

func TestGPSaysWhenItApproximates(t *testing.T) {
	r := tasktest.Train(t, "data: {path: "+waves(t, 200)+", x: t, y: y}\nmodel: {type: gp, basis: [1, dose], memory_gb: 1e-4}")
	r.Is("gp.solver", "sparse")
	tasktest.Mentions(t, r.Stderr, "the fit is approximate")
}
