package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph/internal/recurrence"
	"github.com/gradfit/gradfit/internal/ir"
)

// A LoopOption says more about a [Scan] or an [ODE].
type LoopOption func(*loopOptions)

type loopOptions struct{ series, from Expr }

// Series starts a loop afresh for each distinct number in labels, which has one for each row.
// The rows of a series need not be adjacent. Series run side by side, on all cores.
func Series(labels Expr) LoopOption { return func(o *loopOptions) { o.series = labels } }

// From gives the time at which an [ODE] has its initial values: one number, or one for each row,
// of which a series takes its first. The default is the least time of each series.
func From(time Expr) LoopOption { return func(o *loopOptions) { o.from = time } }

func gatherOptions(options []LoopOption) (o loopOptions) {
	for _, option := range options {
		if option != nil {
			option(&o)
		}
	}
	return o
}

// order sorts the rows by series, and then by time.
func (o loopOptions) order(time Expr) Expr {
	labels := zerosLike(time)
	if !o.series.IsZero() {
		labels = o.series.Flatten()
	}
	return Constant(applyOp(recurrence.Sort, nil, labels, time))
}

// Scan carries a state down the rows of the data, and returns its value on each row. Only the
// row count of rows is used.
//
// The state has a part for each initial value. A scalar gives a vector with a number for each row,
// and a matrix of one row gives a matrix. An initial value may also have a row for each row of the
// data, and each series then takes its first.
//
// Scan calls next once, with the whole columns of the state, and next returns the state on the
// following row. It may use any data and parameters, but must treat each row of the state on its own.
// Whatever does not depend on the state is computed outside the loop.
func Scan(rows Expr, initial []Expr, next func(state []Expr) []Expr, options ...LoopOption) []Expr {
	o := gatherOptions(options)
	state := placeholders(rows, initial)
	err := checkLoop(rows, initial, next != nil)
	if err == nil && !o.from.IsZero() {
		err = errors.New("only an ODE has a time to start from")
	}
	states := Invalid(err)
	if err == nil {
		states = scan(o.order(broadcastTo(Const(0), ir.All, rows.rows())), initial, state, next(slices.Clone(state)))
	}
	return split(inLoop("scan", states, append([]Expr{rows}, initial...)), state)
}

func placeholders(rows Expr, initial []Expr) []Expr {
	state := make([]Expr, len(initial))
	for i, part := range initial {
		sizes := []ir.Size{rows.rows(), {Plus: part.shape().Cols}}
		state[i] = placeholder(broadcastTo(Const(0), ir.All, sizes[:max(part.rank(), 1)]...))
	}
	return state
}

func checkLoop(rows Expr, initial []Expr, hasBody bool) error {
	if err := refuse(nil, append([]Expr{rows}, initial...)...).Err(); err != nil {
		return err
	}
	if rows.rank() == 0 || width(initial) == 0 || !hasBody {
		return errors.New("it needs a column of data, an initial value and a function")
	}
	for i, part := range initial {
		if count := part.shape().Rows; count != 1 && count != rows.shape().Rows {
			return fmt.Errorf("initial value %d has shape %v for %d rows; for a state of several numbers, use AsRow", i+1, part.shape(), rows.shape().Rows)
		}
	}
	return nil
}

// inLoop names the loop in an error that did not come with its arguments.
func inLoop(name string, states Expr, args []Expr) Expr {
	if states.Err() == nil {
		return states
	}
	return refuse(fmt.Errorf("graph: %s: %w", name, states.Err()), args...)
}

// broadcastEach gives what a loop's function returned the shapes of the state.
func broadcastEach(outputs, state []Expr) ([]Expr, error) {
	if len(outputs) != len(state) {
		return nil, fmt.Errorf("the function returns %d expressions for a state of %d", len(outputs), len(state))
	}
	outputs = slices.Clone(outputs)
	for i, output := range outputs {
		outputs[i] = Broadcast(output, state[i])
	}
	return outputs, refuse(nil, outputs...).Err()
}

// scan returns the parts of the state side by side.
func scan(order Expr, initial, state, next []Expr) Expr {
	next, err := broadcastEach(next, state)
	if err != nil {
		return Invalid(err)
	}
	b, hoisted, err := capture(state, next, nil)
	if err != nil {
		return Invalid(err)
	}
	compiled := b.compile()
	return applyOp(&ir.Op{
		Name:    "scan",
		Shape:   func(in []ir.Shape, _ []int) (ir.Shape, error) { return b.shape(in[0].Cols, in[1:]) },
		Kernel:  func([]ir.Shape, []int) ir.Kernel { return compiled.Scan() },
		RuleFor: func(active []int) ir.Rule { return rule(scanGradient{b, active}.gradient) },
	}, nil, slices.Concat([]Expr{order}, initial, hoisted)...)
}

// explicitJacobian is the most single numbers in a state whose adjoint is written with the body's Jacobian. That is
// computed for all rows at once and leaves a short linear recurrence, but grows with their square.
const explicitJacobian = 4

type scanGradient struct {
	*body
	active []int
}

// gradient is backpropagation through time. The adjoint is another scan, up the rows.
func (s scanGradient) gradient(in []Expr, out, g Expr) []Expr {
	order, initial, inputs := in[0], in[1:][:len(s.outputs)], aliases(in[1+len(s.outputs):])
	state := aliases(split(out, s.variables))
	next := s.on(state, inputs)

	// What later rows make of a row's next state is carried up, and gives the adjoint of its own.
	carried, zeros := make([]Expr, len(state)), make([]Expr, len(state))
	for i, part := range state {
		carried[i], zeros[i] = placeholder(part), broadcastTo(Const(0), ir.All, fixedSizes(s.variables[i].Shape())...)
	}
	adjoint := pullStateBack(next, state, carried)
	for i, direct := range split(g, state) {
		adjoint[i] = accumulate(direct, adjoint[i])
	}
	later := split(scan(applyOp(recurrence.Reverse, nil, order), zeros, carried, adjoint), state)

	wrt := slices.Clone(state)
	for _, i := range s.active {
		if i > len(initial) {
			wrt = append(wrt, inputs[i-1-len(initial)])
		}
	}
	terms, gradients := pullbacks(next, later, wrt), make([]Expr, len(in))
	byInput := terms[len(state):]
	for _, i := range s.active {
		if part := i - 1; part < len(initial) {
			gradients[i] = atFirstRows(order, accumulate(split(g, state)[part], terms[part]), initial[part])
		} else {
			gradients[i], byInput = byInput[0], byInput[1:]
		}
	}
	return gradients
}

// pullStateBack returns Jᵀ·seeds on each row, where J is the Jacobian of next in the state.
func pullStateBack(next, state, seeds []Expr) []Expr {
	if len(state) > explicitJacobian || width(state) > len(state) {
		return pullbacks(next, seeds, state)
	}
	sums := slices.Repeat([]Expr{Const(0)}, len(state))
	for i, part := range next {
		for j, slope := range Pullback(part, Const(1), state...) {
			sums[j] = accumulate(sums[j], chain(uniform(slope), seeds[i].shapedLike(slope)))
		}
	}
	return sums
}

// uniform returns x as a scalar if it is plainly the same on every row, as a linear recurrence's slope is.
func uniform(x Expr) Expr {
	scalars := map[*ir.Node]*ir.Node{}
	var scalar func(n *ir.Node) *ir.Node
	scalar = func(n *ir.Node) *ir.Node {
		switch {
		case n.Shape.Rank == 0:
			return n
		case n.Kind == ir.Broadcast && n.Axis == ir.All:
			return n.Args[0]
		case n.Kind == ir.Map && scalars[n] == nil:
			args := slices.Clone(n.Args)
			for i := range args {
				if args[i] = scalar(args[i]); args[i] == nil {
					return nil
				}
			}
			scalars[n] = n.With(args...)
		}
		return scalars[n]
	}
	return wrap(cmp.Or(scalar(x.node()), x.node()))
}

// acrossColumns repeats a vector across like's columns, if it is a matrix.
func acrossColumns(v, like Expr) Expr {
	if like.rank() < 2 {
		return v
	}
	return alongRows(v, like)
}

// atFirstRows is the gradient in an initial value, from the adjoint that it would have on each row.
func atFirstRows(order, adjoint, initial Expr) Expr {
	adjoint = chain(acrossColumns(order.At(recurrence.First), adjoint), adjoint)
	if initial.shape().Rows == adjoint.shape().Rows && initial.rank() > 0 {
		return adjoint
	}
	return ColSums(adjoint).resize(ir.SizesOf(initial.node())...)
}
