package job_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/job"
	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
	"github.com/gradfit/gradfit/saved"
)

func TestEveryModelTrainsUnderAdamAndLBFGS(t *testing.T) {
	data := sites(t, false)
	for name, c := range eachType {
		config := fmt.Sprintf(c[0], data)
		if name == "mmd" {
			config = "data: {path: " + data + ", x: y}\nmodel: {type: mmd, task: fit, draws: 50, simulator: 'normal(a, b)'}\nparams: {a: 0, b: 1}"
		}
		want := tasktest.Train(t, config, `data.where=site == "s3"`).Numbers("loss")
		for _, method := range []string{"adam", "lbfgs"} {
			r := tasktest.Train(t, config, `data.where=site == "s3"`, "optimizer.type="+method)
			r.Is("method", method)
			if tasktest.Near(t, name+" under "+method, r.Numbers("loss"), want, 0, 1e-4); r.Exit != 0 {
				t.Errorf("%s under %s: %v", name, method, r.Err)
			}
		}
	}
}

func TestInitWritesAConfigThatChecksAndRuns(t *testing.T) {
	odd := tasktest.WriteFile(t, "odd.csv", "id;dose (mM);y: response\n1;0,5;2\n2;1,5;4,1\n3;2,5;\n4;3,5;8,2\n5;4,5;9,9\n6;5,5;12\n")
	for _, data := range []string{sites(t, false), odd} {
		for name := range eachType {
			config := tasktest.Capture(t, "", func(c job.Console) error { return job.Init(c, name, data, nil) })
			tasktest.Must(t, config.Err)
			checked := tasktest.Capture(t, "", func(c job.Console) error { return job.Check(c, tasktest.WriteFile(t, "fit.yaml", config.Stdout), nil) })
			tasktest.Must(t, checked.Err)
			tasktest.Mentions(t, checked.Stdout, "gradient: ")
			tasktest.Must(t, tasktest.Train(t, config.Stdout).Err)
		}
	}
}

func TestPredictGivesTheBitsOfTheRun(t *testing.T) {
	data := sites(t, false)
	for name, c := range eachType {
		r := tasktest.Train(t, fmt.Sprintf(c[0], data))
		answer := map[string]string{"gp": "sd", "pwlr": "fit", "mmd": "witness", "custom": "upper"}[name]
		if got, want := r.Predict(data, false)[answer], r.CSV(store.PredictionsFile)[answer]; !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s: predict gives %v, and the run gave %v", name, got[:3], want[:3])
		}
	}
}

var writeFixtures = flag.Bool("fixtures", false, "add the fixtures of a new model format")

// TestWriteFixtures never replaces one, since each stands for files that users hold.
func TestWriteFixtures(t *testing.T) {
	if !*writeFixtures {
		t.Skip("run with -fixtures to add them")
	}
	data := sites(t, false)
	for name, overrides := range map[string][]string{
		"gp": nil, "pwlr": nil, "mmd": nil, "custom": nil, "gp_statespace": {"model.kernel=matern32(lengthscale=3)", "model.solver=statespace"},
		"gp_sparse": {"model.inducing=8"}, "mmd_network": {"model.task=learn", "model.hidden=2"}, "pwlr_groups": {"data.group_by=arm"},
		"gp_vecchia": {"model.solver=vecchia", "model.neighbours=8"}, "gp_classes": {"model.likelihood=bernoulli", "data.y=sin(x) > 0.2*sin(9*y)"},
		"gp_levels": {"model.kernel=matern32() + group(arm)"}, "pwlr_covariates": {"model.covariates=arm"}, "mmd_text": {"data.x=[x, arm]", "data.split_by=null", "data.versus=" + data},
		"custom_levels": {"params.b.per=arm"}, "custom_random": {"params.b.random=arm"},
		"custom_ode": {"model.ode={time: x, from: 0, states: {u: {initial: 0, rate: a - b*u}}}", "model.predict=u"},
	} {
		kind, _, _ := strings.Cut(name, "_")
		r := tasktest.Train(t, fmt.Sprintf(eachType[kind][0], data), append(overrides, `data.where=site == "s3"`)...)
		probe := tasktest.WriteFile(t, "probe.csv", "arm,x,y\na,0.5,1\nb,4,13\na,11,15\n")
		answers := tasktest.Capture(t, "", func(c job.Console) error {
			return job.Predict(c, job.Query{Model: filepath.Join(r.Dir, store.ModelFile), Data: probe})
		})
		for suffix, text := range map[string]string{".json": r.File(store.ModelFile), ".csv": answers.Stdout} {
			path := fmt.Sprintf("../../../../saved/testdata/format%d/%s%s", saved.Format, name, suffix)
			if _, err := os.Stat(path); err != nil {
				tasktest.Must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)))
			}
		}
	}
}

func TestAFailedRunKeepsTheEarlierResults(t *testing.T) {
	data := sites(t, false)
	request := tasktest.RequestFor(t, fmt.Sprintf(eachType["custom"][0], data))
	before := tasktest.Attempt(t.Context(), t, request).File(store.ResultFile)
	request.Overrides = []string{"model.predict=log(-1 - (a*x - b)^2)"}
	if r := tasktest.Attempt(t.Context(), t, request); r.Exit != 2 || r.File(store.ResultFile) != before {
		t.Errorf("exit %d, and the results were replaced: %v", r.Exit, r.Err)
	}
	request.Overrides, request.Out = nil, filepath.Join(data, "out")
	tasktest.Mentions(t, tasktest.Attempt(t.Context(), t, request).Err.Error(), "cannot write results")
}

func TestARunNeverOverwritesItsInput(t *testing.T) {
	const text = "x,y\n1,1\n2,3\n3,4\n"
	data := tasktest.WriteFile(t, store.PredictionsFile, text)
	request := tasktest.RequestFor(t, fmt.Sprintf(eachType["custom"][0], data))
	request.Out = filepath.Dir(data)
	r := tasktest.Attempt(t.Context(), t, request)
	if tasktest.Mentions(t, r.Err.Error(), "an input of this run"); r.File(store.PredictionsFile) != text {
		t.Error("the input was changed")
	}
}

func TestConfigFaultsComeInOnePass(t *testing.T) {
	err := tasktest.Refusal(t, "data:\n  path: a.csv\n  x: x\n  y: y\n  evry: 2\nmodel:\n  type: pwlr\n  gap: wide\n  kernel: rbf()\noptimizer: {type: adm}\n")
	tasktest.Mentions(t, err.Error(), `fit.yaml:5:3: unknown key "data.evry"; did you mean "every"?`, "fit.yaml:8:8", "fit.yaml:9:3", "gp", `did you mean "adam"?`)
}

func TestTextThatIsUsedAsANumberSuggestsPer(t *testing.T) {
	const config = "data: {path: %s, y: y}\nmodel: {type: custom, predict: a*site}\nparams: [a]"
	labels := tasktest.WriteFile(t, "labels.csv", "site,y\nnorth,1\nsouth,2\nnorth,3\n")
	tasktest.Mentions(t, tasktest.Refusal(t, fmt.Sprintf(config, labels)).Error(), `site == "north"`, "per: site")
	stray := tasktest.WriteFile(t, "stray.csv", "site,y\n1,1\nlost,2\n3,3\n4,4\n5,5\n")
	if err := tasktest.Refusal(t, fmt.Sprintf(config, stray)); strings.Contains(err.Error(), "per:") {
		t.Errorf("one stray word is no level: %v", err)
	}
}
