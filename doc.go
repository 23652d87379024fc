// Package gradfit fits models by gradient. It holds no code itself.
//
// A model is an expression of package graph. A function of package loss turns it into one number,
// and optim.Fit lowers that number. The packages under models are three such expressions: Gaussian
// processes, piecewise lines and maximum mean discrepancy. The command cmd/train runs any of them, or
// a formula, from a YAML config, and package saved loads what it writes.
package gradfit
