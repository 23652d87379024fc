package regress_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/table"
)

func TestLogisticTakesTwoLabels(t *testing.T) {
	data, _ := table.New(table.Strings("cured", strings.Fields("Yes No No No Yes Yes No")), table.Strings("dosed", strings.Fields("false FALSE False false True TRUE true")))
	for _, y := range []string{"cured", "[cured]"} {
		f := fit(t, regress.Model{Y: y, Predict: "sigmoid(a)", Loss: "logistic", Params: starts(0, "a"), Per: map[string]string{"a": "dosed"}}, data)
		near(t, "the shares cured", 1e-6, column(t, predict(t, f, table.Strings("dosed", []string{"FALSE", "TRUE"})), "fit"), 0.25, 2.0/3)
		if notes := strings.Join(f.Notes, " "); !strings.Contains(notes, `"Yes" counts as 1`) {
			t.Errorf("the notes are %q", notes)
		}
	}
}

// loaded reads a file that has four rows for each site, about 10 times its place among them.
func loaded(t *testing.T, sites ...string) *table.Table {
	path, text := filepath.Join(t.TempDir(), "a.csv"), "site,y\n"
	for row := range 4 * len(sites) {
		text += fmt.Sprintf("%s,%g\n", sites[row/4], float64(row/4*10+row%4)-1.5)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	data, err := table.Load(path, table.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestLevelsAreAsTheFileWritesThem(t *testing.T) {
	data := loaded(t, "1.1", "1.10", "01", "1")
	f := fit(t, regress.Model{Y: "y", Predict: "s", Params: starts(0, "s"), Per: map[string]string{"s": "site"}}, data)
	near(t, "the sites' means", 1e-6, column(t, predict(t, f, table.Strings("site", []string{"1.10", "01", "1"})), "fit"), 10, 20, 30)
	if groups, err := data.GroupBy("site"); err != nil || len(groups) != 4 {
		t.Error(groups, err)
	}
}

func TestPredictionCountsNewLevels(t *testing.T) {
	f := fit(t, regress.Model{Y: "y", Predict: "a", Params: starts(0, "a"), Random: map[string][]string{"a": {"site"}}}, loaded(t, "2024-03-01", "2024-03-02", "2024-03-03"))
	zoned := predict(t, f, loaded(t, "2024-03-03 00:00:00+01:00").Columns[0])
	if near(t, "a known day", 0.02, column(t, zoned, "fit")[:1], 20); zoned.Notes != nil {
		t.Error(zoned.Notes)
	}
	mentions(t, fmt.Sprint(predict(t, f, loaded(t, "2024-03-01", "2024-03-04").Columns[0]).Notes), `on 4 rows, such as "2024-03-04"`, "row 5")
	mentions(t, fmt.Sprint(predict(t, f, table.Numbers("x", []float64{1, 2})).Notes), `no column "site"`, "2 rows")
}
