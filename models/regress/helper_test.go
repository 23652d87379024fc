package regress_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

var nan, inf = math.NaN(), math.Inf(1)

func tableOf(columns ...table.Column) *table.Table {
	t, err := table.New(columns...)
	if err != nil {
		panic(err)
	}
	return t
}

// small is the table behind the values from R.
func small() *table.Table {
	return tableOf(
		table.Numbers("x", []float64{0.2, 0.5, 0.7, 1.1, 1.3, 1.6, 2.0, 2.2, 2.7, 3.1, 3.3, 3.9, 4.2, 4.8}),
		table.Numbers("y", []float64{1.9, 1.6, 2.9, 2.7, 4.4, 3.8, 5.6, 4.9, 7.3, 6.1, 9.8, 8.2, 10.9, 9.4}),
		table.Numbers("w", []float64{1, 2, 1, 4, 0.5, 1, 2, 1, 3, 1, 0.25, 1, 2, 1}),
		table.Numbers("k", []float64{0, 3, 1, 0, 5, 2, 1, 9, 3, 12, 4, 20, 7, 15}),
		table.Numbers("n", []float64{8, 9, 7, 6, 12, 9, 10, 14, 8, 15, 6, 22, 9, 16}),
		table.Numbers("z", []float64{0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1, 1}),
		table.Numbers("times", []float64{1, 3, 2, 0, 1, 4, 2, 1, 1, 2, 3, 1, 2, 1}),
		table.Strings("class", strings.Fields("ash ash elm ash oak elm ash elm oak elm oak oak elm oak")),
	)
}

// generated has a column for each name in the header.
func generated(header string, rows int, row func(random *rand.Rand, i int) []float64) *table.Table {
	random, names := rand.New(rand.NewPCG(1, 2)), strings.Fields(header)
	columns := make([]table.Column, len(names))
	for i := range rows {
		for j, value := range row(random, i) {
			columns[j] = table.Numbers(names[j], append(columns[j].Values, value))
		}
	}
	return tableOf(columns...)
}

// starts makes parameters that start at one value.
func starts(value float64, names string, options ...graph.ParamOption) (params []graph.Expr) {
	for name := range strings.FieldsSeq(names) {
		params = append(params, graph.NewParam(name, value, options...))
	}
	return params
}

// fit gives a model with no parameters a and b.
func fit(t *testing.T, m regress.Model, data *table.Table) *regress.Regression {
	t.Helper()
	if m.Params == nil {
		m.Params = starts(0, "a b")
	}
	f, err := m.Fit(t.Context(), data, optim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// near compares numbers within a share of each. A NaN wants a NaN.
func near(t *testing.T, what string, rel float64, got []float64, want ...float64) {
	t.Helper()
	for i, w := range want {
		if len(got) != len(want) || got[i] != w && !(math.Abs(got[i]-w) <= rel*math.Abs(w) && !math.IsInf(w, 0)) && !(math.IsNaN(w) && math.IsNaN(got[i])) {
			t.Errorf("%s: got %.9g, want %.9g", what, got, want)
			return
		}
	}
}

func estimate(t *testing.T, f *regress.Regression, name string) optim.Estimate {
	t.Helper()
	e, err := f.Estimates().Named(name)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func numbers(e optim.Estimate) []float64 { return []float64{e.Value, e.StdError, e.Lower, e.Upper} }

func mentions(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in %q", part, got)
		}
	}
}

func column(t *testing.T, of *table.Table, name string) []float64 {
	t.Helper()
	c, err := of.Column(name)
	if err != nil {
		t.Fatal(err)
	}
	return c.Values
}

func predict(t *testing.T, f *regress.Regression, columns ...table.Column) *table.Table {
	t.Helper()
	answers, err := f.Predict(tableOf(columns...))
	if err != nil {
		t.Fatal(err)
	}
	return answers
}
