package objective

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
)

// A Program is one that most fits run, so that its binding is worth keeping.
type Program int

// The programs.
const (
	value Program = iota
	gradient
	Jacobian
	Gram
	programs
)

var programNames = [programs]string{"value", "gradient", "jacobian", "gram"}

// Binding is like BindProgram, but o keeps the binding, and may have it from an earlier fit.
func (o *Objective) Binding(program Program, outputs func() []graph.Expr) (_ *graph.Binding, err error) {
	if o.bindings[program] == nil && !o.reuse(program) {
		o.bindings[program], err = o.BindProgram(programNames[program], outputs)
	}
	return o.bindings[program], err
}

// A spare is a binding that a finished fit has left. Another on data of the same shapes can take over
// its plan and buffers, and on the same data its hoisted work too.
type spare struct {
	binding *graph.Binding
	data    []graph.Assignment
}

// data is o's assignments, less those that only move a start.
func (o *Objective) data() []graph.Assignment {
	return slices.DeleteFunc(slices.Clone(o.With), func(a graph.Assignment) bool {
		return slices.Contains(o.Problem.Leaves, a.Target) && slices.Equal(a.Target.Shape(), a.Value.Shape())
	})
}

func (o *Objective) reuse(program Program) bool {
	s, ok := o.Problem.spares[program].Get().(*spare)
	if !ok || o.Resized() {
		return false
	}
	if data := o.data(); !slices.Equal(s.data, data) && (!slices.EqualFunc(s.data, data, alike) || s.binding.Set(data...) != nil) {
		return false
	}
	o.bindings[program] = s.binding
	return true
}

func alike(a, b graph.Assignment) bool {
	return a.Target == b.Target && slices.Equal(a.Value.Shape(), b.Value.Shape())
}

// Release offers o's bindings to later fits of the problem. It binds anew if it is used again.
func (o *Objective) Release() {
	if o.Resized() {
		return
	}
	for program, binding := range o.bindings {
		if binding != nil {
			o.Problem.spares[program].Put(&spare{binding, o.data()})
		}
	}
	clear(o.bindings[:])
}
