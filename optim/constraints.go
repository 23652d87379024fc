package optim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/optim/internal/constrained"
	"github.com/gradfit/gradfit/optim/internal/laplace"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A Constraint is a condition that a fit must meet. It may be linear or not, and
// holds for each element of its expression. For limits on one parameter, graph.Bounds is quicker.
type Constraint struct {
	Expr     graph.Expr // To be zero, or else at least zero.
	Equality bool
	Name     string // For messages. Empty means the formula.
}

// Equal requires a = b.
func Equal(a, b graph.Expr) Constraint { return Constraint{Expr: a.Sub(b), Equality: true} }

// AtLeast requires a ≥ b.
func AtLeast(a, b graph.Expr) Constraint { return Constraint{Expr: a.Sub(b)} }

// AtMost requires a ≤ b.
func AtMost(a, b graph.Expr) Constraint { return AtLeast(b, a) }

// An ActiveConstraint is the part of a [Constraint] that holds a fit where it is.
type ActiveConstraint struct {
	Constraint // Its Expr is a vector of the active elements alone.
	// Multipliers are Lagrange's: how fast the lowest loss would rise if each element had to be above zero.
	Multipliers []float64
}

// Subject returns the problem with further constraints. They may use parameters that the loss does not.
// The start need not meet them. A fit ends within 1e-8 of doing so, or else is [Stalled] and names the one it misses most.
func (p *Problem) Subject(to ...Constraint) *Problem {
	if len(to) == 0 {
		return p
	}
	constraints := make([]objective.Constraint, len(to))
	for i, c := range to {
		if constraints[i] = objective.Constraint(c); c.Name == "" && !c.Expr.IsZero() && c.Expr.Err() == nil {
			constraints[i].Name = ir.Ref(c.Expr).Node().String() + map[bool]string{true: " == 0", false: " >= 0"}[c.Equality]
		}
	}
	inner := p.inner.Constrain(constraints)
	laplace.Of(p.inner).Attach(inner)
	return &Problem{inner}
}

// descend runs one start to its end.
func descend(ctx context.Context, o *Objective) (*Result, error) {
	if len(o.inner.Problem.Constraints) == 0 {
		return descendWithinBounds(ctx, o)
	}
	if o.opts.Batch > 0 || o.opts.Holdout > 0 {
		return nil, errors.New("optim: Batch and Holdout do not go with constraints, which are met only by fits that run to a minimum")
	}
	l, err := constrained.New(o.inner)
	if err != nil {
		return nil, err
	}
	whole := &Result{Evaluations: o.inner.Evaluations}
	start := objective.Assign(o.inner.Params, slices.Clone(o.inner.ValuesAt(o.inner.StartingPoint().X)))
	for again := true; again; {
		before := l.Worst()
		stage, err := o.stage(ctx, l, start, whole)
		if err == nil {
			err = l.Measure(stage.X)
		}
		if err != nil {
			return nil, err
		}
		// The last stages gain too little for a method that judges by the loss alone.
		slight := stage.History[0].Loss-stage.Loss <= minimum.Flat*math.Abs(stage.Loss)
		if slight && whole.Status == Converged && stage.Status == Stalled && stage.Diverging == nil {
			stage.Status, stage.Reason = whole.Status, whole.Reason
		}
		whole = Chain(whole, stage)
		if stage.Status == Stalled && !(l.Worst() <= max(before, 1)) {
			again = l.Stiffen()
		} else {
			again, start = l.Update(), objective.Assign(stage.Params, stage.X)
		}
		if again && (stage.Status == Interrupted || stage.Status == Limit || whole.Iterations == o.opts.MaxIterations && whole.Iterations > 0) {
			whole.Status, whole.Reason = Limit, fmt.Sprintf("the limit of %d iterations was reached short of a constrained minimum", whole.Iterations)
			break
		}
	}
	return o.constrainedResult(ctx, l, whole)
}

// stage minimises the augmented Lagrangian, with what is left of the iterations after the work so far.
func (o *Objective) stage(ctx context.Context, l *constrained.Lagrangian, start []graph.Assignment, sofar *Result) (*Result, error) {
	opts := *o.opts
	if opts.MaxIterations > 0 {
		opts.MaxIterations -= sofar.Iterations
	}
	if callback := opts.Callback; callback != nil {
		opts.Callback = func(p Progress) {
			p.Iteration, p.Evaluations = p.Iteration+sofar.Iterations, p.Evaluations+sofar.Evaluations
			callback(p)
		}
	}
	stage, err := (&Problem{l.Problem}).bind(&opts, slices.Concat(o.inner.With, l.Assignments(), start))
	if err != nil {
		return nil, err
	}
	stage.restart = o.restart
	for i, e := range o.inner.Entries {
		if o.Lower[i] == o.Upper[i] {
			stage.inner.Pin(i)
		} else if !e.Param.Positive { // A start beside zero says nothing of the scale.
			stage.Scale[i] = max(stage.Scale[i], o.Scale[i])
		}
	}
	return descendWithinBounds(ctx, stage)
}

// constrainedResult restates the stages in terms of the loss itself.
func (o *Objective) constrainedResult(ctx context.Context, l *constrained.Lagrangian, stages *Result) (*Result, error) {
	at, constraints := &objective.Point{X: o.inner.CoordinatesOf(stages.X)}, o.inner.Problem.Constraints
	var err error
	if at.Loss, err = o.inner.Loss(at.X); err != nil {
		return nil, err
	}
	r := o.result(at, outcome{stages.Status, stages.Reason})
	r.Method, r.Iterations, r.Evaluations, r.History = stages.Method, stages.Iterations, stages.Evaluations, stages.History
	r.Diverging, r.score = stages.Diverging, r.Loss
	if met, entry := l.Met(); !met {
		missed := fmt.Sprintf("%s is missed by %.3g", constraints[l.Owner[entry]].Name, l.Violation(entry))
		if r.score, r.Diverging = math.Inf(1), nil; r.Status == Limit {
			r.Reason += "; " + missed
		} else {
			r.Status, r.Reason = Stalled, "the constraints cannot be met, at least near this start: at the closest point found, "+missed
		}
	}
	const lostInRounding = 1e12 // the growth at which the rounding of the penalties stops a descent
	start := o.inner.StartingPoint().X
	for i, x := range at.X {
		if r.Status.OK() && r.Loss < 0 && math.Abs(x) > lostInRounding*o.inner.Magnitude(start, i) {
			r.Status, r.Reason = Stalled, fmt.Sprintf("the loss is unbounded below: it is still falling at %s = %.3g", o.inner.EntryName(i), x)
		}
	}
	for k, c := range constraints {
		var elements, multipliers []float64
		first := slices.Index(l.Owner, k)
		for i, owner := range l.Owner {
			if owner == k && l.Active(i) {
				elements, multipliers = append(elements, float64(i-first)), append(multipliers, l.Multipliers[i])
			}
		}
		if c.Expr = c.Expr.Flatten().Gather(graph.Vector(elements)); elements != nil {
			r.Active = append(r.Active, ActiveConstraint{Constraint(c), multipliers})
		}
	}
	if ctx.Err() != nil {
		r.Status, r.Reason = interrupted.Status, interrupted.Reason
	}
	return r, nil
}
