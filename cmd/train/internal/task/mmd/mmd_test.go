package mmd_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
)

func TestDriftIsFoundAndPlaced(t *testing.T) {
	for _, task := range []string{"model.task=test", "model.kernel=aggregated", "model.kernel=rbf()", "model.task=learn"} {
		r := tasktest.Train(t, tasktest.Example(t, "drift"), task)
		r.Near("mmd.p_value", 0.01, 0)
		r.Is("mmd.differing_columns", "[error_rate latency]")
		tasktest.Mentions(t, r.Text("mmd.witness_rows.0.row"), "drift_reference.csv:")
	}
}

func TestMMDReferenceValuesThroughTrain(t *testing.T) {
	folder := filepath.Join(tasktest.Root(), "models", "mmd", "testdata")
	files := func(x, y string) string {
		return fmt.Sprintf("data: {path: %s, versus: %s}\n", filepath.Join(folder, x+".csv"), filepath.Join(folder, y+".csv"))
	}
	r := tasktest.Train(t, files("gauss_x", "gauss_y")+"model: {type: mmd, task: estimate, kernel: rbf(lengthscale=1.3)}")
	for key, want := range map[string]float64{"unbiased": 0.0371577, "biased": 0.0619551, "linear_time": 0.0506776, "criterion": 0.216769, "lengthscale": 1.3} {
		r.Near("mmd."+key, 1e-6, want)
	}
	tasktest.Train(t, files("drift_reference", "drift_current")+"model: {type: mmd, task: estimate}").Near("mmd.lengthscale", 1e-5, 3.213794)
	tasktest.Train(t, files("drift_reference", "drift_current")+"model: {type: mmd, task: estimate, kernel: rbf(lengthscale=l)}\nparams: {l: {}}").Near("mmd.lengthscale", 1e-5, 3.213794)
	r = tasktest.Train(t, files("simulator_observed", "simulator_noise")+
		"model: {type: mmd, task: fit, kernel: rbf(lengthscale=1.5), simulator: [a + exp(s)*c1, b + exp(u)*c2]}\nparams: {a: 0, b: 0, s: 0, u: 0}")
	r.Near("params.a", 1e-3, 2.07796)
	r.Near("params.b", 1e-3, -0.974333)
}

func TestSimulatorFromADistantStart(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	data := tasktest.TableFile(t, "v", 500, func(int) []float64 { return []float64{300 + 20*random.NormFloat64()} })
	for _, method := range []string{"auto", "adam"} {
		r := tasktest.Train(t, "data: {path: "+data+"}\nmodel: {type: mmd, task: fit, draws: 60, simulator: mu + sd*normal()}\nparams: {mu: 0, sd: {start: 1, min: 0}}", "optimizer.type="+method)
		r.Near("params.mu", 3, 300)
		r.Near("params.sd", 3, 20)
	}
}

func TestCompressFindsTheClusters(t *testing.T) {
	data := tasktest.TableFile(t, "v", 90, func(i int) []float64 { return []float64{float64(i%3*100) + float64(i%7)/7} })
	r := tasktest.Train(t, "data: {path: "+data+"}\nmodel: {type: mmd, task: compress, points: [10, 90, 230]}")
	r.Near("params.points", 1, 0, 100, 200)
}

// shop has an id, a date, a price and a colour, of which only the colour depends on the offset.
func shop(t *testing.T, offset int, header string) string {
	random, lines := rand.New(rand.NewPCG(uint64(offset), 0)), []string{header}
	for i := range 60 {
		cells := map[string]string{
			"id": fmt.Sprint(100*offset + i), "day": fmt.Sprintf("%d-01-%02d", 2020+offset, 1+i/2), "extra": fmt.Sprint(random.Float64()),
			"price": fmt.Sprint(random.NormFloat64()), "colour": []string{"red", "green", "blue"}[offset+i%2],
		}
		var row []string
		for name := range strings.SplitSeq(header, ",") {
			row = append(row, cells[name])
		}
		lines = append(lines, strings.Join(row, ","))
	}
	return tasktest.WriteFile(t, fmt.Sprint("shop", offset, ".csv"), strings.Join(lines, "\n"))
}

func TestColumnsAreChosenAndMatchedByName(t *testing.T) {
	const config = "data: {path: %s, versus: %s}\nmodel: {type: mmd}"
	first, second := shop(t, 0, "id,day,price,colour"), shop(t, 1, "colour,price,day,id")
	r := tasktest.Train(t, fmt.Sprintf(config, first, second))
	r.Is("mmd.x", "[price colour]")
	tasktest.Mentions(t, r.Stderr, `["id"], as identifiers`, `["day"], as dates`)
	tasktest.Mentions(t, r.Stdout, `"red" 50.0% → 0.0%, 50.0% unseen`)
	tasktest.Mentions(t, r.File("plot.svg"), "(all unseen)")
	r.Is("mmd.differing_columns", "[colour]")
	witness := tasktest.FloatsOf(t, r.Predict(tasktest.WriteFile(t, "new.csv", "price,colour\n0,red\n0,blue\n"), false)["witness"])
	if witness[0] <= 0 || witness[1] >= 0 {
		t.Errorf("the witness is %v on the colours that only the first and second table have", witness)
	}
	tasktest.Train(t, fmt.Sprintf(config, first, second), "data.exclude=[colour]").Is("mmd.test.reject", "false")
	tasktest.Train(t, fmt.Sprintf(config, first, first)).Near("mmd.p_value", 0, 1)

	for other, want := range map[string]string{
		shop(t, 1, "id,colour"): "price", shop(t, 1, "price,extra"): `"extra"`,
		tasktest.WriteFile(t, "one.csv", "price\n1.5\n"): "one.csv has one row",
	} {
		tasktest.Mentions(t, tasktest.Refusal(t, fmt.Sprintf(config, first, other)).Error(), want)
	}
}

func versus(first, second string) string {
	return fmt.Sprintf("data: {path: %s, versus: %s}\nmodel: {type: mmd}", first, second)
}

func TestMissingValuesAreComparedAndPredicted(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 0))
	file := func(share float64) string {
		lines := []string{"spend,age"}
		for range 100 {
			spend := fmt.Sprint(random.NormFloat64())
			if random.Float64() < share {
				spend = ""
			}
			lines = append(lines, fmt.Sprint(spend, ",", random.NormFloat64()))
		}
		return tasktest.WriteFile(t, "spend.csv", strings.Join(lines, "\n"))
	}
	for _, share := range []float64{0.6, 1} {
		r := tasktest.Train(t, versus(file(0), file(share)))
		r.Is("mmd.differing_columns", "[spend]")
		r.Near("mmd.columns.0.missing", 0.12, 0, share)
		witness := tasktest.FloatsOf(t, r.Predict(tasktest.WriteFile(t, "new.csv", "spend,age\n1,0\n,0\n"), false)["witness"])
		if !(witness[0] > 0 && witness[1] < 0) {
			t.Errorf("the witness is %v with a value and without", witness)
		}
	}
}

func TestClustersAndBlocksThroughTrain(t *testing.T) {
	random, mean := rand.New(rand.NewPCG(5, 0)), 0.0
	file := func(header string, first int) string {
		return tasktest.TableFile(t, header, 200, func(i int) []float64 {
			if i%5 == 0 {
				mean = random.NormFloat64()
			}
			return []float64{mean + 0.1*random.NormFloat64(), float64(first + i/5)}
		})
	}
	config := versus(file("v,household", 0), file("v,household", 100))
	r := tasktest.Train(t, config, "model.cluster=household")
	r.Is("mmd.x", "[v]")
	r.Is("mmd.test.block", "1")
	tasktest.Mentions(t, tasktest.Train(t, config, "data.x=[v]").Stderr, "in blocks of")
	tasktest.Train(t, config, "data.x=[v]", "model.block=10").Is("mmd.test.block", "10")
	tasktest.Train(t, config, "model.cluster=household", "model.task=learn").Is("mmd.test.method", "kernel")
	tasktest.Mentions(t, tasktest.Train(t, versus(file("v,user_id", 0), file("v,user_id", 100))).Stderr, `share a value of "user_id"`)
	tasktest.Mentions(t, tasktest.Refusal(t, strings.Replace(config, "mmd", "mmd, cluster: household, block: 2", 1)).Error(), "model.block", "model.cluster")
}

func TestWindowsAreAdjustedAndPlotted(t *testing.T) {
	const weeks = 60 // Too many for the usual 999 relabellings.
	random := rand.New(rand.NewPCG(6, 0))
	reference := tasktest.TableFile(t, "v", 30, func(int) []float64 { return []float64{random.NormFloat64()} })
	current := tasktest.TableFile(t, "v,week", 10*weeks, func(i int) []float64 {
		return []float64{random.NormFloat64() + 5*float64(i/10/(weeks-1)), float64(i / 10)}
	})
	r := tasktest.Train(t, versus(reference, current), "data.group_by=week", "model.kernel=rbf()")
	for week := range weeks {
		at, differs := fmt.Sprintf("groups.%d.mmd.", week), week == weeks-1
		r.Is(at+"test.reject", fmt.Sprint(differs))
		r.Is(at+"differing_columns", map[bool]string{true: "[v]", false: "[]"}[differs])
		if adjusted := r.Number(at + "adjusted_p_value"); adjusted < r.Number(at+"p_value") || adjusted <= 0.05 != differs {
			t.Errorf("week %d has an adjusted p of %g", week, adjusted)
		}
	}
	tasktest.Mentions(t, r.File("plot.svg"), "adjusted p", "week")
}

func TestWideTablesWriteLessThanTheyRead(t *testing.T) {
	const rows, columns = 400, 200
	random, names := rand.New(rand.NewPCG(7, 0)), make([]string, columns)
	for j := range names {
		names[j] = fmt.Sprint("e", j)
	}
	file := func() string {
		return tasktest.TableFile(t, strings.Join(names, ","), rows, func(int) (row []float64) {
			for range columns {
				row = append(row, random.NormFloat64())
			}
			return row
		})
	}
	first := file()
	r := tasktest.Train(t, versus(first, file()), "model.permutations=19")
	if written := len(r.File("model.json")) + len(r.File("predictions.csv")) + len(r.File("result.json")); written > len(tasktest.ReadFile(t, first))*2/3 {
		t.Errorf("%d bytes were written", written)
	}
}

// visits has four rows for each user, and 80 rows for each week. In week 4 most rows have no receipt.
func visits(t *testing.T, weeks ...int) string {
	lines := []string{"week,user_id,receipt_id,spend"}
	for _, week := range weeks {
		random := rand.New(rand.NewPCG(uint64(week), 1))
		for _, row := range random.Perm(80) {
			user, receipt := 100*week+row/4, fmt.Sprint("r", random.Uint64())
			if week == 4 && random.Float64() < 0.8 {
				receipt = ""
			}
			lines = append(lines, fmt.Sprint(week, ",", user, ",", receipt, ",", rand.New(rand.NewPCG(uint64(user), 2)).NormFloat64()+random.Float64()))
		}
	}
	return tasktest.WriteFile(t, fmt.Sprint("weeks", weeks[0], ".csv"), strings.Join(lines, "\n"))
}

func TestGroupsThatTheReferenceLacksAreWindows(t *testing.T) {
	r := tasktest.Train(t, versus(visits(t, 1, 2), visits(t, 3, 4)), "data.group_by=week")
	tasktest.Mentions(t, r.Stderr, "no group in common")
	r.Is("groups.0.mmd.rows", "[160 80]")
	r.Is("groups.0.mmd.test.reject", "false")
	r.Is("groups.1.mmd.differing_columns", "[receipt_id]")
}

func TestPredictTakesANewIdentifierAsPresent(t *testing.T) {
	first := visits(t, 1)
	r := tasktest.Train(t, versus(first, visits(t, 4)), "data.exclude=[week]")
	witness := tasktest.FloatsOf(t, r.Predict(tasktest.WriteFile(t, "new.csv", "receipt_id,spend\nr1,0\n(present),0\n,0\n"), false)["witness"])
	if witness[0] != witness[1] || witness[0] <= 0 || witness[2] >= 0 {
		t.Errorf("the witness is %v", witness)
	}
}

func TestUsersAreClustersWhenTheColumnsAreListed(t *testing.T) {
	r := tasktest.Train(t, versus(visits(t, 1), visits(t, 2)), "data.x=[spend]")
	tasktest.Mentions(t, r.Stderr, `share a value of "user_id"`)
}
