// Package fromgorgonia imports a model written with gorgonia's own API, so that optim.Fit can train it.
//
//	model, err := fromgorgonia.Import(cost, w, b)
//	fit, err := optim.Fit(ctx, model.Loss, optim.Options{})
//	err = model.Store(fit)
//
// The graph is translated, not run: it is differentiated and fused like any other expression, in
// float64. Its arrays may have up to two dimensions. An op with no translation, such as a
// convolution or dropout, is an error that names it.
package fromgorgonia

import (
	"errors"
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/gradfit/gradfit/graph"
)

// Model is a gorgonia graph as expressions. It serves one goroutine at a time.
type Model struct {
	Loss graph.Expr

	learnables []*gorgonia.Node
	exprs      map[*gorgonia.Node]graph.Expr
}

// Import translates a scalar cost. The learnables become parameters that start at their current
// values, and the other inputs become data, copied from theirs.
func Import(cost *gorgonia.Node, learnables ...*gorgonia.Node) (*Model, error) {
	if cost == nil {
		return nil, errors.New("fromgorgonia: the cost is nil")
	}
	if cost.Shape().TotalSize() > 1 {
		return nil, fmt.Errorf("fromgorgonia: the cost has shape %v; it must be a scalar", cost.Shape())
	}
	m := &Model{learnables: learnables, exprs: map[*gorgonia.Node]graph.Expr{}}
	for i, n := range learnables {
		if n == nil || n.Op() != nil {
			return nil, fmt.Errorf("fromgorgonia: learnable %d is not an input node", i+1)
		}
		if _, listed := m.exprs[n]; listed {
			return nil, fmt.Errorf("fromgorgonia: learnable %d is listed twice; gorgonia makes one node of inputs with the same name and shape", i+1)
		}
		if n.Dtype() != tensor.Float64 && n.Dtype() != tensor.Float32 {
			return nil, fmt.Errorf("fromgorgonia: the learnable %s holds %v, not real numbers", n.Name(), n.Dtype())
		}
		m.exprs[n] = graph.NewArrayParam(n.Name(), value(n))
	}
	m.Loss = m.Expr(cost).Reshape()
	if err := m.Loss.Err(); err != nil {
		return nil, err
	}
	for _, n := range learnables {
		if !m.Loss.DependsOn(m.exprs[n]) {
			return nil, fmt.Errorf("fromgorgonia: the cost does not depend on the learnable %s", n.Name())
		}
	}
	return m, nil
}

// Expr translates any node of the cost's graph: a prediction to evaluate, a learnable to
// penalise, or an input to assign new data to.
func (m *Model) Expr(n *gorgonia.Node) graph.Expr {
	if n == nil {
		return graph.Invalid(errors.New("fromgorgonia: the node is nil"))
	}
	e, ok := m.exprs[n]
	if !ok {
		e = m.translate(n)
		m.exprs[n] = e
	}
	return e
}

// A Fit evaluates expressions at fitted values, as an *optim.Result does.
type Fit interface {
	Value(e graph.Expr, with ...graph.Assignment) (graph.Array, error)
}

// Store writes the fitted values into the learnables' tensors, as gorgonia's own solvers do.
func (m *Model) Store(fit Fit) error {
	if fit == nil {
		return errors.New("fromgorgonia: the fit is nil")
	}
	for _, n := range m.learnables {
		fitted, err := fit.Value(m.exprs[n])
		if err == nil {
			err = store(n, fitted)
		}
		if err != nil {
			return fmt.Errorf("fromgorgonia: storing %s: %w", n.Name(), err)
		}
	}
	return nil
}

func store(n *gorgonia.Node, fitted graph.Array) error {
	element := func(i int) any {
		if n.Dtype() == tensor.Float32 {
			return float32(fitted.Data[i])
		}
		return fitted.Data[i]
	}
	t, isTensor := n.Value().(tensor.Tensor)
	if !isTensor || t.Dims() == 0 {
		return gorgonia.Let(n, element(0))
	}
	cols := graph.Shape(t.Shape()).Cols()
	for i := range fitted.Data {
		if err := t.SetAt(element(i), []int{i / cols, i % cols}[:t.Dims()]...); err != nil {
			return err
		}
	}
	return nil
}

// value copies what an input or a constant holds.
func value(n *gorgonia.Node) graph.Expr {
	switch v := n.Value().(type) {
	case tensor.Tensor:
		return conform(graph.Tensor(v), n)
	case gorgonia.Scalar:
		return conform(graph.Tensor(tensor.New(tensor.FromScalar(v.Data()))), n)
	}
	return graph.Invalid(fmt.Errorf("fromgorgonia: the input %s has no value; give it one with gorgonia.Let or WithInit", n.Name()))
}
