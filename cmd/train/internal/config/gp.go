package config

// GP holds the keys of type gp.
type GP struct {
	Kernel     Formula    `key:"kernel" default:"rbf()" doc:"Sums and products of kernels, such as rbf() * periodic(period=1)."`
	Noise      Formula    `key:"noise" doc:"The noise variance: a number, or a name from params. Learned when left out."`
	Basis      []Formula  `key:"basis" default:"constant" doc:"none, constant, linear, quadratic or a list of formulas."`
	BasisPrior BasisPrior `key:"basis_prior" doc:"vague, or {mean, variance} of the coefficients."`
	Solver     string     `key:"solver" oneof:"auto exact sparse statespace" default:"auto" doc:"How the likelihood is computed."`
	Inducing   Points     `key:"inducing" doc:"For the sparse solver: fixed rows, or a count of points to learn."`
	LOO        bool       `key:"loo" doc:"Add leave-one-out predictions and scores."`
}

// BasisPrior is vague unless it has a variance.
type BasisPrior struct {
	Name     string  `form:"scalar" oneof:"vague"`
	Mean     Numbers `key:"mean" doc:"One number, or one for each basis function."`
	Variance Numbers `key:"variance" above:"0" doc:"One number, or one for each basis function."`
}

func (*GP) validate(v *validator) {
	v.require("data.x", "data.y")
}
