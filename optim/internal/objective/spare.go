package objective

import (
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
)

// A spare is a binding that a finished fit has left. Another on the same data can take over its buffers and hoisted work.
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

func (o *Objective) reuse(binding **graph.Binding, pool *sync.Pool) bool {
	s, ok := pool.Get().(*spare)
	if ok = ok && !o.Resized() && slices.Equal(s.data, o.data()); ok {
		*binding = s.binding
	}
	return ok
}

// Release offers o's bindings to later fits of the problem. It binds anew if it is used again.
func (o *Objective) Release() {
	if o.Resized() {
		return
	}
	if o.value != nil {
		o.Problem.values.Put(&spare{o.value, o.data()})
	}
	if o.gradient != nil {
		o.Problem.gradients.Put(&spare{o.gradient, o.data()})
	}
	o.value, o.gradient = nil, nil
}
