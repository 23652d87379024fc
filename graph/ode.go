package graph

import (
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph/internal/ode"
	"github.com/gradfit/gradfit/graph/internal/recurrence"
	"github.com/gradfit/gradfit/graph/internal/scalar"
	"github.com/gradfit/gradfit/internal/ir"
)

// ODE solves a system of ordinary differential equations, and returns each part of the state at each
// of the times. These need not be in order. The initial values and the state are as in [Scan].
//
// ODE calls rate once, for the derivative of the state in the time t. A column of data in a rate
// holds each row's value until the time of the next row of its series.
//
// The solver chooses its own steps, and turns implicit where the system is stiff. If the solution
// blows up, evaluating it is an error, and an optimiser refuses that step. Derivatives come from
// the variational equations, whose cost grows with the square of the number of states.
func ODE(time Expr, initial []Expr, rate func(t Expr, state []Expr) []Expr, options ...LoopOption) []Expr {
	o := gatherOptions(options)
	if time.rank() == 2 {
		time = time.Flatten()
	}
	states := Invalid(checkLoop(time, initial, rate != nil))
	if states.Err() == nil {
		states = o.solve(time, initial, rate)
	}
	return split(inLoop("ode", states, append([]Expr{time}, initial...)), placeholders(time, initial))
}

// solve gives each number of the state a part of its own.
func (o loopOptions) solve(time Expr, initial []Expr, rate func(Expr, []Expr) []Expr) Expr {
	from, starts := o.from, singleColumns(initial)
	if from.IsZero() {
		from = time
	}
	t, columns := placeholder(time), placeholders(time, starts)
	state, rest := make([]Expr, len(initial)), columns
	for i, part := range initial {
		if state[i] = rest[0]; part.rank() == 2 {
			state[i] = Columns(rest[:part.shape().Cols]...)
		}
		rest = rest[part.shape().Cols:]
	}
	rates, err := broadcastEach(rate(t, slices.Clone(state)), state)
	if err != nil {
		return Invalid(err)
	}
	variables, outputs := append(columns, t), singleColumns(rates)
	b, hoisted, err := capture(variables, outputs, nil)
	if kept := overlaps(hoisted); len(kept) > 0 && err == nil {
		b, hoisted, err = capture(variables, outputs, kept)
	}
	if err != nil {
		return Invalid(err)
	}
	s := &system{body: b, block: len(columns)}
	entries := make([]Expr, 0, s.block*s.block)
	for _, row := range s.partials() {
		entries = append(entries, row[:s.block]...)
	}
	if err := refuse(nil, entries...).Err(); err != nil {
		return Invalid(err)
	}
	s.jacobian = b.program(entries)
	return s.compiled().apply(o.order(time), time, Broadcast(from, time), starts, hoisted)
}

func singleColumns(parts []Expr) (columns []Expr) {
	for _, part := range parts {
		if part.rank() < 2 {
			columns = append(columns, part)
			continue
		}
		for c := range part.shape().Cols {
			columns = append(columns, part.Col(c))
		}
	}
	return columns
}

// system is differential equations whose states are single numbers.
type system struct {
	*body
	jacobian *scalar.Program // of the user's system, whose states come first
	block    int             // how many those are
	apart    bool            // each row is a series of its own
	base     *system         // the one whose variational equations these are, if any
	op       *ir.Op

	derived       sync.Mutex // guards what follows, which derivatives fill in when they first need it
	knownPartials [][]Expr
	extensions    map[string]*system
}

// stepFunctions lists the comparisons, floors and their kin in some expressions.
func stepFunctions(of []Expr) (steps []Expr) {
	arithmetic := []*ir.Function{ir.Add, ir.Sub, ir.Mul, ir.Div, ir.Neg, ir.Square, ir.Chain, ir.Accumulate}
	for _, n := range ir.Sorted(nodes(of)...) {
		if n.Kind == ir.Map && n.Fn.Rule == nil && !slices.Contains(arithmetic, n.Fn) {
			steps = append(steps, wrap(n))
		}
	}
	return steps
}

// kinks lists step functions that change wherever the slopes of some expressions jump.
func kinks(of []Expr) (steps []Expr) {
	for _, n := range ir.Sorted(nodes(of)...) {
		switch in := exprs(n.Args); {
		case n.Op == interpolate:
			steps = append(steps, applyOp(segmentOf, nil, in[0], in[1]))
		case n.Kind != ir.Map:
		case n.Fn.Name == "abs":
			steps = append(steps, Sign(in[0]))
		case n.Fn.Name == "min" || n.Fn.Name == "max":
			steps = append(steps, in[0].Less(in[1]))
		}
	}
	return steps
}

// The arguments of a system's op. The initial values and then the inputs follow.
const (
	orderArg = iota
	timeArg
	fromArg
	initialArgs
)

func (s *system) rates(args []*ir.Node, state *ir.Node) (time *ir.Node, initial, rates []*ir.Node) {
	var swaps []Assignment
	for _, variable := range s.variables[:s.block] {
		swaps = append(swaps, variable.To(wrap(state)))
	}
	swaps = append(swaps, s.variables[s.block].To(wrap(args[timeArg])))
	for i, input := range s.inputs {
		swaps = append(swaps, input.To(wrap(args[initialArgs+s.block+i])))
	}
	for _, output := range s.outputs {
		rates = append(rates, Substitute(output, swaps...).node())
	}
	return args[timeArg], args[initialArgs:][:s.block], rates
}

// compiled gives the system its op.
func (s *system) compiled() *system {
	if refuse(nil, s.outputs...).Err() != nil {
		return s
	}
	jumps := stepFunctions(s.outputs)
	compiled := &recurrence.ODE{Body: s.compile(append(jumps, kinks(s.outputs)...)...), Jacobian: s.jacobian, Block: s.block, Apart: s.apart}
	for _, step := range jumps {
		compiled.Jumps += step.shape().Size()
	}
	s.op = &ir.Op{
		Name:     "ode",
		Accuracy: ode.Tolerance,
		Rates:    s.rates,
		Shape:    func(in []ir.Shape, _ []int) (ir.Shape, error) { return s.shape(in[orderArg].Cols, in[initialArgs:]) },
		Kernel:   func([]ir.Shape, []int) ir.Kernel { return compiled.Kernel() },
		RuleFor:  s.gradientIn,
	}
	if s.base != nil && !s.apart {
		s.op.Repeats = s.repeats
	}
	return s
}

func (s *system) apply(order, time, from Expr, initial, inputs []Expr) Expr {
	if err := refuse(nil, s.outputs...).Err(); err != nil {
		return Invalid(err)
	}
	return applyOp(s.op, nil, slices.Concat([]Expr{order, time, from}, initial, inputs)...)
}
