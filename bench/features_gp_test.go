package bench

import (
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// These are gradfit's side of peers/features_gp.py.
func init() {
	matern32 := kernel.Matern32{}
	for name, m := range map[string]gp.Model{
		"vecchia":         {Kernel: matern32, Solver: gp.Vecchia},
		"sparse":          {Kernel: matern32, InducingCount: 50},
		"counts":          {Kernel: matern32, Likelihood: gp.Poisson},
		"outliers":        {Kernel: matern32, Likelihood: gp.StudentT},
		"subject_effects": {Kernel: kernel.Sum(kernel.Matern52{}, kernel.Group{Columns: []int{1}})},
		"cycles":          {Kernel: kernel.Sum(matern32, kernel.Periodic{})},
		"seasons":         {Kernel: kernel.Sum(matern32, kernel.Periodic{Period: graph.Const(1)})},
	} {
		gpFeature(name, func(b *testing.B, x, y graph.Expr) error {
			converge(b, m, x, y)
			return nil
		})
	}
	gpFeature("noise_formula", func(b *testing.B, x, y graph.Expr) error {
		converge(b, gp.Model{Kernel: matern32, Noise: graph.Exp(graph.Unknown("a").Add(graph.Unknown("b").Mul(x.Col(0))))}, x, y)
		return nil
	})
	gpFeature("leave_one_out", func(b *testing.B, x, y graph.Expr) error {
		_, err := converge(b, gp.Model{}, x, y).LeaveOneOut()
		return err
	})
	gpFeature("averaging", func(b *testing.B, x, y graph.Expr) error {
		_, _, err := converge(b, gp.Model{Kernel: kernel.RBF{}}, x, y).Predict(x)
		return err
	})
	gpFeature("kernel_list", func(b *testing.B, x, y graph.Expr) error {
		_, err := gp.Model{}.Compare(b.Context(), []kernel.Kernel{kernel.Matern12{}, kernel.Matern52{}, kernel.RBF{}}, x, y, optim.Options{})
		return err
	})
}

// gpFeature takes the last column for y, and the others for x.
func gpFeature(name string, run func(b *testing.B, x, y graph.Expr) error) {
	feature(name, func(b *testing.B, data *table.Table) error {
		var columns []graph.Expr
		for _, c := range data.Columns {
			columns = append(columns, graph.Vector(c.Values))
		}
		return run(b, graph.Columns(columns[:len(columns)-1]...), columns[len(columns)-1])
	})
}
