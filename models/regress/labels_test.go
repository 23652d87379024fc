package regress_test

import (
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
