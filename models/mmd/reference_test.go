package mmd_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

type referenceCase struct {
	Name string
	Data struct {
		X, Y             json.RawMessage
		D, Rows, Repeats int
		Shift            []float64
	}
	Model struct {
		Kernel, Fit string
		Lengthscale json.RawMessage
		Alpha       float64
		Standardise bool
		At, Start   [][]float64
	}
	Expect map[string]json.RawMessage
	Tol    struct {
		Abs, Rel   float64
		Loc, Scale struct{ Abs float64 }
	}
	Context struct {
		SD []float64 `json:"sd_of_one_unbiased_estimate"`
	}
}

func TestReferenceCases(t *testing.T) {
	var file struct{ Cases []referenceCase }
	if err := json.Unmarshal(must(os.ReadFile("testdata/reference.json")), &file); err != nil {
		t.Fatal(err)
	}
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			switch {
			case c.Expect["population"] != nil:
				c.checkShiftCurve(t)
			case c.Expect["error"] != nil:
				_, err := c.model().Estimate(t.Context(), matrix(c.Data.X), matrix(c.Data.Y))
				wantError(t, err, strings.Trim(string(c.Expect["error"]), `"`))
			case c.Model.Fit != "":
				c.checkFit(t)
			default:
				for key, want := range c.Expect {
					wantClose(t, key, c.quantity(t, key), numbers(want), c.Tol.Abs, c.Tol.Rel)
				}
			}
		})
	}
}

// numbers flattens a JSON number, list or list of lists, with NaN for null.
func numbers(text json.RawMessage) (values []float64) {
	var list []json.RawMessage
	if string(text) != "null" && json.Unmarshal(text, &list) == nil {
		for _, item := range list {
			values = append(values, numbers(item)...)
		}
		return values
	}
	value := math.NaN()
	if json.Unmarshal(text, &value) != nil {
		return nil
	}
	return []float64{value}
}

// matrix reads inline rows, or the file that a string names.
func matrix(text json.RawMessage) graph.Expr {
	var rows []json.RawMessage
	if json.Unmarshal(text, &rows) == nil {
		return graph.Array{Shape: graph.Shape{len(rows), len(numbers(rows[0]))}, Data: numbers(text)}.Expr()
	}
	var columns []graph.Expr
	for _, c := range must(table.Load(filepath.Join("testdata", strings.Trim(string(text), `"`)), table.Options{})).Columns {
		columns = append(columns, graph.Vector(c.Values))
	}
	return must(graph.Columns(columns...).Value()).Expr()
}

// lengthscale is zero for the median, and where the kernel has none.
func (c referenceCase) lengthscale() graph.Expr {
	switch values := numbers(c.Model.Lengthscale); len(values) {
	case 0:
		return graph.Expr{}
	case 1:
		return graph.NewParam("l", values[0])
	default:
		return graph.NewArrayParam("l", graph.Vector(values))
	}
}

func (c referenceCase) kernel(l graph.Expr) kernel.Kernel {
	return map[string]kernel.Kernel{
		"rbf":      kernel.RBF{Lengthscale: l},
		"matern12": kernel.Matern12{Lengthscale: l},
		"matern32": kernel.Matern32{Lengthscale: l},
		"matern52": kernel.Matern52{Lengthscale: l},
		"rq":       kernel.RQ{Lengthscale: l, Alpha: graph.Const(c.Model.Alpha)},
		"linear":   kernel.Linear{},
		"energy":   kernel.Energy{},
	}[c.Model.Kernel]
}

func (c referenceCase) model() mmd.Model {
	m := mmd.Model{Kernel: c.kernel(c.lengthscale()), Scaling: mmd.Raw}
	if c.Model.Standardise {
		m.Scaling = mmd.Standardized
	}
	return m
}

func (c referenceCase) quantity(t *testing.T, key string) []float64 {
	ctx, m, x, y := t.Context(), c.model(), matrix(c.Data.X), matrix(c.Data.Y)
	switch key {
	case "p_value":
		return []float64{must(m.Test(ctx, x, y)).PValue}
	case "aggregated_p_value":
		return []float64{must(mmd.Model{Aggregated: true}.Test(ctx, x, y)).PValue}
	case "smallest_single_p_value": // The statistic differs from it by a tie-break of under half a step.
		test := must(mmd.Model{Aggregated: true}.Test(ctx, x, y))
		count := float64(len(test.Null) + 1)
		return []float64{math.Round(math.Pow(10, -test.Statistic)*count) / count}
	case "witness":
		return must(must(m.Witness(ctx, x, y)).At(graph.Rows(c.Model.At)))
	case "differing_columns":
		return differing(must(m.Columns(ctx, x, y)))
	}
	if of, by, ok := strings.Cut(strings.TrimPrefix(key, "d_"), "_d_"); ok {
		l := c.lengthscale()
		k := c.kernel(l)
		value := map[string]graph.Expr{"unbiased": loss.MMD(k, x, y), "biased": loss.BiasedMMD(k, x, y), "criterion": loss.MMDPower(k, x, y)}[of]
		gradient := graph.Gradient(value, map[string]graph.Expr{"x": x, "y": y, "lengthscale": l, "log_lengthscale": l}[by])[0]
		if by == "log_lengthscale" {
			gradient = gradient.Mul(l)
		}
		return must(gradient.Value()).Data
	}
	e := must(m.Estimate(ctx, x, y))
	return map[string][]float64{
		"unbiased": {e.Unbiased}, "biased": {e.Biased}, "linear_time": {e.LinearTime}, "lengthscale": e.Lengthscale,
		"paired": {e.Paired}, "variance": {e.Variance}, "criterion": {e.Criterion},
	}[key]
}

func (c referenceCase) checkFit(t *testing.T) {
	m, x, start := c.model(), matrix(c.Data.X), graph.Rows(c.Model.Start)
	var match *mmd.Match
	if c.Model.Fit == "points" {
		match = must(m.CompressFrom(t.Context(), x, start, optim.Options{}))
	} else {
		location := graph.NewArrayParam("location", graph.Vector(c.Model.Start[0]))
		scale := graph.Exp(graph.NewArrayParam("log_scale", graph.Vector(c.Model.Start[1])))
		start = location.Add(scale.Mul(matrix(c.Data.Y)))
		match = must(m.Fit(t.Context(), x, start, optim.Options{}))
		wantClose(t, "loc", must(match.Fit.Value(location)).Data, numbers(c.Expect["loc"]), c.Tol.Loc.Abs, 0)
		wantClose(t, "scale", must(match.Fit.Value(scale)).Data, numbers(c.Expect["scale"]), c.Tol.Scale.Abs, 0)
	}
	wantClose(t, "loss at the start", must(m.Objective(x, start).Value()).Data, numbers(c.Expect["loss_at_start"]), c.Tol.Abs, c.Tol.Rel)
	if bound := numbers(c.Expect["loss_at_most"])[0]; match.Fit.Loss > bound || match.Fit.Status != optim.Converged {
		t.Errorf("%s at loss %g, want converged at %g or less", match.Fit.Status, match.Fit.Loss, bound)
	}
}

func (c referenceCase) checkShiftCurve(t *testing.T) {
	const repeats = 4
	d, random := float64(c.Data.D), newRandom(1)
	for i, population := range numbers(c.Expect["population"]) {
		shift, mean := c.Data.Shift[i], 0.0
		closedForm := -2 * math.Pow(3, -d/2) * math.Expm1(-shift*shift/6)
		wantClose(t, "closed form", []float64{closedForm}, []float64{population}, c.Tol.Abs, c.Tol.Rel)
		if i%14 != 0 { // The first, a middle one and nearly the last are enough to simulate.
			continue
		}
		for range repeats {
			x, y := normal(random, c.Data.Rows, c.Data.D, 0), normal(random, c.Data.Rows, c.Data.D, shift/math.Sqrt(d))
			mean += must(loss.MMD(c.model().Kernel, x, y).Value()).Scalar() / repeats
		}
		wantClose(t, "mean estimate", []float64{mean}, []float64{population}, 4.5*c.Context.SD[i]/math.Sqrt(repeats), 0)
	}
}
