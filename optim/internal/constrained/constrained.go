// Package constrained is the augmented Lagrangian method of Hestenes and Powell (1969), with
// Rockafellar's (1973) form for inequalities. Each stage is a fit with bounds alone, so any method
// can run it, and a sum of squares stays one.
package constrained

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/curvature"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// firstWeight makes a violation of a constraint's own size cost this many times what the loss can gain over such a move.
	firstWeight = 100
	// A constraint's weight grows by growth after a stage that leaves more than wantedFall of its violation.
	growth, wantedFall = 10, 0.03
	// tolerance is the violation that counts as none: in a constraint's own units, or as a share of its size if that is below 1.
	// The stages aim for a share of that, and allow for the rounding of large terms.
	tolerance, aim, rounding = 1e-8, 0.01, 2e-15
	// A stage is stagnant if it leaves this share of the violation. After mostStagnant the weights have grown past the digits of the loss.
	stagnantShare, mostStagnant = 0.9, 14
)

// A Lagrangian is the multipliers and weights of one fit, with an entry for each element of each constraint.
type Lagrangian struct {
	Problem     *objective.Problem // To be fitted with Assignments.
	Multipliers []float64          // The gradient of the loss is the sum of these times the gradients of the constraints.
	Values      []float64          // At the point last measured.
	Owner       []int              // The constraint that each entry belongs to.

	o        *objective.Objective
	inputs   *form
	values   *graph.Binding
	equality []float64 // 1 or 0
	weights  []float64
	sizes    []float64 // how much each changes as the parameters move by their magnitudes
	terms    []float64 // the same, as they move by their present values: the size of what is rounded
	last     []float64 // the violations after the stage before
	stagnant int
}

// form is the augmented loss, with its inputs.
type form struct {
	problem                 *objective.Problem
	weight, shift, equality graph.Expr
}

func augment(p *objective.Problem) (*form, error) {
	all := graph.Concat(p.ConstraintValues()...)
	input := func() graph.Expr { return graph.Vector(make([]float64, all.Shape().Size())) }
	f := &form{weight: input(), shift: input(), equality: input()}
	shifted := all.Sub(f.shift)
	// The square of this has a continuous gradient, so the comparison is hidden from the search for kinks.
	excess := shifted.Mul(graph.Constant(graph.Max(f.equality, shifted.Less(graph.Const(0)))))
	f.problem = p.Derive(p.Loss.Add(graph.Sum(f.weight.Mul(graph.Square(excess))).Times(0.5)))
	f.problem.Constraints, f.problem.Hinged = nil, true
	return f, f.problem.Err
}

// New begins at o's start.
func New(o *objective.Objective) (_ *Lagrangian, err error) {
	p := o.Problem
	l := &Lagrangian{o: o}
	if l.inputs, err = objective.Cached(p, "augmented", func() (*form, error) { return augment(p) }); err != nil {
		return nil, err
	}
	if l.values, err = o.BindProgram("constraints", p.ConstraintValues); err != nil {
		return nil, err
	}
	at := o.StartingPoint()
	if err := l.Measure(o.ValuesAt(at.X)); err != nil {
		return nil, err
	}
	for k, c := range p.Constraints {
		for _, value := range l.values.Output(k).Data {
			if !vec.Finite(value) {
				return nil, fmt.Errorf("optim: the constraint %s is %w", c.Name, objective.ErrUndefined)
			}
			l.Owner, l.equality = append(l.Owner, k), append(l.equality, map[bool]float64{true: 1}[c.Equality])
		}
	}
	n := len(l.Values)
	l.Problem, l.Multipliers, l.weights = l.inputs.problem, make([]float64, n), make([]float64, n)
	return l, l.chooseWeights(at)
}

// chooseWeights scales each constraint by its gradient, so that its units do not matter.
func (l *Lagrangian) chooseWeights(at *objective.Point) error {
	o, level := l.o, 0.0
	if o.Differentiable() {
		if err := o.Evaluate(at); err != nil {
			return err
		}
		if !at.Defined() {
			return o.Explain(at)
		}
		if _, err := curvature.MeasureScales(o, at); err != nil {
			return err
		}
		direction := minimum.RandomVector(len(at.X)) // The start may be the minimum without constraints, where there is no slope.
		for i := range direction {
			direction[i] *= o.Magnitude(at.X, i) / math.Sqrt(float64(len(at.X)))
		}
		b, err := curvature.Along(o, at, direction)
		if err != nil {
			return err
		}
		level = cmp.Or(max(o.Steepness(at), math.Abs(b.Curvature)), math.Abs(at.Loss))
	}
	l.last = slices.Repeat([]float64{math.Inf(1)}, len(l.Values))
	var err error
	if l.sizes, err = l.changes(o.ValuesAt(at.X), func(i int) float64 { return o.Magnitude(at.X, i) * o.Stretch(i) }); err != nil {
		return err
	}
	for i := range l.sizes {
		l.sizes[i] = cmp.Or(l.sizes[i], math.Abs(l.Values[i]), 1)
		l.weights[i] = firstWeight * cmp.Or(level, 1) / l.sizes[i] / l.sizes[i]
	}
	return nil
}

// changes estimates how much each entry changes as the parameters move by their magnitudes from the point last measured.
func (l *Lagrangian) changes(values []float64, magnitude func(i int) float64) ([]float64, error) {
	const probes, step = 4, 0.01 // A few random directions give the length of a gradient to a factor of two.
	random, moved, changes := rand.New(rand.NewPCG(0, 0)), make([]float64, len(values)), make([]float64, len(l.Values))
	for range probes {
		for i, e := range l.o.Entries {
			moved[i] = objective.Clamp(values[i]+step*random.NormFloat64()*magnitude(i), e.Param.Lower, e.Param.Upper)
		}
		there, err := l.evaluate(moved)
		if err != nil {
			return nil, err
		}
		for i, value := range there {
			if change := math.Abs(value-l.Values[i]) / step; vec.Finite(change) {
				changes[i] = max(changes[i], change)
			}
		}
	}
	return changes, nil
}

func (l *Lagrangian) evaluate(values []float64) (all []float64, err error) {
	err = l.values.Run(values)
	for k := range l.o.Problem.Constraints {
		all = append(all, l.values.Output(k).Data...)
	}
	return all, err
}

// Measure sets l.Values at these values of the parameters.
func (l *Lagrangian) Measure(values []float64) (err error) {
	if l.Values, err = l.evaluate(values); err == nil {
		l.terms, err = l.changes(values, func(i int) float64 { return math.Abs(values[i]) })
	}
	return err
}

// allowed is the violation of entry i that is this share of the tolerance, or is rounding.
func (l *Lagrangian) allowed(i int, share float64) float64 {
	return share * max(tolerance*min(max(l.sizes[i], l.terms[i]), 1), rounding*l.terms[i])
}

// Met reports whether all the constraints are, and if not, which entry is furthest from it.
func (l *Lagrangian) Met() (met bool, entry int) {
	worst := 1.0
	for i := range l.Values {
		if times := l.Violation(i) / l.allowed(i, 1); !(times <= worst) {
			worst, entry = times, i
		}
	}
	return worst == 1, entry
}

// Assignments gives the next stage its multipliers and weights.
func (l *Lagrangian) Assignments() []graph.Assignment {
	shifts := floats.DivTo(make([]float64, len(l.weights)), l.Multipliers, l.weights)
	f := l.inputs
	return []graph.Assignment{f.weight.To(graph.Vector(slices.Clone(l.weights))), f.shift.To(graph.Vector(shifts)), f.equality.To(graph.Vector(l.equality))}
}

// Violation is how far entry i is from being met, in its own units.
func (l *Lagrangian) Violation(i int) float64 {
	if l.equality[i] == 1 {
		return math.Abs(l.Values[i])
	}
	return max(-l.Values[i], 0)
}

// Worst is the largest violation, as a share of its constraint's size.
func (l *Lagrangian) Worst() (share float64) {
	for i, size := range l.sizes {
		share = max(share, l.Violation(i)/size)
	}
	return share
}

// Active reports whether entry i holds the fit.
func (l *Lagrangian) Active(i int) bool {
	return l.equality[i] == 1 || l.Multipliers[i] > 0 && l.Values[i] <= l.allowed(i, 1)
}

// Stiffen raises all weights, after a stage in which the loss fell faster than the penalties rose. It reports false once that is no use.
func (l *Lagrangian) Stiffen() bool {
	floats.Scale(growth*growth, l.weights)
	l.stagnant += 2
	return l.stagnant < mostStagnant
}

// Update takes in the point last measured, at which a stage ended. It reports whether another stage is needed.
func (l *Lagrangian) Update() (again bool) {
	worst, worstBefore, onTarget, tolerable := 0.0, 0.0, true, true
	for i, value := range l.Values {
		multiplier := l.Multipliers[i] - l.weights[i]*value
		if l.equality[i] == 0 {
			multiplier = max(multiplier, 0)
		}
		// The change in the multiplier also counts an inequality that is slack but still pushes.
		violation := math.Abs(multiplier-l.Multipliers[i]) / l.weights[i]
		if violation > l.allowed(i, aim) {
			if onTarget = false; violation > wantedFall*l.last[i] {
				l.weights[i] *= growth
			}
		}
		tolerable = tolerable && violation <= l.allowed(i, 1)
		worst, worstBefore = max(worst, violation/l.sizes[i]), max(worstBefore, l.last[i]/l.sizes[i])
		l.Multipliers[i], l.last[i] = multiplier, violation
	}
	if worst <= stagnantShare*worstBefore {
		return !onTarget
	}
	l.stagnant++
	return !tolerable && l.stagnant < mostStagnant
}
