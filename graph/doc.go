// Package graph builds differentiable expressions over scalars, vectors and matrices, and runs them fast.
//
// An [Expr] is made of constants, inputs ([Vector], [Matrix], [Rows], [Tensor]) and parameters
// ([NewParam]). Expressions are immutable and nest, and arithmetic broadcasts as in NumPy.
// A mistake such as a shape that does not fit travels with the expression, and comes back
// once, from whatever evaluates it.
//
//	rate := graph.NewParam("rate", 0.1, graph.Positive)
//	curve := graph.Exp(rate.Mul(graph.Vector(t)).Neg())
//	loss := graph.Sum(graph.Square(curve.Sub(graph.Vector(y))))
//
// Most programs hand such a loss to optim.Fit. [Eval] computes an expression once, and [Gradient],
// [Jacobian] and [Hessian] give derivatives, which are expressions too.
//
// To run expressions many times, [Compile] them, then [Program.Bind] the program to data with any
// number of rows. Elementwise work, sums and matrix products then run fused, on all cores, with no
// allocation, and give the same bits for any number of threads. Matrices over pairs of points
// ([SquaredDistances] and its kin) are never stored just to be summed.
//
// [Scan] carries a state down the rows, and [ODE] solves differential equations.
//
// To add an elementwise function use [NewFunction]; for any other operation, [Op]; and to replace
// the derivative of an expression, [WithGradient].
package graph
