// Package kernel holds covariance functions, for Gaussian processes and for MMD.
//
// A kernel is one formula: an expression for the matrix between two sets of points.
// That is all it takes to be differentiated, fused and given to a solver, so a [Func]
// is as good as a built-in kernel. [Sum] and [Product] combine them, and [Parse] reads them from text.
//
// The arguments of a built-in kernel are expressions: a constant, a parameter, or a
// formula of parameters. One that is left out is for the model to choose; where no model
// does, it is 1.
//
// The built-in kernels are structs. Each is multiplied by its field Variance, and all but Constant have
// Columns, which picks the inputs that they read; nil means all. Those written with r have a Lengthscale:
// r is the distance between two points after dividing each column by it. A lengthscale or period is a
// scalar, or a vector with an entry for each of those columns.
package kernel

import "github.com/gradfit/gradfit/internal/covariance"

type (
	// Kernel is a covariance function. Its one method, Matrix(a, b graph.Expr) graph.Expr, returns the
	// kernel between each row of a and each row of b. A vector is a set of points with one column.
	Kernel = covariance.Kernel
	// Func is a kernel of the caller's own, a func(a, b graph.Expr) graph.Expr. Any parameters in it are
	// trained with the model's.
	Func = covariance.Func
	// Markov is a Kernel of the first column that also has a state-space form, which lets a Gaussian
	// process take time linear in the rows. Its method Process(times, gaps graph.Expr) kalman.Process gives
	// that form at rising times, where gaps holds each time less the one before, and 0 first.
	Markov = covariance.Markov
)

// RBF is exp(-r²/2), for very smooth functions.
type RBF = covariance.RBF

// Matern12 is exp(-r), for functions as rough as a random walk.
type Matern12 = covariance.Matern12

// Matern32 is (1 + √3 r)·exp(-√3 r), for functions with one derivative.
type Matern32 = covariance.Matern32

// Matern52 is (1 + √5 r + 5r²/3)·exp(-√5 r), for functions with two.
type Matern52 = covariance.Matern52

// RQ is (1 + r²/2Alpha)^-Alpha, a mixture of RBF kernels with many lengthscales.
type RQ = covariance.RQ

// Sinc is sin(r)/r, for band-limited functions of up to three columns.
type Sinc = covariance.Sinc

// Periodic is exp(-2 Σ sin²(π·d/Period)/Lengthscale²), over the difference d in each column.
type Periodic = covariance.Periodic

// Linear is a·b, for a plane through the origin.
type Linear = covariance.Linear

// Linear2 is (a·b)², for a quadratic form.
type Linear2 = covariance.Linear2

// Brownian is min(a, b), a random walk from 0 along one column that is never negative.
type Brownian = covariance.Brownian

// Constant is 1, for an unknown offset or as a factor.
type Constant = covariance.Constant

// Group is 1 between rows that agree in its Columns and otherwise 0: a random effect.
type Group = covariance.Group

// Energy is -|a-b|, which makes MMD² the energy distance. It is no covariance.
type Energy = covariance.Energy

// Sum adds kernels: the covariance of a sum of independent functions.
func Sum(terms ...Kernel) Kernel { return covariance.Sum(terms...) }

// Product multiplies kernels. Only the first factor needs a variance.
func Product(factors ...Kernel) Kernel { return covariance.Product(factors...) }

// Terms lists the kernels that k adds up: k alone if it is no [Sum].
func Terms(k Kernel) []Kernel { return covariance.Terms(k) }
