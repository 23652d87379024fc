package covariance

import "github.com/gradfit/gradfit/graph"

// RBF is exp(-r²/2), for very smooth functions.
type RBF struct {
	Variance, Lengthscale graph.Expr
	Columns               []int
}

// Matrix implements [Kernel].
func (k RBF) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k RBF) term() term { return newTerm("rbf", k.Columns, k.Variance, k.Lengthscale) }

// Matern12 is exp(-r), for functions as rough as a random walk.
type Matern12 struct {
	Variance, Lengthscale graph.Expr
	Columns               []int
}

// Matrix implements [Kernel].
func (k Matern12) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k Matern12) term() term { return newTerm("matern12", k.Columns, k.Variance, k.Lengthscale) }

// Matern32 is (1 + √3 r)·exp(-√3 r), for functions with one derivative.
type Matern32 struct {
	Variance, Lengthscale graph.Expr
	Columns               []int
}

// Matrix implements [Kernel].
func (k Matern32) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k Matern32) term() term { return newTerm("matern32", k.Columns, k.Variance, k.Lengthscale) }

// Matern52 is (1 + √5 r + 5r²/3)·exp(-√5 r), for functions with two derivatives.
type Matern52 struct {
	Variance, Lengthscale graph.Expr
	Columns               []int
}

// Matrix implements [Kernel].
func (k Matern52) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k Matern52) term() term { return newTerm("matern52", k.Columns, k.Variance, k.Lengthscale) }

// RQ is (1 + r²/2α)^-α, a mixture of RBF kernels with many lengthscales.
type RQ struct {
	Variance, Lengthscale, Alpha graph.Expr
	Columns                      []int
}

// Matrix implements [Kernel].
func (k RQ) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k RQ) term() term { return newTerm("rq", k.Columns, k.Variance, k.Lengthscale, k.Alpha) }

// Periodic is exp(-2 Σ sin²(π·d/period)/lengthscale²), over the difference d in each column.
// Its lengthscale has no units.
type Periodic struct {
	Variance, Lengthscale, Period graph.Expr
	Columns                       []int
}

// Matrix implements [Kernel].
func (k Periodic) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k Periodic) term() term {
	return newTerm("periodic", k.Columns, k.Variance, k.Lengthscale, k.Period)
}

// Sinc is sin(r)/r, for band-limited functions of up to three columns.
type Sinc struct {
	Variance, Lengthscale graph.Expr
	Columns               []int
}

// Matrix implements [Kernel].
func (k Sinc) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k Sinc) term() term { return newTerm("sinc", k.Columns, k.Variance, k.Lengthscale) }

// Linear is a·b, for a plane through the origin.
type Linear struct {
	Variance graph.Expr
	Columns  []int
}

// Matrix implements [Kernel].
func (k Linear) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k Linear) term() term { return newTerm("linear", k.Columns, k.Variance) }

// Linear2 is (a·b)², for a quadratic form.
type Linear2 struct {
	Variance graph.Expr
	Columns  []int
}

// Matrix implements [Kernel].
func (k Linear2) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k Linear2) term() term { return newTerm("linear2", k.Columns, k.Variance) }

// Brownian is min(a, b), a random walk from 0 along one column that is never negative.
type Brownian struct {
	Variance graph.Expr
	Columns  []int
}

// Matrix implements [Kernel].
func (k Brownian) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k Brownian) term() term { return newTerm("brownian", k.Columns, k.Variance) }

// Constant is 1, for an unknown offset or as a factor.
type Constant struct {
	Variance graph.Expr
}

// Matrix implements [Kernel].
func (k Constant) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k Constant) term() term { return newTerm("constant", nil, k.Variance) }

// Group is 1 between rows that agree in all its columns, and otherwise 0.
type Group struct {
	Variance graph.Expr
	Columns  []int
}

// Matrix implements [Kernel].
func (k Group) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k Group) term() term { return newTerm("group", k.Columns, k.Variance) }

// Energy is -|a-b|, which makes MMD² the energy distance. It is no covariance, so it does not
// suit a Gaussian process.
type Energy struct {
	Variance graph.Expr
	Columns  []int
}

// Matrix implements [Kernel].
func (k Energy) Matrix(a, b graph.Expr) graph.Expr { return k.term().Matrix(a, b) }

func (k Energy) term() term { return newTerm("energy", k.Columns, k.Variance) }
