package custom_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
	"github.com/gradfit/gradfit/internal/reference"
)

func TestNISTThroughTrain(t *testing.T) {
	type nistCase struct {
		Name, Data, Response, Formula string
		Starts                        []map[string]float64
		Certified                     map[string]float64
		CertifiedSD                   map[string]float64 `json:"certified_sd"`
	}
	var digits, runs float64
	for _, c := range reference.JSON[struct{ Cases []nistCase }](t, "reference/nist.json").Cases {
		for _, start := range c.Starts {
			r := tasktest.Train(t, fmt.Sprintf("data: {path: %s, y: %q}\nmodel: {type: custom, predict: %q}\nparams: %s", reference.Path(t, c.Data), c.Response, c.Formula, tasktest.Flow(t, start)))
			r.Is("status", "converged")
			worst, sdTolerance := 1e-11, map[bool]float64{true: 1e-2, false: 1e-4}[c.Name == "Lanczos1"]
			for name, want := range c.Certified {
				worst = max(worst, math.Abs(r.Number("params."+name)/want-1))
				tasktest.Near(t, c.Name+"'s error in "+name, r.Numbers("std_errors."+name), []float64{c.CertifiedSD[name]}, 0, sdTolerance)
			}
			if digits, runs = digits-math.Log10(worst), runs+1; worst > 1e-6 {
				t.Errorf("%s is off by %g", c.Name, worst)
			}
		}
	}
	if t.Logf("the mean is %.2f digits", digits/runs); digits/runs < 10 {
		t.Errorf("the mean is %.2f digits, want 10", digits/runs)
	}
}

func TestLikelihoodsThroughTrain(t *testing.T) {
	type likelihoodCase struct {
		Data, Loss       string
		Start, Estimates map[string]float64
		Errors           map[string]float64 `json:"standard_errors"`
		Objective        float64
	}
	for _, c := range reference.JSON[struct{ MLE []likelihoodCase }](t, "reference/optim.json").MLE {
		r := tasktest.Train(t, fmt.Sprintf("data: {path: %s}\nmodel: {type: custom, loss: %q, likelihood: %v}\nparams: %s", reference.Path(t, c.Data), c.Loss, c.Errors != nil, tasktest.Flow(t, c.Start)))
		r.Is("status", "converged")
		tasktest.Near(t, "the loss", r.Numbers("loss"), []float64{c.Objective}, 0, 1e-9)
		for _, name := range slices.Sorted(maps.Keys(c.Errors)) {
			tasktest.Near(t, name, []float64{r.Number("params." + name), r.Number("std_errors." + name)}, []float64{c.Estimates[name], c.Errors[name]}, 1e-7, 1e-5)
		}
	}
}

func TestNamedLossesRecoverTheLine(t *testing.T) {
	data := tasktest.Line(t)
	for _, c := range [][3]string{
		{"y", "a + b*x", "huber"}, {"y", "a + b*x", "huber(delta=0.3)"}, {"y", "a + b*x", "cauchy"}, {"y", "a + b*x", "absolute"},
		{"y", "a + b*x", "quantile(tau=0.5)"}, {"y", "a + b*x", "student_t"}, {"count", "exp(a + b*x)", "poisson"},
		{"label", "sigmoid(a + b*x)", "logistic"}, {"label", "[0, a + b*x]", "softmax"},
	} {
		r := tasktest.Train(t, fmt.Sprintf("data: {path: %s, y: %s}\nmodel: {type: custom, predict: %q, loss: %s}\nparams: {a: 0, b: 0}", data, c[0], c[1], c[2]))
		r.Is("status", "converged")
		for name, want := range map[string]float64{"a": 1, "b": 2} {
			if se := r.Number("std_errors." + name); !(se < 0.15 && math.Abs(r.Number("params."+name)-want) < 4*se) {
				t.Errorf("%s: %s is %v ± %v, want %v", c[2], name, r.Number("params."+name), se, want)
			}
		}
	}
}

func TestCustomAnswersThatHaveNoStdError(t *testing.T) {
	config := "data: {path: " + tasktest.Line(t) + ", y: y}\nmodel: {type: custom, predict: %s}\nparams: %s"
	r := tasktest.Train(t, fmt.Sprintf(config, "a*c + b*x", "{a: 1, b: 1, c: 1}"))
	tasktest.Mentions(t, r.Stderr, "not identified, so without a standard error: a, c")
	r = tasktest.Train(t, fmt.Sprintf(config, "a + b*x", "{a: 1, b: {start: 0, max: 0.5}}"))
	r.Near("params.b", 0, 0.5)
	r.Near("std_errors.b", 0, math.NaN())
	tasktest.Mentions(t, r.Stderr, "on a bound")
}

func TestCustomFaultsAreExplained(t *testing.T) {
	data := "data: {path: " + tasktest.Line(t) + ", y: y}\n"
	for config, want := range map[string][]string{
		"model: {type: custom, predict: vmx*x}\nparams: {vmax: 1}":                                                            {"fit.yaml:", `did you mean "vm`},
		"model: {type: custom, predict: a*x}\nparams: {a: 1, b: 2}":                                                           {`uses the parameter "b"`},
		"model: {type: custom, predict: a*log(x)}\nparams: {a: 1}":                                                            {"log", "data.csv:"},
		"model: {type: custom, predict: a*x, loss: hubr}\nparams: {a: 1}":                                                     {`did you mean "huber"`},
		"model: {type: custom, predict: x*x}\nparams: {x: 1}":                                                                 {"both a parameter and a column"},
		"model: {type: custom, predict: a, loss: poisson}\nparams: {a: 1}":                                                    {"a count of 0 or more"},
		"model: {type: custom, predict: '" + strings.Repeat("(", 500) + "a" + strings.Repeat(")", 500) + "'}\nparams: {a: 1}": {"200"},
	} {
		tasktest.Mentions(t, tasktest.Refusal(t, data+config).Error(), want...)
	}
	r := tasktest.Train(t, "model: {type: custom, loss: -a}\nparams: {a: 1}")
	if tasktest.Mentions(t, r.Text("reason"), "unbounded below"); r.Exit != 3 {
		t.Errorf("an unbounded loss exits with %d, want 3", r.Exit)
	}
}

func TestSummariesOfAColumnAreFrozen(t *testing.T) {
	data := tasktest.WriteFile(t, "data.csv", "x,y\n1,1\n2,3\n3,5\n")
	for _, config := range []string{
		"data: {path: %s, y: y}\nmodel: {type: custom, predict: a + b*(x - mean(x))}\nparams: {a: 0, b: 0}",
		"data: {path: %s, x: x - mean(x), y: y}\nmodel: {type: pwlr, segments: 1}",
	} {
		answers := tasktest.Train(t, fmt.Sprintf(config, data)).Predict(tasktest.WriteFile(t, "new.csv", "x\n10\n"), false)
		tasktest.Near(t, "the fit", tasktest.FloatsOf(t, answers["fit"]), []float64{19}, 1e-9, 0)
	}
}

func TestAGlobalFitIsKeyedByLevel(t *testing.T) {
	r := tasktest.Train(t, tasktest.Example(t, "global_fit"))
	r.Near("params.vmax.cooled", 8, 185)
	r.Near("custom.intervals.vmax.warmed", 12, 215, 215)
	r.Near("derived.warming.value", 3*r.Number("derived.warming.std_error"), 215.0/200)
	answers := r.Predict(tasktest.WriteFile(t, "new.csv", "dose,batch\n1e9,warmed\n1e9,control\n"), false)
	tasktest.Near(t, "the fit", tasktest.FloatsOf(t, answers["fit"]), []float64{r.Number("params.vmax.warmed"), r.Number("params.vmax.control")}, 0, 1e-8)
	tasktest.Mentions(t, r.File("plot.svg"), "cooled", "band of the fit")
	tasktest.Mentions(t, r.File("report.html"), "Profile of warming")
}

func TestAnODEPredictsFromItsFittedStart(t *testing.T) {
	r := tasktest.Train(t, tasktest.Example(t, "absorption"))
	r.Near("params.half_life", 3*r.Number("std_errors.half_life"), 6)
	r.Near("derived.clearance.s2.value", 1e-9, math.Ln2/r.Number("params.half_life")*r.Number("params.volume.s2"))
	answers := r.Predict(tasktest.WriteFile(t, "new.csv", "subject,dose,hours\ns1,100,24\n"), false)
	tasktest.Near(t, "the fit", tasktest.FloatsOf(t, answers["fit"]), tasktest.FloatsOf(t, r.CSV("predictions.csv")["fit"][9:10]), 0, 1e-6)
}

func TestAGARCHFitShowsItsVariance(t *testing.T) {
	data := tasktest.TableFile(t, "r", 200, func(i int) []float64 { return []float64{math.Sin(float64(i*i)) * (1.2 + math.Sin(float64(i)/9))} })
	r := tasktest.Train(t, `data: {path: `+data+`, y: r}
model: {type: custom, recur: {v: {initial: 1, next: omega + 0.3*r^2 + 0.6*v}}, predict: mu, loss: gaussian(sqrt(v))}
params: {omega: {start: 0.1, min: 0}, mu: 0}`)
	tasktest.Mentions(t, r.File("plot.svg"), ">row<", "band of a new row", "The state v")
}

func TestGroupsEachGetTheirCurve(t *testing.T) {
	r := tasktest.Train(t, tasktest.Example(t, "global_fit"), "data.group_by=batch", "data.sigma=6", "params.vmax=200", "model.derived={slope: vmax/km}")
	tasktest.Mentions(t, r.File("plot.svg"), "warmed", "band of the fit")
	groups := r.CSV("groups.csv")
	tasktest.Near(t, "the slopes", tasktest.FloatsOf(t, groups["slope_lower"]), []float64{200 / 0.12, 185 / 0.12, 215 / 0.12}, 0, 0.2)
	tasktest.Near(t, "χ²", tasktest.FloatsOf(t, groups["reduced_chi_squared"]), []float64{1, 1, 1}, 0.9, 0)
}

func TestListsOfPredictions(t *testing.T) {
	data := tasktest.WriteFile(t, "trees.csv", "x,tree,u\n1,oak,2\n2,ash,4.1\n3,oak,6\n4,ash,7.9\n5,ash,10\n")
	r := tasktest.Train(t, "data: {path: "+data+", y: tree}\nmodel: {type: custom, predict: [0, a + b*x], loss: softmax}\nparams: [a, b]")
	answers := r.Predict(tasktest.WriteFile(t, "new.csv", "x\n0\n9\n"), false)
	if !slices.Equal(answers["fit"], []string{"oak", "ash"}) || answers["p_oak"] == nil {
		t.Errorf("the answers are %q", answers)
	}
	r = tasktest.Train(t, "data: {path: "+data+", y: [u, 2*u]}\nmodel: {type: custom, predict: [a*x, 2*a*x]}\nparams: [a]")
	tasktest.Near(t, "the residuals", tasktest.FloatsOf(t, r.CSV("predictions.csv")["residual_2*u"][1:2]), []float64{0.2}, 0.03, 0)
	err := tasktest.Refusal(t, "data: {path: "+data+", y: [u, 2*u]}\nmodel:\n  type: custom\n  predict:\n    - a*x\n    - 2*a*xx\nparams: [a]")
	tasktest.Mentions(t, err.Error(), `fit.yaml:6:11: unknown name "xx"`)
}

func TestALossWithNoErrorsSaysHowToGetThem(t *testing.T) {
	r := tasktest.Train(t, tasktest.Example(t, "censored"), "model.likelihood=false")
	tasktest.Mentions(t, r.File("report.html"), "likelihood: true")
}

func TestRandomEffectsPredictKnownAndNewLevels(t *testing.T) {
	r := tasktest.Train(t, tasktest.Example(t, "population"))
	answers := r.Predict(tasktest.WriteFile(t, "new.csv", "subject,dose,hours\ns6,100,2\nnew,100,2\n"), false)
	population := tasktest.FloatsOf(t, answers["population"])[0]
	want := []float64{population / math.Exp(r.Number("custom.effects.log_volume.subject.s6")), population}
	tasktest.Near(t, "the fit", tasktest.FloatsOf(t, answers["fit"]), want, 0, 1e-9)
	tasktest.Mentions(t, r.File("plot.svg"), "population")
	tasktest.Mentions(t, r.File("report.html"), "Deviations of log_volume by subject")
}

func TestNestedLevelsAreNamedByTheirParts(t *testing.T) {
	rows := "the batch,cask,y\n"
	for i := range 24 {
		rows += fmt.Sprintf("%c,%c,%g\n", 'A'+i/6, 'a'+i/2%3, 3*math.Sin(float64(i/6))+math.Sin(float64(i/2*5))+0.1*float64(i%2))
	}
	config := "data: {path: " + tasktest.WriteFile(t, "casks.csv", rows) + ", y: y}\nmodel: {type: custom, predict: mu}\nparams: {mu: {random: %s}}"
	r := tasktest.Train(t, fmt.Sprintf(config, `[the batch, "the batch:cask"]`))
	answers := r.Predict(tasktest.WriteFile(t, "new.csv", "the batch,cask\nB,c\nB,z\n"), false)
	batch := r.Number("params.mu") + r.Number("custom.effects.mu.the batch.B")
	tasktest.Near(t, "the fit", tasktest.FloatsOf(t, answers["fit"]), []float64{batch + r.Number("custom.effects.mu.the batch:cask.B:c"), batch}, 0, 1e-9)
	tasktest.Mentions(t, tasktest.Refusal(t, fmt.Sprintf(config, "the batch/cask")).Error(), `"the batch:cask"`)
}

func TestATermIsNoColumnOfAnotherCase(t *testing.T) {
	data := tasktest.WriteFile(t, "data.csv", "t,A\n0,2.01\n1,1.2\n2,0.74\n3,0.44\n")
	tasktest.Train(t, "data: {path: "+data+", y: A}\nmodel: {type: custom, ode: {time: t, states: {a: {initial: 2, rate: -k*a}}}, predict: a}\nparams: {k: 1}").Is("status", "converged")
}
