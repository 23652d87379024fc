package graph

import (
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph/internal/recurrence"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/vec"
)

// odeGradient differentiates a solution by its variational equations. These run along each series, unless
// something that changes from row to row is fitted. Then, as in multiple shooting, they are solved
// on each interval between rows apart, and a scan chains their Jacobians up the rows.
type odeGradient struct {
	*system
	active  []int
	jumps   []bool
	chained bool
}

func (s *system) gradientIn(active []int) ir.Rule {
	jumps := s.jumps()
	changes := func(i int) bool {
		arg, count := i-initialArgs, len(s.outputs)
		return arg < 0 || jumps[arg] || arg >= count && s.perRow[arg-count]
	}
	return rule(odeGradient{s, active, jumps, !s.apart && slices.ContainsFunc(active, changes)}.gradient)
}

// intervals holds the initial value problems. If they are chained, each row has the one that ends at its time.
type intervals struct {
	order, time, from Expr
	args              []Expr // the initial values, then the inputs
	seeds             []Expr // for each state, where its derivative in its own initial value starts
}

// A direction is one number among an interval's args.
type direction struct{ arg, element int }

func (s odeGradient) gradient(in []Expr, out, adjoint Expr) []Expr {
	count, order := len(s.outputs), in[orderArg]
	each, directions := s.intervals(in, out), s.directions()
	slopes := s.slopes(each, directions)
	if s.chained {
		adjoint = chainIntervals(order, slopes[:count], adjoint)
	}

	// The gradient in a direction is the sum of a matrix of products. Each row's is kept apart where the arg has rows.
	products, byRow := make([]Expr, len(each.args)), make([][]Expr, len(each.args))
	for d, along := range directions {
		products[along.arg] = chain(slopes[d], adjoint)
		byRow[along.arg] = append(byRow[along.arg], RowSums(products[along.arg]))
	}
	gradients := make([]Expr, len(in))
	for _, i := range s.active {
		switch arg := i - initialArgs; {
		case arg < 0:
		case arg < count && s.chained:
			gradients[i] = atFirstRows(order, byRow[arg][0], in[i])
		case in[i].rank() == 0:
			gradients[i] = Sum(products[arg])
		case arg < count && in[i].shape().Rows == order.shape().Cols:
			gradients[i] = Scatter(byRow[arg][0], order.At(recurrence.Head), in[i])
		case arg >= count && s.perRow[arg-count]:
			gradients[i] = Scatter(Columns(byRow[arg]...), order.At(recurrence.Previous), in[i])
		default:
			gradients[i] = ColSums(Columns(byRow[arg]...)).resize(ir.SizesOf(in[i].node())...)
		}
	}
	if s.active[0] < initialArgs {
		// A later end adds the rates there. A later start takes away those at the start.
		inputs, first := each.args[count:], order.At(recurrence.First)
		byStart := inner(s.on(append(each.args[:count:count], each.from), inputs), slices.Concat(byRow[:count]...)).Neg()
		byEnd := inner(s.on(append(singleColumns([]Expr{out}), each.time), inputs), singleColumns([]Expr{adjoint}))
		gradients[fromArg] = chain(first, byStart)
		gradients[timeArg] = accumulate(byEnd, Scatter(chain(Const(1).Sub(first), byStart), order.At(recurrence.Previous), byEnd))
	}
	return gradients
}

func inner(a, b []Expr) Expr {
	sum := chain(a[0], b[0])
	for i := 1; i < len(a); i++ {
		sum = accumulate(sum, chain(a[i], b[i]))
	}
	return sum
}

func (s odeGradient) intervals(in []Expr, out Expr) intervals {
	count := len(s.outputs)
	each := intervals{in[orderArg], in[timeArg], in[fromArg], slices.Clone(in[initialArgs:]), slices.Repeat([]Expr{Const(1)}, count)}
	if !s.chained {
		return each
	}
	first, previous := each.order.At(recurrence.First), each.order.At(recurrence.Previous)
	start := each.from.Gather(each.order.At(recurrence.Head))
	each.order, each.from = applyOp(recurrence.Apart, nil, each.order), Where(first, each.from, each.time.Gather(previous))
	for i, arg := range each.args {
		if i < count {
			each.args[i] = Where(first, arg, out.Col(i).Gather(previous))
			if s.active[0] >= initialArgs && !slices.Contains(s.active, initialArgs+i) {
				each.seeds[i] = Constant(each.from.Greater(start)) // it is not wanted at the start, where a rate such as √y may have no slope
			}
		} else if s.perRow[i-count] {
			each.args[i] = arg.Gather(previous)
		}
	}
	return each
}

// directions lists the numbers in which the intervals' solutions are to be differentiated.
func (s odeGradient) directions() (list []direction) {
	for arg, leaf := range s.leaves() {
		carried := arg < len(s.outputs) && (s.chained || s.active[0] < initialArgs)
		if carried || slices.Contains(s.active, initialArgs+arg) {
			for element := range leaf.shape().Size() {
				list = append(list, direction{arg, element})
			}
		}
	}
	return list
}

// leaves are what stands for an interval's args in the rates.
func (s *system) leaves() []Expr { return slices.Concat(s.variables[:len(s.outputs)], s.inputs) }

// slopes gives the derivative of the states at the end of each interval, for each direction.
func (s odeGradient) slopes(each intervals, directions []direction) []Expr {
	count := len(s.outputs)
	smooth := slices.DeleteFunc(slices.Clone(directions), func(along direction) bool { return s.jumps[along.arg] })
	initial := slices.Clone(each.args[:count])
	for _, along := range smooth {
		starts := slices.Repeat([]Expr{Const(0)}, count)
		if along.arg < count {
			starts[along.arg] = each.seeds[along.arg]
		}
		initial = append(initial, starts...)
	}
	solved := s.extended(smooth, s.apart || s.chained).apply(each.order, each.time, each.from, initial, each.args[count:])
	slopes, columns := make([]Expr, len(directions)), vec.Sequence(len(initial))[count:]
	for d, along := range directions {
		if s.jumps[along.arg] {
			slopes[d] = s.difference(each, along)
		} else {
			slopes[d], columns = solved.SelectCols(columns[:count]...), columns[count:]
		}
	}
	return slopes
}

// partials gives the derivative of each rate in each leaf.
func (s *system) partials() [][]Expr {
	if s.knownPartials == nil {
		for _, rate := range s.outputs {
			s.knownPartials = append(s.knownPartials, Pullback(rate, Const(1), s.leaves()...))
		}
	}
	return s.knownPartials
}

// extended is the system with its variational equations in some directions. All derivatives share
// it, so that it is compiled once, and solved once in a program.
func (s *system) extended(directions []direction, apart bool) *system {
	s.derived.Lock()
	defer s.derived.Unlock()
	key := fmt.Sprint(directions, apart)
	if known, ok := s.extensions[key]; ok {
		return known
	}
	count := len(s.outputs)
	b := &body{variables: slices.Clone(s.variables[:count]), inputs: s.inputs, perRow: s.perRow, outputs: slices.Clone(s.outputs)}
	for _, along := range directions {
		tangent := make([]Expr, count)
		for i := range tangent {
			tangent[i] = blank(ir.ShapeOf(1))
		}
		for _, row := range s.partials() {
			rate := Const(0)
			if along.arg >= count {
				rate = row[along.arg].Flatten().At(along.element)
			}
			b.outputs = append(b.outputs, accumulate(rate, inner(row[:count], tangent)))
		}
		b.variables = append(b.variables, tangent...)
	}
	if b.variables = append(b.variables, s.variables[count]); s.extensions == nil {
		s.extensions = map[string]*system{}
	}
	s.extensions[key] = (&system{body: b, jacobian: s.jacobian, block: s.block, apart: apart, base: s}).compiled()
	return s.extensions[key]
}

// repeats implements [ir.Op.Repeats]: variational equations are solved together with their system.
func (s *system) repeats(n, other *ir.Node) *ir.Node {
	count := len(s.base.outputs)
	if other.Op != s.base.op || !slices.Equal(other.Args, slices.Concat(n.Args[:initialArgs+count], n.Args[initialArgs+len(s.outputs):])) {
		return nil
	}
	return wrap(n).SelectCols(vec.Sequence(count)...).node()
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
func (s *system) difference(each intervals, along direction) Expr {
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
	separate, count := s.extended(nil, true), len(s.outputs)
	moved := func(by Expr) Expr {
		args := slices.Clone(each.args)
		args[along.arg] = x.Add(mask.Mul(by))
		return separate.apply(each.order, each.time, each.from, args[:count], args[count:])
	}
	return moved(step).Sub(moved(step.Neg())).Div(step.Times(2))
}

// chainIntervals adds to each row's adjoint what later rows make of its state. The j-th of
// transition is the derivative of a row's state in the j-th number of the previous row's.
func chainIntervals(order Expr, transition []Expr, direct Expr) Expr {
	adjoint := singleColumns([]Expr{direct})
	carried, next := make([]Expr, len(adjoint)), make([]Expr, len(adjoint))
	for j := range carried {
		carried[j] = placeholder(adjoint[j])
	}
	for j, slopes := range transition {
		next[j] = accumulate(RowSums(chain(slopes, direct)), inner(singleColumns([]Expr{slopes}), carried))
	}
	zeros := slices.Repeat([]Expr{Const(0)}, len(adjoint))
	return accumulate(direct, scan(applyOp(recurrence.Reverse, nil, order), zeros, carried, next))
}

// overlaps finds the arithmetic by which several inputs of a system come from one quantity, as k and -k do. Each input
// has variational equations of its own. Those of k and -k each break a balance of mass, and can be huge where their sum is not.
func overlaps(inputs []Expr) map[*ir.Node]bool {
	isArithmetic := func(n *ir.Node) bool {
		return n.Kind == ir.Map && slices.Contains([]*ir.Function{ir.Neg, ir.Add, ir.Sub, ir.Mul, ir.Div}, n.Fn)
	}
	users := map[*ir.Node]int{}
	for _, input := range inputs {
		for _, n := range ir.Sorted(input.node()) {
			users[n]++
		}
	}
	found := map[*ir.Node]bool{}
	for _, n := range ir.Sorted(nodes(inputs)...) {
		if isArithmetic(n) && slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return found[arg] || users[arg] > users[n] && arg.Kind != ir.Const }) {
			found[n] = true
		}
	}
	return found
}
