package graph

import (
	"slices"

	"github.com/gradfit/gradfit/graph/internal/recurrence"
	"github.com/gradfit/gradfit/internal/ir"
)

// odeGradient differentiates a solution as multiple shooting does. The variational equations
// are solved on each interval between rows apart, and a scan chains their Jacobians up the rows.
type odeGradient struct {
	*system
	active []int
}

// intervals holds, for each row, the initial value problem that ends at its time.
type intervals struct {
	order, time, from Expr
	args              []Expr // the initial values, then the inputs
	seeds             []Expr // for each state, where its derivative in its own initial value starts
}

// A direction is one number among an interval's args.
type direction struct{ arg, element int }

func (s odeGradient) gradient(in []Expr, out, g Expr) []Expr {
	count, order := len(s.outputs), in[orderArg]
	state, adjoint := singleColumns([]Expr{out}), singleColumns([]Expr{g})
	each := s.intervals(in, state)
	directions := s.directions()
	slopes := s.slopes(each, directions)
	if !s.apart {
		adjoint = chainIntervals(order, slopes[:count], adjoint)
	}

	terms := make([][]Expr, len(each.args))
	for d, along := range directions {
		terms[along.arg] = append(terms[along.arg], inner(slopes[d], adjoint))
	}
	gradients := make([]Expr, len(in))
	for _, i := range s.active {
		switch arg := i - initialArgs; {
		case arg < 0:
		case arg < count:
			gradients[i] = atFirstRows(order, terms[arg][0], in[i])
		case s.perRow[arg-count]:
			gradients[i] = Scatter(Columns(terms[arg]...), order.At(recurrence.Previous), in[i])
		default:
			gradients[i] = ColSums(Columns(terms[arg]...)).resize(ir.SizesOf(in[i].node())...)
		}
	}
	if s.active[0] < initialArgs {
		// A later end adds the rates there. A later start takes away those at the start.
		inputs, first := each.args[count:], order.At(recurrence.First)
		byStart := inner(s.on(append(each.args[:count:count], each.from), inputs), slices.Concat(terms[:count]...)).Neg()
		byEnd := inner(s.on(append(state, each.time), inputs), adjoint)
		gradients[fromArg] = chain(first, byStart)
		gradients[timeArg] = accumulate(byEnd, Scatter(chain(Const(1).Sub(first), byStart), order.At(recurrence.Previous), byEnd))
	}
	return gradients
}

func inner(a, b []Expr) Expr {
	sum := Const(0)
	for i := range a {
		sum = accumulate(sum, chain(a[i], b[i]))
	}
	return sum
}

func (s odeGradient) intervals(in, state []Expr) intervals {
	each := intervals{in[orderArg], in[timeArg], in[fromArg], slices.Clone(in[initialArgs:]), slices.Repeat([]Expr{Const(1)}, len(state))}
	if s.apart {
		return each
	}
	first, previous := each.order.At(recurrence.First), each.order.At(recurrence.Previous)
	carried := []Expr{placeholder(each.from)}
	start := scan(each.order, []Expr{each.from}, carried, carried).Flatten() // of each row's series
	each.order, each.from = applyOp(recurrence.Apart, nil, each.order), Where(first, each.from, each.time.Gather(previous))
	for i, arg := range each.args {
		if i < len(state) {
			each.args[i] = Where(first, arg, state[i].Gather(previous))
			if s.active[0] >= initialArgs && !slices.Contains(s.active, initialArgs+i) {
				each.seeds[i] = Constant(each.from.Greater(start)) // it is not wanted at the start, where a rate such as √y may have no slope
			}
		} else if s.perRow[i-len(state)] {
			each.args[i] = arg.Gather(previous)
		}
	}
	return each
}

// directions lists the numbers in which the intervals' solutions are to be differentiated.
func (s odeGradient) directions() (list []direction) {
	for arg, leaf := range s.leaves() {
		chained := arg < len(s.outputs) && (!s.apart || s.active[0] < initialArgs)
		if chained || slices.Contains(s.active, initialArgs+arg) {
			for element := range leaf.shape().Size() {
				list = append(list, direction{arg, element})
			}
		}
	}
	return list
}

// leaves are what stands for an interval's args in the rates.
func (s *system) leaves() []Expr { return slices.Concat(s.variables[:len(s.outputs)], s.inputs) }

// slopes gives the derivative of each state at the end of each interval, for each direction.
func (s *system) slopes(each intervals, directions []direction) [][]Expr {
	count, leaves, jumps := len(s.outputs), s.leaves(), s.jumps()
	partials := make([][]Expr, count)
	for i, rate := range s.outputs {
		partials[i] = Pullback(rate, Const(1), leaves...)
	}
	variational := &system{jacobian: s.jacobian, block: s.block, apart: true, body: &body{
		variables: slices.Clone(leaves[:count]), inputs: s.inputs, perRow: s.perRow, outputs: slices.Clone(s.outputs),
	}}
	initial, slopes := slices.Clone(each.args[:count]), make([][]Expr, len(directions))
	for d, along := range directions {
		if jumps[along.arg] {
			slopes[d] = s.difference(each, along)
			continue
		}
		tangent := make([]Expr, count)
		for i := range tangent {
			tangent[i] = blank(ir.ShapeOf(1))
		}
		for i, row := range partials {
			rate, start := inner(row[:count], tangent), Const(0)
			if along.arg >= count {
				rate = accumulate(rate, row[along.arg].Flatten().At(along.element))
			} else if along.arg == i {
				start = each.seeds[i]
			}
			variational.outputs, initial = append(variational.outputs, rate), append(initial, start)
		}
		variational.variables = append(variational.variables, tangent...)
	}
	variational.variables = append(variational.variables, s.variables[count])
	solved := split(variational.apply(each.order, each.time, each.from, initial, each.args[count:]), variational.outputs)[count:]
	for d := range slopes {
		if slopes[d] == nil {
			slopes[d], solved = solved[:count], solved[count:]
		}
	}
	return slopes
}

// jumps reports, for each leaf, whether it can move a time at which the rates jump, as a lag or a threshold does.
// The variational equations are blind to that.
func (s *system) jumps() []bool {
	leaves, time := s.leaves(), s.variables[len(s.outputs)]
	jumps := make([]bool, len(leaves))
	for _, step := range stepFunctions(s.outputs) {
		if slices.ContainsFunc(leaves[:len(s.outputs)], step.DependsOn) {
			return slices.Repeat([]bool{true}, len(leaves))
		}
		for i, leaf := range leaves {
			jumps[i] = jumps[i] || step.DependsOn(time) && step.DependsOn(leaf)
		}
	}
	return jumps
}

// differenceStep is relative. It balances the truncation error of a second difference against the solver's noise.
const differenceStep = 1e-4

// difference is a central difference of the intervals' solutions.
func (s *system) difference(each intervals, along direction) []Expr {
	x, leaf := each.args[along.arg], s.leaves()[along.arg]
	unit := make([]float64, leaf.shape().Size())
	unit[along.element] = 1
	mask, size := Array{leaf.Shape(), unit}.Expr(), Abs(x)
	if leaf.shape().Size() == 1 {
		mask = Const(1)
	}
	// One step serves all the rows, so that a value that passes through zero still has a scale.
	size = Largest(size.Mul(mask))
	step := Constant(Where(size, size, Const(1)).Times(differenceStep))
	separate, count := *s, len(s.outputs)
	separate.apart = true
	moved := func(by Expr) Expr {
		args := slices.Clone(each.args)
		args[along.arg] = x.Add(mask.Mul(by))
		return separate.apply(each.order, each.time, each.from, args[:count], args[count:])
	}
	return split(moved(step).Sub(moved(step.Neg())).Div(step.Times(2)), s.outputs)
}

// chainIntervals adds to each row's adjoint what later rows make of its state. The j-th of
// transition is the derivative of a row's state in the j-th number of the previous row's.
func chainIntervals(order Expr, transition [][]Expr, adjoint []Expr) []Expr {
	carried, next := make([]Expr, len(adjoint)), make([]Expr, len(adjoint))
	for j := range carried {
		carried[j] = placeholder(adjoint[j])
	}
	for j, slopes := range transition {
		next[j] = accumulate(inner(slopes, adjoint), inner(slopes, carried))
	}
	zeros := slices.Repeat([]Expr{Const(0)}, len(adjoint))
	totals := split(scan(applyOp(recurrence.Reverse, nil, order), zeros, carried, next), carried)
	for j := range totals {
		totals[j] = accumulate(adjoint[j], totals[j])
	}
	return totals
}
