package gp_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/reference"
)

type gpCase struct {
	Name, Data string
	XColumns   []string `json:"x_columns"`
	YColumn    string   `json:"y_column"`
	X          [][]float64
	Y          []float64
	XTest      [][]float64 `json:"x_test"`
	Model      struct {
		Kernel kernelCase
		Basis  string
		Prior  json.RawMessage
		Offset float64 `json:"y_offset"`
		Fixed  []string
	}
	Params map[string]tasktest.NumberList
	Expect struct {
		LML, Beta, Mean, Var tasktest.NumberList
		Best                 *float64            `json:"best_lml"`
		BetaVar              tasktest.NumberList `json:"beta_var"`
		LOOMean              tasktest.NumberList `json:"loo_mean"`
		LOOVar               tasktest.NumberList `json:"loo_var"`
		Grad                 map[string]tasktest.NumberList
		Error                string
	}
	Tol struct{ Abs, Rel, Grad float64 }
}

type kernelCase struct {
	Type, Name   string
	Sum, Product []kernelCase
}

// formula names each argument that the case gives a value. In a training case it leaves them out, unless fixed.
func (c gpCase) formula(t *testing.T, k kernelCase) string {
	var parts []string
	for _, part := range append(k.Sum, k.Product...) {
		parts = append(parts, c.formula(t, part))
	}
	if k.Sum != nil {
		return strings.Join(parts, " + ")
	} else if k.Product != nil {
		return strings.Join(parts, " * ")
	}
	arguments, err := covariance.Arguments(k.Type)
	tasktest.Must(t, err)
	for _, argument := range arguments {
		name := k.Name + "." + string(argument)
		if _, given := c.Params[name]; !given {
			parts = append(parts, string(argument)+"=1")
		} else if c.isNamed(name) {
			parts = append(parts, string(argument)+"="+name)
		}
	}
	return k.Type + "(" + strings.Join(parts, ", ") + ")"
}

// isNamed holds for what a training case fixes, and for one lengthscale shared by several columns.
func (c gpCase) isNamed(name string) bool {
	isShared := strings.HasSuffix(name, "lengthscale") && len(c.Params[name].Values) < len(c.XColumns)
	return c.Expect.Best == nil || slices.Contains(c.Model.Fixed, name) || isShared
}

func (c gpCase) config(t *testing.T) (config string, x []string) {
	path, y := "", cmp.Or(c.YColumn, "y")
	if x = c.XColumns; c.Data != "" {
		var err error
		path, err = filepath.Abs(c.Data)
		tasktest.Must(t, err)
	} else {
		x = []string{"a", "b"}[:len(c.X[0])]
		path = tasktest.TableFile(t, strings.Join(x, ",")+",y", len(c.X), func(i int) []float64 { return append(c.X[i], c.Y[i]) })
	}
	config = fmt.Sprintf("data: {path: %s, x: %s, y: %s - %v}\nmodel:\n  type: gp\n  kernel: %s\n  basis: %s\n  loo: %v\n",
		path, tasktest.Flow(t, x), y, c.Model.Offset, c.formula(t, c.Model.Kernel), c.Model.Basis, c.Expect.LOOMean.Values != nil)
	if c.Model.Prior != nil {
		config += "  basis_prior: " + tasktest.Flow(t, c.Model.Prior) + "\n"
	}
	var params []string
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		switch {
		case name == "inducing":
			config += "  inducing: " + c.Params[name].Text + "\n"
		case c.Expect.Best == nil || slices.Contains(c.Model.Fixed, name):
			params = append(params, fmt.Sprintf("%s: {start: %s, fixed: true}", name, c.Params[name].Text))
		case c.isNamed(name):
			params = append(params, name+": {}")
		}
	}
	if c.Expect.Best == nil {
		config += "  noise: noise\n"
	}
	return config + "params: {" + strings.Join(params, ", ") + "}\n", x
}

// referenceCases are those of testdata. With $GRADFIT_REFERENCE set, it adds those on data that may not be redistributed.
func referenceCases(t *testing.T) []gpCase {
	var own struct{ Cases []gpCase }
	tasktest.Must(t, json.Unmarshal([]byte(tasktest.ReadFile(t, "testdata/cases.json")), &own))
	if os.Getenv("GRADFIT_REFERENCE") == "" {
		return own.Cases
	}
	for _, c := range reference.JSON[struct{ Cases []gpCase }](t, "reference/gp.json").Cases {
		if c.Data != "" && !strings.Contains(c.Data, "co2") {
			c.Data = reference.Path(t, c.Data)
			own.Cases = append(own.Cases, c)
		}
	}
	return own.Cases
}

func TestGPReferenceCases(t *testing.T) {
	for _, c := range referenceCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			config, x := c.config(t)
			switch {
			case c.Expect.Error != "":
				tasktest.Mentions(t, tasktest.Refusal(t, config).Error(), map[bool]string{true: "negative x", false: `"b" is a combination`}[strings.HasPrefix(c.Name, "brownian")])
			case c.Expect.Best == nil:
				c.check(t, tasktest.Train(t, config), x)
				if strings.Contains(c.Name, "duplicates_matern") || strings.HasPrefix(c.Name, "large") {
					c.check(t, tasktest.Train(t, config, "model.solver=exact"), x)
				}
			case testing.Short():
				t.Skip("training is slow in plain Go")
			default:
				r := tasktest.Train(t, config, "model.plug_in=true") // Averaging leaves the likelihood as it is.
				r.Is("status", "converged")
				if got := r.Number("gp.log_marginal_likelihood"); got < *c.Expect.Best-c.Tol.Abs {
					t.Errorf("the likelihood is %v, want %v", got, *c.Expect.Best)
				}
			}
		})
	}
}

func (c gpCase) check(t *testing.T, r tasktest.Run, x []string) {
	agree := func(what string, got []float64, want tasktest.NumberList) {
		if want.Values != nil {
			tasktest.Near(t, what, got, want.Values, c.Tol.Abs, c.Tol.Rel)
		}
	}
	mapped := func(cells []string, f func(float64) float64) (values []float64) {
		for _, v := range tasktest.FloatsOf(t, cells) {
			values = append(values, f(v))
		}
		return values
	}
	shifted, squared := func(v float64) float64 { return v + c.Model.Offset }, func(v float64) float64 { return v * v }
	agree("the likelihood", r.Numbers("gp.log_marginal_likelihood"), c.Expect.LML)
	agree("beta", r.Numbers("gp.beta"), c.Expect.Beta)
	agree("beta_var", r.Numbers("gp.beta_var"), c.Expect.BetaVar)
	agree("loo_mean", mapped(r.CSV(store.PredictionsFile)["loo_mean"], shifted), c.Expect.LOOMean)
	agree("loo_var", mapped(r.CSV(store.PredictionsFile)["loo_sd"], squared), c.Expect.LOOVar)
	if c.XTest != nil {
		answers := r.Predict(tasktest.TableFile(t, strings.Join(x, ","), len(c.XTest), func(i int) []float64 { return c.XTest[i] }), false)
		agree("the mean", mapped(answers["mean"], shifted), c.Expect.Mean)
		agree("the variance", mapped(answers["sd"], squared), c.Expect.Var)
	}
	for name, want := range c.Expect.Grad {
		for i, got := range r.Numbers("gradient." + name) {
			size := c.Params[name].Values[i]
			if name == "inducing" {
				size = 1
			}
			if !(math.Abs(size*(-got-want.Values[i])) <= c.Tol.Grad*(1+math.Abs(size*want.Values[i]))) {
				t.Errorf("the likelihood's gradient in %s[%d] is %v, want %v", name, i, -got, want.Values[i])
			}
		}
	}
}
