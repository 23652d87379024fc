// Package gp fits Gaussian processes with fixed effects:
//
//	y = basis(x)·β + f(x) + noise,   f ~ GP(0, kernel)
//
// The coefficients β are integrated out, under a vague prior (which gives the restricted
// likelihood, REML) or a Gaussian one, as in section 2.7 of Rasmussen and Williams (2006).
//
// [Model.Fit] learns the kernel's parameters and the noise from the marginal likelihood. Those
// that are left out need no start: it screens many that suit the data, and polishes the best.
// The [Posterior] then predicts, with the uncertainty in β included, and on few rows that in the
// hyperparameters.
//
// Classes, counts and heavy-tailed noise are fitted by the Laplace approximation; see [Likelihood].
//
// [Posterior.Estimates] gives the hyperparameters with their errors and intervals. Read Warnings for what may be wrong, such
// as outliers, and Notes for what was approximated.
//
// Four solvers share one likelihood. [Exact] factorises the covariance of all rows, [StateSpace] takes
// linear time for Matérn and periodic kernels of one column, [Sparse] summarises any number of rows
// at inducing points, and [Vecchia] conditions each row on its neighbours. [Auto] chooses among them.
package gp
