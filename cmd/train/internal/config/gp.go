package config

import "slices"

// GP holds the keys of type gp.
type GP struct {
	Kernel     Formula    `key:"kernel" default:"rbf()" doc:"Sums and products of kernels, such as rbf() * periodic(period=1)."`
	Noise      Formula    `key:"noise" doc:"The noise variance: a number, or a name from params. Learned when left out."`
	Basis      []Formula  `key:"basis" default:"constant" doc:"none, constant, linear, quadratic or a list of formulas."`
	BasisPrior BasisPrior `key:"basis_prior" doc:"vague, or {mean, variance} of the coefficients."`
	Solver     string     `key:"solver" oneof:"auto exact sparse statespace" default:"auto" doc:"How the likelihood is computed."`
	Inducing   Points     `key:"inducing" doc:"For the sparse solver: fixed rows, or a count of points to learn."`
	Memory     float64    `key:"memory_gb" above:"0" default:"1" doc:"The most GiB that a covariance matrix may take."`
	LOO        bool       `key:"loo" doc:"Add leave-one-out predictions and scores."`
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

func (g *GP) validate(v *validator) {
	v.require("data.x", "data.y")
	v.forbid("does not apply to type gp, whose likelihood is no sum over rows", "optimizer.batch", "optimizer.holdout")
	if len(v.Data.Y) > 1 {
		v.errorf("data.y", "type gp takes one data.y, not %d", len(v.Data.Y))
	}
	if v.has("model.basis_prior.mean") {
		v.require("model.basis_prior.variance")
	}
	if g.Solver == "exact" || g.Solver == "statespace" {
		v.forbid("belongs to solver sparse, not "+g.Solver, "model.inducing")
	}
}
