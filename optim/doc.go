// Package optim finds the parameters that minimise a loss.
//
// [Fit] takes a scalar [graph.Expr] and varies the parameters in it that are
// not fixed. With zero [Options] it picks a method from the form of the loss,
// works out a scale for each parameter, and runs until rounding stops it:
//
//	fit, err := optim.Fit(ctx, loss, optim.Options{})
//
// An error means that the fit could not start or could not be evaluated. How
// it ended is a value, [Result.Status], and [Converged] is given only after a
// check. A step to where the loss is undefined is refused and shortened.
//
// A [Problem] compiles a loss once, for fits to many data sets. [Func] makes a
// loss of a plain Go function, and [Problem.Subject] adds constraints. [Result.Uncertainty] gives standard errors and
// intervals. A [Method] only proposes steps: stopping, batches, schedules, restarts,
// cancellation and checkpoints are the same for all methods, a user's and [Gonum]'s too.
package optim
