package pwlr_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
	"github.com/gradfit/gradfit/internal/reference"
)

func TestCoverageFileThroughTrain(t *testing.T) {
	config := "data: {path: " + reference.Path(t, "data/pwlr/coverage_df.csv.gz") + ", x: position/1000, y: 0, every: 10}\n" +
		"model: {type: pwlr, gap: 0.1, penalty: 1, drop_trailing_zeros: true}"
	for method, within := range map[string]float64{"auto": 1e-6, "lbfgs": 1e-6, "adam": 1e-3} {
		tasktest.Near(t, method, tasktest.Train(t, config, "optimizer.type="+method).Numbers("pwlr.curves.0.objective"), []float64{453.1628}, 0, within)
	}
	r := tasktest.Train(t, config, "data.y=['0', '`0` + `1`', '`0` + `1` + `2`']", "model.levels="+tasktest.Flow(t, floats.Span(make([]float64, 31), 25.5, 325.5)))
	r.Near("pwlr.distances.0.mean", 1e-4, 1.6475)
	r.Near("pwlr.distances.1.mean", 1e-4, 1.7466)
	r = tasktest.Train(t, config, "data.y=[0, 1, 2]", "model.cumulative=true", "model.times=[5, 10, 15]")
	r.Near("pwlr.rate.value", 0.02, 0.34) // The curves reach 0 at 6.3, 8.0 and 9.8 kb.
}

func TestElongationRates(t *testing.T) {
	r := tasktest.Train(t, tasktest.Example(t, "coverage"))
	tasktest.Near(t, "the rates", tasktest.FloatsOf(t, r.CSV(store.GroupsFile)["min10_to_min15.rate"]), []float64{1.2, 2, 3.1}, 0.1, 0)
}

func TestRisingDataIsFlattenedOnlyWhenAsked(t *testing.T) {
	config := "data: {path: " + tasktest.WriteFile(t, "data.csv", "x,y\n0,0\n2,3\n") + ", x: x, y: y}\nmodel: {type: pwlr, gap: 2}"
	tasktest.Train(t, config).Near("pwlr.curves.0.heights", 1e-12, 0, 3)
	tasktest.Train(t, config, "model.penalty=1").Near("pwlr.curves.0.heights", 1e-12, 0.25, 2.75)
	tasktest.Train(t, config, "model.monotone=true").Near("pwlr.curves.0.heights", 1e-12, 0, 3)
	tasktest.Train(t, config, "model.monotone=true", "model.direction=decreasing").Near("pwlr.curves.0.heights", 1e-12, 1.5, 1.5)
	tasktest.Train(t, config, "model.direction=increasing").Near("pwlr.curves.0.heights", 1e-12, 0, 3)
}

func TestLookupsKeepDates(t *testing.T) {
	data := tasktest.WriteFile(t, "data.csv", "day,y\n2024-01-01,8\n2024-01-03,4\n2024-01-05,4\n2024-01-07,0\n")
	r := tasktest.Train(t, "data: {path: "+data+", x: day, y: y}\nmodel: {type: pwlr, gap: 2, monotone: true}")
	r.Is("pwlr.curves.0.knot_dates.1", "2024-01-03")
	forward := r.Predict(tasktest.WriteFile(t, "x.csv", "day\n2024-01-02\n2024-01-04\n"), false)
	tasktest.Near(t, "the answers", tasktest.FloatsOf(t, append(forward["fit"], forward["x_to_y"]...)), []float64{6, 4, 6, math.NaN()}, 1e-9, 0)
	if got := fmt.Sprint(r.Predict(tasktest.WriteFile(t, "y.csv", "y\n2\n9\n"), true)["y_to_x"]); got != "[2024-01-06 ]" {
		t.Errorf("y_to_x is %s", got)
	}
}

func TestHuberFindsItsOwnScale(t *testing.T) {
	r := tasktest.Train(t, "data: {path: "+tasktest.Line(t)+", x: x, y: y}\nmodel: {type: pwlr, knots: [-1, 0, 1], loss: huber}")
	r.Near("pwlr.curves.0.heights", 0.05, -1, 1, 3)
	r.Near("pwlr.curves.0.scale", 0.03, 1.345*0.2)
}
