package gp_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/job"
	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
	"github.com/gradfit/gradfit/saved"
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
	for _, solver := range []string{"exact", "statespace", "sparse", "vecchia"} {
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
	config := "data: {path: " + waves(t, 60) + ", x: [t, dose], y: y}\nmodel:\n  type: gp\n  plug_in: true\n  kernel: rbf(lengthscale=l, columns=[t]) + linear(columns=1)\n"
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
		"neighbours: 5, solver: exact":                      "belongs to solver vecchia",
		"neighbours: 5, inducing: 5":                        "belongs to solver vecchia",
		"kernel: []":                                        "no kernel",
		"kernel: group(sight)":                              "sight",
		"noise: y^2":                                        "y itself",
		"noise: t - 6":                                      "it is a variance",
		"level: 95":                                         "below 1",
		"kernel: rbf(), solver: statespace":                 "matern12",
		"solver: exact, memory_gb: 1e-4":                    "needs 0.000298 GiB",
		"solver: sparse, noise: 0":                          "noise above 0",
		"inducing: [[1, 2], [3, 4]]":                        "row of 1 columns",
		"basis: linear, basis_prior: {variance: [1, 2, 3]}": "3 numbers",
	} {
		tasktest.Mentions(t, tasktest.Refusal(t, data+"model: {type: gp, "+model+"}").Error(), want)
	}
}

func TestGPSaysWhenItApproximates(t *testing.T) {
	r := tasktest.Train(t, "data: {path: "+waves(t, 200)+", x: t, y: y}\nmodel: {type: gp, kernel: rbf(), basis: [1, dose], memory_gb: 1e-4}")
	r.Is("gp.solver", "sparse")
	tasktest.Mentions(t, r.Stderr, "the fit is approximate")
}

func TestGPTextColumns(t *testing.T) {
	config := tasktest.Example(t, "mixed_effects")
	for _, x := range []string{"week", "[chick, week]"} {
		r := tasktest.Train(t, config, "data.x="+x)
		r.Is("gp.basis", `[1 diet["maize"]]`)
		r.Near("gp.beta.1", 2*math.Sqrt(r.Number("gp.beta_var.1")), 20)
		if ends := r.Numbers("gp.intervals.group.variance"); !(ends[0] < 144 && 144 < ends[1]) {
			t.Errorf("the variance among chicks is 144, and its interval %v", ends)
		}
		got := r.Predict(tasktest.WriteFile(t, "new.csv", "chick,diet,week\nc02,maize,3\nc99,maize,3\nc02,oats,3\n"), false)
		if sd := tasktest.FloatsOf(t, got["sd"]); !(sd[0] < 3 && sd[1] > 8 && math.IsNaN(sd[2])) {
			t.Errorf("a known chick, a new one and a new diet have the deviations %v", sd)
		}
	}
	tasktest.Mentions(t, tasktest.Refusal(t, strings.Replace(config, "x: week", "x: [week, diet]", 1)).Error(), "group(diet)")
}

func TestGPNoiseFormula(t *testing.T) {
	config := "data: {path: " + waves(t, 300) + ", x: t, y: y}\nmodel: {type: gp, basis: [1, dose], level: 0.5, noise: %s}\nparams: [a, b]"
	for _, noise := range []string{"a/w + b", "exp(a + b*log(w/mean(w)))"} {
		r := tasktest.Train(t, fmt.Sprintf(config, noise))
		r.Is("status", "converged")
		got := r.Predict(tasktest.WriteFile(t, "new.csv", "t,dose,w\n5,0,1\n5,0,3\n"), false)
		observed, upper, mean := tasktest.FloatsOf(t, got["sd_observed"]), tasktest.FloatsOf(t, got["upper_observed"]), tasktest.FloatsOf(t, got["mean"])
		tasktest.Near(t, noise, observed, []float64{0.1, 0.06}, 0.015, 0)
		tasktest.Near(t, "half the interval", []float64{upper[0] - mean[0]}, []float64{0.67449 * observed[0]}, 1e-5, 0)
		if without := r.Predict(tasktest.WriteFile(t, "new.csv", "t,dose\n5,0\n"), false); without["sd_observed"][0] != "" || without["mean"][0] == "" {
			t.Errorf("without the noise's column, the answers are %v", without)
		}
	}
}

func TestGPRanksAListOfKernels(t *testing.T) {
	r := tasktest.Train(t, "data: {path: "+waves(t, 80)+", x: t, y: y}\nmodel: {type: gp, basis: [1, dose], kernel: [matern12(lengthscale=l), periodic()]}\nparams: [l]")
	r.Is("gp.kernel", "periodic()")
	r.Is("gp.ranking.1.loo_rank", "2")
	r.Near("params.periodic.period", 3*r.Number("std_errors.periodic.period"), 2*math.Pi)
}

func TestGPForecastsAndMaps(t *testing.T) {
	var lines []string
	for i := range 40 {
		lines = append(lines, fmt.Sprintf("%c,2024-01-%02d,%d,%g", 'a'+i%2, 1+i/2, i*i%7, math.Sin(float64(i/2))+0.1*math.Sin(float64(i*i))))
	}
	data := tasktest.WriteFile(t, "days.csv", "site,day,z,y\n"+strings.Join(lines, "\n"))
	load := func(rest string) (tasktest.Run, *saved.Model) {
		r := tasktest.Train(t, "data: {path: "+data+", y: y, "+rest)
		m, err := saved.Load(filepath.Join(r.Dir, store.ModelFile))
		tasktest.Must(t, err)
		return r, m
	}
	_, m := load("x: day, group_by: site}\nmodel: {type: gp, kernel: rbf() + matern12(), plug_in: true}")
	rows, err := m.Ahead(2)
	tasktest.Must(t, err)
	if got := fmt.Sprint(rows.Columns[0].Cells(), rows.Columns[1].AsText().Cells()); got != "[a a b b] [2024-01-21 2024-01-22 2024-01-21 2024-01-22]" {
		t.Errorf("the rows ahead are %s", got)
	}
	m.Extras = saved.Extras{Components: true, Samples: 2}
	answers, err := m.PredictTable(rows)
	tasktest.Must(t, err)
	last := map[string]float64{}
	for _, c := range answers.Columns {
		last[c.Name] = c.Values[3]
	}
	tasktest.Near(t, "the parts' sum", []float64{last["trend"] + last["component_1"] + last["component_2"]}, []float64{last["mean"]}, 1e-9, 0)
	if step := math.Abs(last["sample_2"] - last["mean"]); step == 0 || step > 5*last["sd"] {
		t.Errorf("the last row's answers are %v", last)
	}

	r, m := load("x: [day, z]}\nmodel: {type: gp, kernel: matern52() + group(site), plug_in: true}")
	tasktest.Mentions(t, r.File(store.PlotFile), "Mean of y", "Sd of the function")
	if rows, err = m.Grid(3); err != nil || rows.Rows != 9 {
		t.Errorf("the grid is %v, with error %v", rows, err)
	}
	_, m = load("x: day}\nmodel: {type: gp, basis: [1, z]}")
	if _, err := m.Ahead(1); err == nil || !strings.Contains(err.Error(), `"z"`) {
		t.Errorf("a forecast without the basis's column gave %v", err)
	}
}

func TestGPPredictFlags(t *testing.T) {
	r, three := tasktest.Train(t, tasktest.Example(t, "mean_shift")), new(3)
	ask := func(q job.Query) tasktest.Run {
		q.Model = filepath.Join(r.Dir, store.ModelFile)
		return tasktest.Capture(t, r.Dir, func(c job.Console) error { return job.Predict(c, q) })
	}
	got := tasktest.ParseCSV(t, ask(job.Query{Grid: three, Extras: saved.Extras{Samples: 1}}).Stdout)
	if tasktest.Near(t, "x", tasktest.FloatsOf(t, got["x"]), []float64{-2, 0, 2}, 0, 0); len(got["sample_1"]) != 3 {
		t.Errorf("the answers are %v", got)
	}
	for want, q := range map[string]job.Query{
		"give one of them": {Ahead: three, Grid: three},
		"take no file":     {Ahead: three, Data: "rows.csv"},
		"needs a file":     {},
		"--inverse is for": {Grid: three, Inverse: true},
		"0 steps ahead":    {Ahead: new(0)},
	} {
		tasktest.Mentions(t, fmt.Sprint(ask(q).Err), want)
	}
}

func TestGPLikelihoods(t *testing.T) {
	config := "data: {path: " + waves(t, 100) + ", x: t, y: '%s'}\nmodel: {type: gp, basis: [1, dose], loo: true, likelihood: %s}"
	for likelihood, y := range map[string]string{"bernoulli": "y + w > 3.5", "poisson": "round(exp(y/2))"} {
		r := tasktest.Train(t, fmt.Sprintf(config, y, likelihood))
		r.Is("status", "converged")
		rows := r.CSV(store.PredictionsFile)
		lower, upper := tasktest.FloatsOf(t, rows["response_lower"]), tasktest.FloatsOf(t, rows["response_upper"])
		if slices.Min(lower) < 0 || likelihood == "bernoulli" && slices.Max(upper) > 1 || rows["sd_observed"] != nil || !(r.Number("gp.beta.1") > 0) {
			t.Errorf("%s: the responses run from %g to %g, with the coefficients %v", likelihood, slices.Min(lower), slices.Max(upper), r.Numbers("gp.beta"))
		}
	}
	tasktest.Mentions(t, tasktest.Train(t, fmt.Sprintf(config, "y + 20*(dose > 0.985)", "gaussian")).Stderr, "data.csv:", "student_t")
	if warnings := tasktest.Train(t, fmt.Sprintf(config, "y", "gaussian")).Stderr; strings.Contains(warnings, "warning") {
		t.Errorf("normal noise got %s", warnings)
	}
	tasktest.Train(t, fmt.Sprintf(config, "y + 20*(dose > 0.985)", "student_t")).Near("gp.beta.1", 0.1, 3)
	tasktest.Mentions(t, tasktest.Refusal(t, fmt.Sprintf(config, "y", "bernoulli")).Error(), "bernoulli likelihood needs")
}

func TestGPForecastsFollowTheCalendar(t *testing.T) {
	for want, dates := range map[string]string{
		"[2021-01-01 2021-02-01]": "2020-09-01 2020-10-01 2020-11-01 2020-12-01",
		"[2020-02-29 2020-05-31]": "2019-02-28 2019-05-31 2019-08-31 2019-11-30",
		"[2024-01-15 2024-01-16]": "2024-01-01 2024-01-02 2024-01-03 2024-01-11 2024-01-12",
	} {
		data := tasktest.WriteFile(t, "days.csv", "day,y\n"+strings.ReplaceAll(dates, " ", ",1\n")+",2\n")
		m, err := saved.Load(filepath.Join(tasktest.Train(t, "data: {path: "+data+", x: day, y: y}\nmodel: {type: gp}").Dir, store.ModelFile))
		tasktest.Must(t, err)
		rows, err := m.Ahead(2)
		if tasktest.Must(t, err); fmt.Sprint(rows.Columns[0].AsText().Cells()) != want {
			t.Errorf("after %s come %v", dates, rows.Columns[0].AsText().Cells())
		}
	}
}

func TestGPOfGroupsAloneWithNoConstant(t *testing.T) {
	r := tasktest.Train(t, "data: {path: "+tasktest.Examples()+"data/growth.csv, y: weight}\nmodel: {type: gp, kernel: group(chick), basis: [week, diet]}")
	r.Is("gp.basis", `[week diet["barley"] diet["maize"]]`)
	tasktest.Near(t, "the diets' difference", []float64{r.Number("gp.beta.2") - r.Number("gp.beta.1")}, []float64{20}, 2, 0)
}

func TestGPClassesMayBeText(t *testing.T) {
	const config = "data: {path: %s, x: dose, y: %s}\nmodel: {type: gp, likelihood: bernoulli, plug_in: true}"
	data := tasktest.WriteFile(t, "doses.csv", "dose,cured,code,site\n1,No,0,a\n2,no,0,b\n3,Yes,1,c\n4,No,0,a\n5,Yes,1,b\n6,YES,1,c\n")
	text, coded := tasktest.Train(t, fmt.Sprintf(config, data, "cured")), tasktest.Train(t, fmt.Sprintf(config, data, "code"))
	tasktest.Mentions(t, text.Stderr, `"YES" counts as 1 and "No" as 0`)
	tasktest.Near(t, "the chances", tasktest.FloatsOf(t, text.Predict(data, false)["response"]), tasktest.FloatsOf(t, coded.CSV(store.PredictionsFile)["response"]), 1e-9, 0)
	tasktest.Mentions(t, tasktest.Refusal(t, fmt.Sprintf(config, data, "site")).Error(), "needs 2 labels", `site == "a"`)
}
