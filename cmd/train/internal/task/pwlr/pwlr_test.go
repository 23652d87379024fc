package pwlr_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/cmd/train/internal/task/pwlr"
	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
	"github.com/gradfit/gradfit/internal/reference"
	"github.com/gradfit/gradfit/table"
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

// genes writes two genes, one on each strand, whose fronts move at 2 a minute, and a silent one.
func genes(t *testing.T, long bool) string {
	lines := []string{"gene,strand,position,a,b,c"}
	if long {
		lines[0] = "gene,strand,position,minutes,reads"
	}
	for _, gene := range []string{"plus,+", "minus,-", "silent,+"} {
		for i := range 200 {
			x, position := float64(i)/4, 1000+float64(i)/4
			if gene == "minus,-" {
				position = 1000 - x
			}
			row := fmt.Sprint(gene, ",", position)
			for _, minutes := range []float64{5, 10, 15} {
				reads := 1 + 10*math.Erfc((x-2*minutes)/3)
				if gene == "silent,+" {
					reads = float64(i % 3)
				}
				if !long {
					row += fmt.Sprint(",", reads)
				} else if gene != "minus,-" || minutes != 10 {
					lines = append(lines, fmt.Sprint(row, ",", minutes, ",", reads))
				}
			}
			if !long {
				lines = append(lines, row)
			}
		}
	}
	return tasktest.WriteFile(t, "genes.csv", strings.Join(lines, "\n"))
}

func TestStrandsNamesAndNotes(t *testing.T) {
	config := "data: {path: " + genes(t, false) + ", x: position, y: [a, b, c], group_by: gene}\n" +
		"model: {type: pwlr, gap: 2, monotone: true, times: [5, 10, 15], names: [t5, t10, t15]}"
	r := tasktest.Train(t, config, "model.strand=strand")
	groups := r.CSV(store.GroupsFile)
	for _, column := range []string{"rate", "t5_to_t10.rate", "t10_to_t15.rate"} {
		tasktest.Near(t, column, tasktest.FloatsOf(t, groups[column]), []float64{2, 2, math.NaN()}, 0.01, 0)
	}
	tasktest.Near(t, "distances", tasktest.FloatsOf(t, groups["t5_to_t10.median"][:2]), []float64{10, 10}, 0.3, 0)
	tasktest.Mentions(t, groups["rate_note"][2], "no front")
	tasktest.Mentions(t, r.File("report.html"), "Typical genes", "Genes with no rate", "front")
	fitted := r.Predict(tasktest.WriteFile(t, "x.csv", "gene,position\nplus,1001\nminus,999\n"), false)
	tasktest.Near(t, "predictions", tasktest.FloatsOf(t, fitted["fit_t15"]), []float64{21, 21}, 0.01, 0)
	tasktest.Mentions(t, tasktest.Train(t, config).CSV(store.GroupsFile)["rate_note"][1], "strand")
}

func TestLongTables(t *testing.T) {
	r := tasktest.Train(t, "data: {path: "+genes(t, true)+", x: position, y: reads, group_by: gene, curve_by: minutes}\n"+
		"model: {type: pwlr, gap: 2, monotone: true, strand: strand}")
	tasktest.Near(t, "rates", tasktest.FloatsOf(t, r.CSV(store.GroupsFile)["rate"]), []float64{2, 2, math.NaN()}, 0.01, 0)
	fitted := r.Predict(tasktest.WriteFile(t, "x.csv", "gene,minutes,position\nplus,5,1021\nplus,15,1021\nminus,10,990\n"), false)
	tasktest.Near(t, "predictions", tasktest.FloatsOf(t, fitted["fit"]), []float64{1, 21, math.NaN()}, 0.05, 0)
	inverse := r.Predict(tasktest.WriteFile(t, "y.csv", "gene,y\nplus,11\nminus,11\n"), true)
	tasktest.Near(t, "lookups", tasktest.FloatsOf(t, inverse["y_to_x_15"]), []float64{1030, 970}, 0.1, 0)
}

func TestCovariatesAnOffsetAndCounts(t *testing.T) {
	lines := []string{"x,site,z,people,y"}
	for i := range 60 {
		x, z, people := float64(i), math.Sin(float64(i)), float64(100+i%7)
		mean := people * math.Exp(0.1*max(x-30.5, 0)+0.3*(z-1)+0.5*float64(i%2))
		lines = append(lines, fmt.Sprint(x, ",", []string{"north", "south"}[i%2], ",", z, ",", people, ",", mean))
	}
	r := tasktest.Train(t, "data: {path: "+tasktest.WriteFile(t, "cases.csv", strings.Join(lines, "\n"))+", x: x, y: y}\n"+
		"model: {type: pwlr, segments: 2, loss: poisson, covariates: [site, z - mean(z)], offset: log(people), fixed_slopes: {first: 0}, level: 0.9}")
	r.Near("pwlr.curves.0.knots", 1e-3, 0, 30.5, 59)
	r.Near("pwlr.curves.0.slopes", 1e-5, 0, 0.1)
	got := r.Predict(tasktest.WriteFile(t, "new.csv", "x,site,z,people\n0,south,1,10\n0,west,1,10\n"), false)
	want := 10 * math.Exp(0.5)
	tasktest.Near(t, "the means", tasktest.FloatsOf(t, got["fit"]), []float64{want, math.NaN()}, 1e-3, 0)
	if lower, upper := tasktest.FloatsOf(t, got["lower"])[0], tasktest.FloatsOf(t, got["upper"])[0]; !(0.9*want < lower && lower < want && want < upper) {
		t.Errorf("the band runs from %g to %g, about %g", lower, upper, want)
	}
}

func TestDatesAsKnotsAndAsAPoint(t *testing.T) {
	data := tasktest.WriteFile(t, "data.csv", "day,y\n2024-01-01,8\n2024-01-02,6\n2024-01-03,4\n2024-01-05,4\n2024-01-07,4\n")
	r := tasktest.Train(t, "data: {path: "+data+", x: day, y: y}\nmodel: {type: pwlr, knots: 2024-01-03, through: [2023-12-31, 10]}")
	r.Near("pwlr.curves.0.heights", 1e-9, 8, 4, 4)
	tasktest.Mentions(t, r.File("report.html"), "2024-01-03")
}

func TestRefusalsNameTheKeys(t *testing.T) {
	data := "data: {path: " + genes(t, false) + ", x: position, y: [a, b]}\n"
	for keys, want := range map[string]string{
		"knots: [1, soon]":                          `model.knots has "soon"`,
		"gap: 1, jumps: true, monotone: true":       "model.jumps does not work with model.monotone",
		"max_segments: 3, fixed_slopes: {first: 0}": "model.fixed_slopes names segments",
		"segments: 3, fixed_slopes: {0: 0}":         "its number from 1",
		"gap: 1, through: 3":                        "model.through must be an x and a y",
		"gap: 1, names: [p, p]":                     "model.names must have a different name",
		"gap: 1, times: [1, 1]":                     "the same time",
		"gap: 1, times: [1, 2], covariates: c":      "model.covariates does not work with model.times",
		"gap: 1, strand: strand":                    "share a strand",
		"gap: 1, strand: gene":                      "must be + or -",
		"gap: 1, loss: hubr":                        `"huber"`,
		"gap: 1}\noptimizer: {holdout: 0.2":         "optimizer.holdout",
	} {
		tasktest.Mentions(t, fmt.Sprint(tasktest.Refusal(t, data+"model: {type: pwlr, "+keys+"}")), want)
	}
}

func TestAStarterTakesThePositionForX(t *testing.T) {
	columns, err := table.New(table.Numbers("0", []float64{3, 1, 0}), table.Numbers("1", []float64{4, 4, 2}), table.Numbers("position", []float64{0, 1, 2}))
	tasktest.Must(t, err)
	text, err := pwlr.Type.Starter(task.GuessColumns(columns))
	tasktest.Must(t, err)
	tasktest.Mentions(t, text, "x: position", "y: [0, 1]")
}

func TestAStarterKnowsALongTable(t *testing.T) {
	columns, err := table.New(table.Numbers("pos", []float64{0, 1, 0}), table.Numbers("time", []float64{5, 5, 10}), table.Numbers("reads", []float64{4, 1, 3}))
	tasktest.Must(t, err)
	text, err := pwlr.Type.Starter(task.GuessColumns(columns))
	tasktest.Must(t, err)
	tasktest.Mentions(t, text, "x: pos", "y: reads", "curve_by: time")
}

func TestKnotsThatAllMissTheDataAreNamed(t *testing.T) {
	data := tasktest.WriteFile(t, "data.csv", "x,y\n1,8\n2,6\n3,4\n5,4\n")
	tasktest.Mentions(t, tasktest.Train(t, "data: {path: "+data+", x: x, y: y}\nmodel: {type: pwlr, knots: [30]}").Stderr, "no knot lies within the data")
}

func TestPWLRClassesMayBeText(t *testing.T) {
	const config = "data: {path: %s, x: dose, y: %s}\nmodel: {type: pwlr, loss: logistic, segments: 1}"
	data := tasktest.WriteFile(t, "doses.csv", "dose,cured,code\n1,No,0\n2,No,0\n3,Yes,1\n4,No,0\n5,Yes,1\n6,Yes,1\n")
	tasktest.Train(t, fmt.Sprintf(config, data, "cured")).Near("pwlr.curves.0.slopes.0", 1e-9, tasktest.Train(t, fmt.Sprintf(config, data, "code")).Number("pwlr.curves.0.slopes.0"))
}
