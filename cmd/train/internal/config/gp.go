package config

import (
	"slices"

	"github.com/gradfit/gradfit/graph/formula"
)

// GP holds the keys of type gp.
type GP struct {
	Kernel     []Formula  `key:"kernel" default:"matern52()" doc:"Sums and products of kernels, such as rbf() * periodic(period=1). A list is fitted and ranked."`
	Noise      Formula    `key:"noise" doc:"The noise variance: a number, or a formula of columns and params. Learned when left out."`
	Likelihood string     `key:"likelihood" oneof:"gaussian bernoulli poisson student_t" default:"gaussian" doc:"The distribution of y about the function."`
	DF         float64    `key:"df" above:"2" doc:"The degrees of freedom of student_t. Default 4."`
	Basis      []Formula  `key:"basis" default:"constant" doc:"none, constant, linear, quadratic or a list of formulas and columns of text."`
	BasisPrior BasisPrior `key:"basis_prior" doc:"vague, or {mean, variance} of the coefficients."`
	Solver     string     `key:"solver" oneof:"auto exact sparse statespace vecchia" default:"auto" doc:"How the likelihood is computed."`
	Neighbours int        `key:"neighbours" min:"1" doc:"For the vecchia solver: how many rows each is conditioned on. Default 30."`
	Inducing   Points     `key:"inducing" doc:"For the sparse solver: fixed rows, or a count of points to learn."`
	Memory     float64    `key:"memory_gb" above:"0" default:"1" doc:"The most GiB that a covariance matrix may take."`
	LOO        bool       `key:"loo" doc:"Add leave-one-out predictions and scores."`
	Level      float64    `key:"level" above:"0" default:"0.95" doc:"Of the intervals: a share, such as 0.95."`
	PlugIn     bool       `key:"plug_in" doc:"Take the fitted hyperparameters as known, even on few rows."`
}

// BasisPrior is vague unless it has a variance.
type BasisPrior struct {
	Name     string  `form:"scalar" oneof:"vague"`
	Mean     Numbers `key:"mean" doc:"One number, or one for each basis function."`
	Variance Numbers `key:"variance" above:"0" doc:"One number, or one for each basis function."`
}

// NamesBasis reports whether the basis is one of the named ones, as against a list of formulas.
func (g *GP) NamesBasis() bool {
	return len(g.Basis) == 1 && slices.Contains([]string{"none", "constant", "linear", "quadratic"}, g.Basis[0].Text)
}

// GroupColumns lists the columns that the kernels name in group(...).
func (g *GP) GroupColumns() (columns []Formula) {
	for _, f := range g.Kernel {
		root, err := f.Parse()
		if err != nil {
			continue
		}
		root.Walk(func(n *formula.Node) bool {
			if n.Kind != formula.Call || n.Name != "group" {
				return true
			}
			if given, _ := n.Arguments("columns", "variance"); given["columns"] != nil {
				given["columns"].Walk(func(item *formula.Node) bool {
					if item.Kind == formula.Name || item.Kind == formula.Text {
						columns = append(columns, Formula{item.Name, f.at})
					}
					return true
				})
			}
			return false
		})
	}
	return columns
}

// NoiseReadsColumns reports whether the noise names anything but params.
func (g *GP) NoiseReadsColumns(params Mapping[Param]) bool {
	root, err := g.Noise.Parse()
	return err == nil && slices.ContainsFunc(root.Names(), func(name string) bool { return name != "pi" && !slices.Contains(params.Names(), name) })
}

func (g *GP) validate(v *validator) {
	if v.require("data.y"); g.GroupColumns() == nil {
		v.require("data.x")
	}
	v.forbid("does not apply to type gp; give known errors as model.noise, such as sigma^2", "data.sigma")
	if g.Level >= 1 {
		v.errorf("model.level", "model.level is %g; it must be below 1, such as 0.95", g.Level)
	}
	v.forbid("does not apply to type gp, whose likelihood is no sum over rows", "optimizer.batch", "optimizer.holdout")
	if len(v.Data.Y) > 1 {
		v.errorf("data.y", "type gp takes one data.y, not %d", len(v.Data.Y))
	}
	if v.has("model.basis_prior.mean") {
		v.require("model.basis_prior.variance")
	}
	if g.Likelihood != "student_t" {
		v.forbid("belongs to likelihood student_t, not "+g.Likelihood, "model.df")
	}
	if g.Likelihood == "bernoulli" || g.Likelihood == "poisson" {
		v.forbid("does not apply to likelihood "+g.Likelihood, "model.noise")
	}
	if len(g.Kernel) == 0 {
		v.errorf("model.kernel", "model.kernel lists no kernel")
	}
	if g.Solver != "auto" && g.Solver != "sparse" {
		v.forbid("belongs to solver sparse, not "+g.Solver, "model.inducing")
	}
	if g.Solver != "auto" && g.Solver != "vecchia" {
		v.forbid("belongs to solver vecchia, not "+g.Solver, "model.neighbours")
	} else if v.has("model.inducing") {
		v.forbid("belongs to solver vecchia, and model.inducing to sparse", "model.neighbours")
	}
}
