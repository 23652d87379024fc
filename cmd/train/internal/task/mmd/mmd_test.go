package mmd_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
	"github.com/gradfit/gradfit/internal/reference"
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
	files := func(x, y string) string {
		return fmt.Sprintf("data: {path: %s, versus: %s}\n", reference.Path(t, "data/mmd/"+x+".csv"), reference.Path(t, "data/mmd/"+y+".csv"))
	}
	r := tasktest.Train(t, files("gauss_x", "gauss_y")+"model: {type: mmd, task: estimate, kernel: rbf(lengthscale=1.3)}")
	for key, want := range map[string]float64{"unbiased": 0.0371577, "biased": 0.0619551, "linear_time": 0.0506776, "criterion": 0.216769, "lengthscale": 1.3} {
		r.Near("mmd."+key, 1e-6, want)
	}
	tasktest.Train(t, files("wine_class0", "wine_class1")+"model: {type: mmd, task: estimate}").Near("mmd.lengthscale", 1e-5, 4.85051)
	tasktest.Train(t, files("wine_class0", "wine_class1")+"model: {type: mmd, task: estimate, kernel: rbf(lengthscale=l)}\nparams: {l: {}}").Near("mmd.lengthscale", 1e-5, 4.85051)
	r = tasktest.Train(t, files("simulator_observed", "simulator_noise")+
		"model: {type: mmd, task: fit, kernel: rbf(lengthscale=1.5), simulator: [a + exp(s)*c1, b + exp(u)*c2]}\nparams: {a: 0, b: 0, s: 0, u: 0}")
	r.Near("params.a", 1e-3, 2.07796)
	r.Near("params.b", 1e-3, -0.974333)
}

func TestSimulatorFromADistantStart(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	data := tasktest.TableFile(t, "v", 500, func(int) []float64 { return []float64{300 + 20*random.NormFloat64()} })
	for _, method := range []string{"auto", "adam"} {
		r := tasktest.Train(t, "data: {path: "+data+"}\nmodel: {type: mmd, task: fit, draws: 200, simulator: mu + sd*normal()}\nparams: {mu: 0, sd: {start: 1, min: 0}}", "optimizer.type="+method)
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
	r.Is("mmd.x", "[price]")
	r.Is("mmd.test.reject", "false")
	tasktest.Mentions(t, r.Stderr, `["id" "day"]`, `["colour"]`)

	r = tasktest.Train(t, fmt.Sprintf(config, first, second), "data.x=[price, colour]")
	r.Is("mmd.differing_columns", "[colour]")
	witness := tasktest.FloatsOf(t, r.Predict(tasktest.WriteFile(t, "new.csv", "price,colour\n0,red\n0,blue\n"), false)["witness"])
	if witness[0] <= 0 || witness[1] >= 0 {
		t.Errorf("the witness is %v on the colours that only the first and second table have", witness)
	}
	tasktest.Train(t, fmt.Sprintf(config, first, first)).Near("mmd.p_value", 0, 1)

	for other, want := range map[string]string{
		shop(t, 1, "id,colour"): "price", shop(t, 1, "price,extra"): `"extra"`,
		tasktest.WriteFile(t, "one.csv", "price\n1.5\n"): "one.csv has one row", tasktest.WriteFile(t, "gap.csv", "id,price\n1,1\n2,\n3,2\n"): `gap.csv:3: column "price"`,
	} {
		tasktest.Mentions(t, tasktest.Refusal(t, fmt.Sprintf(config, first, other)).Error(), want)
	}
}
