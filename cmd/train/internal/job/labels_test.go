package job_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/job"
	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
)

func TestPredictKnowsALevelInAnotherSpelling(t *testing.T) {
	data := tasktest.TableFile(t, "k,x,y", 36, func(i int) []float64 {
		k, x := float64(i%3), float64(i)/6
		return []float64{k, x, 3*k + min(x, 3) + math.Sin(float64(i*i))/10}
	})
	probe := tasktest.WriteFile(t, "probe.csv", "k,x,y\n2,4,7\n2.0,4,7\n")
	for _, config := range []string{
		"data: {path: %s, y: y, group_by: k}\nmodel: {type: custom, predict: a*x}\nparams: [a]",
		"data: {path: %s, y: y}\nmodel: {type: custom, predict: a*x}\nparams: {a: {per: k}}",
		"data: {path: %s, y: y}\nmodel: {type: custom, predict: a + b*x}\nparams: {a: {start: 1, random: k}, b: 1}",
		"data: {path: %s, y: y}\nmodel: {type: custom, predict: u, series: k, ode: {time: x, states: {u: {initial: 1, rate: a}}}}\nparams: {a: 1}",
		"data: {path: %s, x: x, y: y}\nmodel: {type: gp, kernel: rbf() + group(k)}",
		"data: {path: %s, x: x, y: y, curve_by: k}\nmodel: {type: pwlr, segments: 2}",
	} {
		answers := tasktest.Train(t, fmt.Sprintf(config, data)).Predict(probe, false)
		if got := tasktest.FloatsOf(t, slices.Concat(answers["fit"], answers["mean"])); got[0] != got[1] {
			t.Errorf("%s: 2 and 2.0 give %v", config, got)
		}
	}
}

// spelledFile has two levels of k, whose spellings take turns.
func spelledFile(t *testing.T, spellings ...string) string {
	var text strings.Builder
	for i := range 24 {
		fmt.Fprintf(&text, "%s,%d,%02d:10,%d,%g\n", spellings[i%len(spellings)], i%3, i, i, float64(5*(i%2)+i)+math.Sin(float64(i*i))/10)
	}
	return tasktest.WriteFile(t, "data.csv", "k,j,clock,x,y\n"+text.String())
}

func TestBooleansAndDatesMeanTheSameInAnySpelling(t *testing.T) {
	const custom = "data: {path: %s, y: y}\nmodel: {type: custom, predict: "
	configs := []string{
		"data: {path: %s, y: y, group_by: k}\nmodel: {type: custom, predict: a*x}\nparams: [a]",
		custom + "a + x}\nparams: {a: {per: k}}",
		custom + "a + x}\nparams: {a: {random: 'k:j'}}",
		custom + `'x + a*(k == "True")'}` + "\nparams: [a]",
		custom + "x + a*(k == true)}\nparams: [a]",
		custom + `'x + a', constraints: ['a["false"] == 0']}` + "\nparams: {a: {per: k}}",
	}
	for _, c := range []struct{ configs, fitted, other []string }{
		{configs, []string{"False", "True", "FALSE", "true"}, []string{"0", "1"}},
		{configs, []string{"0", "1"}, []string{"FALSE", "TRUE"}},
		{configs[:3], []string{"2024-01-01 00:00:00", "2024-01-01 00:10:00"}, []string{"2024-01-01", "2024-01-01T00:10"}},
		{configs[:3], []string{"31/01/2024", "01/02/2024"}, []string{"2024-01-31", "2024-02-01"}},
	} {
		fitted, other := spelledFile(t, c.fitted...), spelledFile(t, c.other...)
		for _, config := range c.configs {
			run := tasktest.Train(t, fmt.Sprintf(config, fitted))
			if got, want := run.Predict(other, false)["fit"], run.Predict(fitted, false)["fit"]; len(got) == 0 || !slices.Equal(got, want) {
				t.Errorf("%s: %q give %v, and %q %v", config, c.other, got, c.fitted, want)
			}
		}
	}
}

// Format 1 took True and TRUE for two labels. Each fixture's CSV has what train predict printed for it then.
func TestAStoredModelKeepsItsOwnSpellings(t *testing.T) {
	for _, name := range []string{"custom_boolean_groups", "custom_boolean_terms"} {
		path := tasktest.Root() + "/saved/testdata/format1/" + name
		rows := tasktest.WriteFile(t, "rows.csv", "arm,x\nTRUE,4\nTrue,4\nFalse,4\n")
		r := tasktest.Capture(t, "", func(c job.Console) error { return job.Predict(c, job.Query{Model: path + ".json", Data: rows}) })
		tasktest.Must(t, r.Err)
		got, want := tasktest.ParseCSV(t, r.Stdout), tasktest.ParseCSV(t, tasktest.ReadFile(t, path+".csv"))
		tasktest.Near(t, name, tasktest.FloatsOf(t, got["fit"]), tasktest.FloatsOf(t, want["fit"]), 1e-9, 0)
	}
}

func TestTheOrderOfDatesIsAskedForIfALevelHangsOnIt(t *testing.T) {
	const config = "data: {path: %s, y: y}\nmodel: {type: custom, predict: a + x}\nparams: {a: {random: k}}"
	run := tasktest.Train(t, fmt.Sprintf(config, spelledFile(t, "01/02/2024", "02/01/2024")))
	rows := tasktest.WriteFile(t, "rows.csv", "k,x\n2024-02-01,0\n")
	predict := func(overrides ...string) tasktest.Run {
		return tasktest.Capture(t, "", func(c job.Console) error {
			return job.Predict(c, job.Query{Model: run.Dir + "/model.json", Data: rows, Overrides: overrides})
		})
	}
	tasktest.Mentions(t, fmt.Sprint(predict().Err), "data.date_order")
	for order, want := range map[string]float64{"dmy": 0, "mdy": 5} {
		got := tasktest.ParseCSV(t, predict("data.date_order="+order).Stdout)["fit"]
		tasktest.Near(t, order, tasktest.FloatsOf(t, got), []float64{want}, 0.1, 0)
	}
}

func TestLogisticTakesTwoLabels(t *testing.T) {
	const config = "data: {path: %s, y: k}\nmodel: {type: custom, loss: logistic, predict: sigmoid(a)}\nparams: [a]"
	run := tasktest.Train(t, fmt.Sprintf(config, spelledFile(t, "Yes", "No", "yes")))
	tasktest.Near(t, "the share of Yes", tasktest.FloatsOf(t, run.CSV("predictions.csv")["fit"][:1]), []float64{2.0 / 3}, 1e-6, 0)
	tasktest.Mentions(t, run.Stdout, `"Yes" counts as 1`)
	tasktest.Mentions(t, tasktest.Refusal(t, fmt.Sprintf(config, spelledFile(t, "Yes", "No", "Maybe"))).Error(), "needs 2 labels")
}

func TestTwoFilesShareGroupsInAnySpelling(t *testing.T) {
	config := fmt.Sprintf("data: {path: %s, versus: %s, x: y, group_by: k}\nmodel: {type: mmd}", spelledFile(t, "False", "True"), spelledFile(t, "0", "1"))
	if got := tasktest.Train(t, config).CSV("groups.csv")["k"]; !slices.Equal(got, []string{"False", "True"}) {
		t.Errorf("the groups are %q", got)
	}
}

func TestWhereTakesATimeOfDay(t *testing.T) {
	const config = "data: {path: %s, y: x, where: '%s >= \"20:10\"'}\nmodel: {type: custom, predict: a}\nparams: [a]"
	data := spelledFile(t, "2024-01-01 21:00")
	got := tasktest.Train(t, fmt.Sprintf(config, data, "clock")).Predict(data, false)["fit"]
	tasktest.Near(t, "the mean of the last four hours", tasktest.FloatsOf(t, got[:1]), []float64{21.5}, 1e-6, 0)
	tasktest.Mentions(t, tasktest.Refusal(t, fmt.Sprintf(config, data, "k")).Error(), `"20:10" has no date`)
}

func TestFormulasWithNoSavedValueAreNamed(t *testing.T) {
	const config = "data: {path: %s/table/testdata/book.xlsx, sheet: Faults, y: %s}\nmodel: {type: custom, predict: a}\nparams: [a]"
	for _, y := range []string{"twice", "twice/2", "twice/2, group_by: twice", `'twice == "a"'`} {
		got := tasktest.Refusal(t, fmt.Sprintf(config, tasktest.Root(), y)).Error()
		if !strings.HasSuffix(got, "no saved value; open the workbook in a spreadsheet and save it") {
			t.Errorf("y: %s gives %s", y, got)
		}
	}
}
