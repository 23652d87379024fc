package pwlr_test

import (
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/reference"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

type referenceCase struct {
	Name    string
	Data    json.RawMessage
	Prepare preparation
	Second  preparation `json:"prepare_second"`
	Model   struct {
		Kind                   string
		Gap, Lambda            float64
		Knots, Heights, Levels []float64
		Monotone               bool
		Segments               int
		MaxSegments            int     `json:"max_segments"`
		FlatSlope              float64 `json:"flat_slope"`
	}
	Expect map[string]numbers
	Tol    map[string]struct{ Abs, Rel float64 }
}

type preparation struct {
	Delimiter, X, W   string
	Y                 []string
	Stride            int
	XDivisor          float64 `json:"x_divisor"`
	DropTrailingZeros bool    `json:"drop_trailing_zeros"`
}

// numbers reads a number or a list of them, with null for NaN.
type numbers []float64

func (n *numbers) UnmarshalJSON(text []byte) error {
	var values []*float64
	err := json.Unmarshal([]byte("["+strings.Trim(string(text), "[]")+"]"), &values)
	for _, value := range values {
		if *n = append(*n, math.NaN()); value != nil {
			(*n)[len(*n)-1] = *value
		}
	}
	return err
}

// outsideCases are those whose data may not be redistributed.
func outsideCases(t *testing.T) []referenceCase {
	return slices.DeleteFunc(reference.JSON[struct{ Cases []referenceCase }](t, "reference/pwlr.json").Cases, func(c referenceCase) bool {
		return c.Data[0] != '"' || strings.Contains(string(c.Data), "nile")
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (c referenceCase) columns(t *testing.T) (columns map[string][]float64) {
	var path string
	if json.Unmarshal(c.Data, &path) != nil {
		if err := json.Unmarshal(c.Data, &columns); err != nil {
			t.Fatal(err)
		}
		return columns
	}
	if !strings.HasPrefix(path, "testdata/") {
		path = reference.Path(t, path)
	}
	file := must(os.Open(path))
	defer file.Close()
	var text io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		text = must(gzip.NewReader(file))
	}
	reader := csv.NewReader(text)
	reader.Comma = rune((c.Prepare.Delimiter + ",")[0])
	records := must(reader.ReadAll())
	columns = map[string][]float64{}
	for _, record := range records[1:] {
		for j, name := range records[0] {
			columns[name] = append(columns[name], must(strconv.ParseFloat(record[j], 64)))
		}
	}
	return columns
}

func (c referenceCase) fit(t *testing.T, p preparation, opts optim.Options) *pwlr.Curve {
	columns := c.columns(t)
	var x, y, w []float64
	for i := 0; i < len(columns[p.X]); i += max(p.Stride, 1) {
		x, y = append(x, columns[p.X][i]/max(p.XDivisor, 1)), append(y, 0)
		for _, name := range p.Y {
			y[len(y)-1] += columns[name][i]
		}
		if p.W != "" {
			w = append(w, columns[p.W][i])
		}
	}
	m := pwlr.Model{
		Gap: c.Model.Gap, Knots: c.Model.Knots, Segments: c.Model.Segments, MaxSegments: c.Model.MaxSegments,
		Direction: pwlr.Decreasing, Penalty: c.Model.Lambda, Monotone: c.Model.Monotone, FlatSlope: c.Model.FlatSlope,
		DropTrailingZeros: p.DropTrailingZeros, Independent: true, // As R's segmented takes the rows to be.
	}
	if w != nil {
		m.Weights = graph.Vector(w)
	}
	return fitWith(t, m, x, y, opts)
}

// answers returns what the case may expect, by the names that it uses.
func (c referenceCase) answers(t *testing.T) map[string][]float64 {
	if c.Model.Kind == "given" {
		curve := pwlr.Curve{Knots: c.Model.Knots, Heights: c.Model.Heights, Direction: pwlr.Decreasing, FlatSlope: c.Model.FlatSlope}
		return map[string][]float64{"x_to_y": curve.XToY(c.columns(t)["x"]), "y_to_x": curve.YToX(c.columns(t)["y"])}
	}
	curve := c.fit(t, c.Prepare, optim.Options{})
	if c.Model.Kind == "distance" {
		d := pwlr.Distances(curve, c.fit(t, c.Second, optim.Options{}), c.Model.Levels)
		return map[string][]float64{"y_to_x_first": d.From, "y_to_x_second": d.To, "distance": d.Values, "mean": {d.Mean}, "median": {d.Median}}
	}
	knots, points := len(curve.Knots), curve.Rows
	if c.Prepare.W != "" { // The case counts the rows of weight 0 too.
		points += len(slices.DeleteFunc(c.columns(t)[c.Prepare.W], func(w float64) bool { return w > 0 }))
	}
	u := uncertainty(t, curve, 0.95)
	return map[string][]float64{
		"points": {float64(points)}, "knot_count": {float64(knots)}, "segments": {float64(knots - 1)},
		"objective": {curve.Objective}, "objective_at_most": {curve.Objective}, "heights": curve.Heights,
		"breaks": curve.Knots[1 : knots-1], "break_se": stdErrors(u.Breaks), "slope_se": stdErrors(u.Slopes),
	}
}

func TestReferenceCases(t *testing.T) {
	var file struct{ Cases []referenceCase }
	if err := json.Unmarshal(must(os.ReadFile("testdata/cases.json")), &file); err != nil {
		t.Fatal(err)
	}
	check(t, file.Cases)
}

func TestReferenceCasesOnOutsideData(t *testing.T) { check(t, outsideCases(t)) }

func check(t *testing.T, cases []referenceCase) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			answers := c.answers(t)
			delete(c.Expect, "unsupported_knots") // Their heights are checked with the rest.
			for key, want := range c.Expect {
				agree := func(got, want float64) bool {
					if key == "objective_at_most" {
						got = max(got, want)
					}
					return math.Abs(got-want) <= c.Tol[key].Abs+c.Tol[key].Rel*math.Abs(want) || math.IsNaN(got) && math.IsNaN(want)
				}
				if !slices.EqualFunc(answers[key], want, agree) {
					t.Errorf("%s is %v, want %v", key, answers[key], want)
				}
			}
		})
	}
}

func TestGeneralMethodsFitTheCoverageFile(t *testing.T) {
	for _, c := range outsideCases(t) {
		if c.Name != "coverage_t0_readme" && c.Name != "coverage_t0_monotone" {
			continue
		}
		for _, method := range []struct {
			opts   optim.Options
			within float64
		}{{optim.Options{Method: optim.Adam{}, MaxIterations: 10_000}, 1e-3}, {optim.Options{Method: optim.LBFGS{}}, 1e-6}} {
			got, want := c.fit(t, c.Prepare, method.opts), c.Expect["objective"][0]
			if math.Abs(got.Objective/want-1) > method.within {
				t.Errorf("%s: %s reaches %v, want %v", c.Name, got.Fit.Method, got.Objective, want)
			}
		}
	}
}
