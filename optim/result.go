package optim

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/optim/internal/laplace"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// Status says how a fit ended.
type Status string

// The ways in which a fit can end.
const (
	Converged   Status = "converged"   // The point passed a test for a minimum.
	Evaluated   Status = "evaluated"   // Nothing was to be fitted.
	Completed   Status = "completed"   // The planned steps were run, or held-out rows ended them.
	Limit       Status = "limit"       // The iterations ran out short of a minimum.
	Stalled     Status = "stalled"     // No step helps, the loss has no minimum, or the constraints cannot be met.
	Interrupted Status = "interrupted" // The context was cancelled.
)

// OK reports whether the fit did what was asked of it.
func (s Status) OK() bool { return s == Converged || s == Evaluated || s == Completed }

// A Record describes the fit after one step. Iteration 0 is the start.
type Record struct {
	Iteration, Evaluations int
	Loss                   float64 // With Options.Batch, an estimate from one batch.
	HeldOut                float64 // The loss on held-out rows, or NaN if it was not measured.
}

// A Result is the end of a fit. After several starts it describes the best,
// except that Evaluations counts them all.
type Result struct {
	Status Status
	Reason string // A sentence that explains Status.
	Method string
	// Diverging names the entries that are on their way to infinity, such as "b" or "w[3]". Status is then [Stalled].
	Diverging []string
	Warnings  []string // What a user should know even of a fit that ended well.

	Loss                    float64
	Iterations, Evaluations int
	History                 []Record

	Params  []graph.Param      // The free parameters, in order of creation.
	X       []float64          // Their values, end to end.
	Active  []ActiveConstraint // Those of the constraints that hold the fit where it is.
	HeldOut []int              // The rows that Options.Holdout kept out of Loss, in order.

	problem     *objective.Problem
	given, with []graph.Assignment // with also leaves out any held-out rows
	laplace     *laplace.Approximation
	modes       func() []graph.Assignment // of the integrated parameters
	hessian     [][]float64               // in the coordinates at X, if the method measured it
	score       float64                   // what ranks starts: Loss, or the held-out loss
}

func (o *Objective) result(at *objective.Point, end outcome) *Result {
	r := &Result{
		Status: end.Status, Reason: end.Reason, Loss: at.Loss, Evaluations: o.inner.Evaluations,
		Params: o.inner.Params, X: o.inner.ValuesAt(at.X), problem: o.inner.Problem, given: o.given, with: o.inner.With, laplace: laplace.Of(o.inner.Problem),
	}
	if o.hessian != nil && end.Status == Converged && o.opts.WeightDecay == 0 {
		r.hessian = *o.hessian
	}
	if r.laplace != nil {
		r.modes = sync.OnceValue(func() []graph.Assignment {
			return r.laplace.Modes(r.withoutModes())
		})
	}
	return r
}

// Assignments lists the data that was fitted, where it replaced the loss's own, and the fitted values.
func (r *Result) Assignments() []graph.Assignment {
	with := r.withoutModes()
	if r.modes != nil {
		with = append(with, r.modes()...)
	}
	return with
}

func (r *Result) withoutModes() []graph.Assignment {
	return slices.Concat(r.given, objective.Assign(r.Params, r.X))
}

// Value evaluates e at the fitted values, and on other data if with assigns any.
func (r *Result) Value(e graph.Expr, with ...graph.Assignment) (graph.Array, error) {
	if slices.ContainsFunc(r.Params, func(p graph.Param) bool { return p.Expr == e }) {
		with = append(r.withoutModes(), with...) // Finding them is a fit of its own.
	} else {
		with = append(r.Assignments(), with...)
	}
	if values, ok := analysis.Stored([]graph.Expr{e}, with); ok {
		return graph.Array{Shape: values[0].Shape, Data: slices.Clone(values[0].Data)}, nil
	}
	return graph.Eval(e, with...)
}

// Scalar is Value for an expression that is one number. Anything else gives NaN.
func (r *Result) Scalar(e graph.Expr) float64 {
	value, err := r.Value(e)
	if err != nil || len(value.Data) != 1 {
		return math.NaN()
	}
	return value.Data[0]
}

// Gradients gives the derivative of the loss at the fitted values, in each of the given parameters,
// which may be fixed ones. It costs one evaluation.
func (r *Result) Gradients(params ...graph.Expr) ([]graph.Array, error) {
	o, err := r.objective()
	if err != nil || len(params) == 0 {
		return nil, err
	}
	if !slices.Equal(params, r.problem.Leaves) {
		return graph.EvalAll(graph.Gradient(r.problem.Loss, params...), o.With...)
	}
	defer o.Release()
	binding, err := o.GradientBinding()
	if err == nil {
		err = binding.Run(r.X)
	}
	if err != nil {
		return nil, err
	}
	gradients := make([]graph.Array, len(params))
	for i := range gradients {
		gradients[i] = binding.Output(1 + i)
		gradients[i].Data = slices.Clone(gradients[i].Data)
	}
	return gradients, nil
}

// objective binds the problem again, starting from the fitted values.
func (r *Result) objective() (*objective.Objective, error) {
	if r.problem == nil {
		return nil, errors.New("optim: this result did not come from a fit")
	}
	return r.problem.Bind(slices.Concat(r.with, objective.Assign(r.Params, r.X)))
}
