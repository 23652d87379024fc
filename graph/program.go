package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gradfit/gradfit/graph/internal/exec"
	"github.com/gradfit/gradfit/graph/internal/simplify"
	"github.com/gradfit/gradfit/internal/ir"
)

// Assignment gives an input or a parameter another value. Of two for the same one, the later holds.
type Assignment struct{ Target, Value Expr }

// To assigns value to the input or parameter e.
func (e Expr) To(value Expr) Assignment { return Assignment{e, value} }

// Substitute returns e with each target replaced by its value, which may be any expression.
func Substitute(e Expr, assignments ...Assignment) Expr {
	replacements := map[*ir.Node]*ir.Node{}
	for _, a := range assignments {
		replacements[a.Target.node()] = a.Value.node()
	}
	return wrap(replacer(replacements)(e.node()))
}

func replacer(replacements map[*ir.Node]*ir.Node) func(*ir.Node) *ir.Node {
	return ir.Rewriter(func(old, rebuilt *ir.Node) *ir.Node {
		if replacement, ok := replacements[old]; ok {
			return replacement
		}
		return rebuilt
	})
}

// Eval computes e once. The result is the caller's own.
func Eval(e Expr, with ...Assignment) (Array, error) {
	switch n := e.node(); {
	case n.Kind == ir.Const:
		return Array{Shape{}, []float64{n.Value}}, nil
	case n.Kind == ir.Leaf && len(with) == 0:
		return Array{e.Shape(), slices.Clone(n.Source.Data)}, nil
	}
	values, err := EvalAll([]Expr{e}, with...)
	if err != nil {
		return Array{}, err
	}
	return values[0], nil
}

// EvalAll computes several expressions once, sharing what they have in common.
func EvalAll(outputs []Expr, with ...Assignment) ([]Array, error) {
	program, err := Compile(nil, outputs...)
	if err != nil {
		return nil, err
	}
	binding, err := program.Bind(with...)
	if err != nil {
		return nil, err
	}
	if err := binding.Run(nil); err != nil {
		return nil, err
	}
	values := binding.outputs()
	for i := range values {
		if binding.plan.Shares(i) {
			values[i].Data = slices.Clone(values[i].Data)
		}
	}
	return values, nil
}

// data is e's value for reading only: an input or a parameter gives its own memory.
func (e Expr) data() ([]float64, error) {
	if n := e.node(); n.Kind == ir.Leaf {
		return n.Source.Data, nil
	}
	value, err := Eval(e)
	return value.Data, err
}

// Program is a compiled set of expressions. It is safe to share between goroutines.
type Program struct {
	variables, outputs []Expr
	simplified         []*ir.Node
}

// Compile prepares the outputs to be run many times. The variables are the parameters or inputs
// that change from run to run; what depends on none of them is computed once for each binding.
func Compile(variables []Expr, outputs ...Expr) (*Program, error) {
	if err := refuse(nil, slices.Concat(outputs, variables)...).Err(); err != nil {
		return nil, err
	}
	seen := map[Expr]bool{}
	for i, variable := range variables {
		if variable.node().Kind != ir.Leaf || seen[variable] {
			return nil, fmt.Errorf("graph: variable %d must be a parameter or an input, listed once", i+1)
		}
		seen[variable] = true
	}
	return &Program{slices.Clone(variables), slices.Clone(outputs), simplify.All(nodes(outputs), columns)}, nil
}

// Binding is a program with its data and its buffers. It serves one goroutine at a time.
type Binding struct {
	program *Program
	leaves  map[*ir.Node]exec.Array
	plan    *exec.Plan
	shapes  []Shape // of the outputs
	size    int     // of a point
}

// Bind gives the program its data. Any input or parameter may be assigned a value with any
// number of rows; the others keep their defaults.
func (p *Program) Bind(with ...Assignment) (*Binding, error) {
	b := &Binding{program: p, leaves: map[*ir.Node]exec.Array{}}
	if err := b.Set(with...); err != nil {
		return nil, err
	}
	return b, nil
}

// Set changes some of the data, and the next Run recomputes what was hoisted from it. That is
// all it costs, unless a size changes. After an error the binding is as it was.
func (b *Binding) Set(with ...Assignment) error {
	changed, resized := make([]exec.Array, len(with)), b.plan == nil
	for i, a := range with {
		var err error
		if changed[i], err = a.array(); err != nil {
			return err
		}
		resized = resized || changed[i].Shape != b.leaf(a.Target.node()).Shape
	}
	leaves := b.leaves
	if resized {
		leaves = maps.Clone(leaves)
	}
	for i, a := range with {
		if leaves[a.Target.node()] = changed[i]; !resized {
			b.plan.Set(a.Target.node(), changed[i].Data)
		}
	}
	if resized {
		return b.replan(leaves)
	}
	return nil
}

func (a Assignment) array() (exec.Array, error) {
	if a.Target.node().Kind != ir.Leaf {
		return exec.Array{}, refuse(errors.New("graph: only an input or a parameter can be assigned to"), a.Target).Err()
	}
	data, err := a.Value.data()
	if err != nil {
		return exec.Array{}, err
	}
	shape, old := a.Value.shape(), a.Target.shape()
	if shape.Cols != old.Cols || old.Rank == 0 && shape.Rows != 1 {
		return exec.Array{}, fmt.Errorf("graph: assigning to %s: %w", a.Target.node().Name(), ir.Mismatch(old, shape))
	}
	shape.Rank = old.Rank
	return exec.Array{Shape: shape, Data: data}, nil
}

func (b *Binding) replan(leaves map[*ir.Node]exec.Array) error {
	plan, err := exec.New(b.program.simplified, nodes(b.program.variables), leaves)
	if err != nil {
		return err
	}
	b.plan, b.leaves, b.size, b.shapes = plan, leaves, 0, nil
	for _, variable := range b.program.variables {
		b.size += b.leaf(variable.node()).Shape.Size()
	}
	for i := range b.program.outputs {
		b.shapes = append(b.shapes, plan.Shape(i).Dims())
	}
	return nil
}

func (b *Binding) leaf(n *ir.Node) exec.Array {
	if array, ok := b.leaves[n]; ok {
		return array
	}
	return exec.Array{Shape: n.Shape, Data: n.Source.Data}
}

// Value returns a copy of what an input or a parameter is bound to. For any other expression it is empty.
func (b *Binding) Value(leaf Expr) Array {
	if leaf.node().Kind != ir.Leaf {
		return Array{}
	}
	array := b.leaf(leaf.node())
	return Array{array.Shape.Dims(), slices.Clone(array.Data)}
}

// Start returns the variables' bound values, end to end, as a point for Run.
func (b *Binding) Start() []float64 {
	point := make([]float64, 0, b.size)
	for _, variable := range b.program.variables {
		point = append(point, b.leaf(variable.node()).Data...)
	}
	return point
}

// Run computes the outputs at a point, which holds the variables end to end. It allocates nothing.
func (b *Binding) Run(point []float64) error {
	if len(point) != b.size {
		return fmt.Errorf("graph: the point has %d numbers, but the variables have %d", len(point), b.size)
	}
	return b.plan.Run(point)
}

// Output returns the i-th output of the last Run. The next Run overwrites it, and the caller must not.
func (b *Binding) Output(i int) Array { return Array{b.shapes[i], b.plan.Output(i)} }

func (b *Binding) outputs() []Array {
	values := make([]Array, len(b.shapes))
	for i := range values {
		values[i] = b.Output(i)
	}
	return values
}
