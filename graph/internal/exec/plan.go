package exec

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// Array is a value for a leaf.
type Array struct {
	Shape ir.Shape
	Data  []float64
}

// Plan computes some roots at fixed sizes, in buffers of its own.
type Plan struct {
	sizer
	roots     []*ir.Node
	outputs   []*value
	variables []*value
	hoisted   []step // these run only when their data has changed
	steps     []step
	stale     bool
}

type step struct {
	run           func() error
	reads, writes []*value
}

// New plans the roots. The leaves not listed keep their default values.
func New(roots, variables []*ir.Node, leaves map[*ir.Node]Array) (*Plan, error) {
	p := &Plan{roots: roots, stale: true, sizer: sizer{
		leaves: leaves, shapes: map[*ir.Node]ir.Shape{}, transposes: map[*value]*value{},
		values: make(map[*ir.Node]*value, ir.TypicalNodes), order: make([]*value, 0, ir.TypicalNodes),
	}}
	for _, root := range roots {
		if p.shapeOf(root); p.err != nil {
			return nil, p.err
		}
		v := p.valueOf(root)
		v.outputs, v.stored = v.outputs+1, true
		p.outputs = append(p.outputs, v)
	}
	for _, variable := range variables {
		v := p.valueOf(variable)
		v.varies = true
		p.variables = append(p.variables, v)
	}
	for _, v := range p.order {
		v.varies = v.varies || slices.ContainsFunc(v.args, func(arg *value) bool { return arg.varies })
		if v.role == given {
			v.data, v.done, v.stale = p.initial(v), true, true
		}
	}
	var err error
	p.hoisted, p.steps, err = schedule(p.order)
	return p, err
}

func (p *Plan) initial(v *value) []float64 {
	switch v.node.Kind {
	case ir.Const:
		return []float64{v.node.Value}
	case ir.Extent:
		return []float64{float64(v.sizes[0])}
	}
	if leaf, ok := p.leaves[v.node]; ok {
		return leaf.Data
	}
	return v.node.Source.Data
}

// Set gives a leaf new data of the size that was planned for.
func (p *Plan) Set(leaf *ir.Node, data []float64) {
	if v := p.values[leaf]; v != nil {
		v.data, v.stale, p.stale = data, true, true
	}
}

// Run computes the roots. The point holds the variables end to end.
func (p *Plan) Run(point []float64) error {
	if err := p.refresh(); err != nil {
		return err
	}
	for _, v := range p.variables {
		v.data, point = point[:v.shape.Size()], point[v.shape.Size():]
	}
	for i := range p.steps {
		if err := p.steps[i].run(); err != nil {
			return err
		}
	}
	return nil
}

// refresh recomputes what was hoisted from data that has since changed.
func (p *Plan) refresh() error {
	if !p.stale {
		return nil
	}
	for _, s := range p.hoisted {
		if !slices.ContainsFunc(s.reads, func(v *value) bool { return v.stale }) {
			continue
		}
		for _, v := range s.writes {
			v.stale = true
		}
		if err := s.run(); err != nil {
			return err
		}
	}
	for _, v := range p.order {
		v.stale = false
	}
	p.stale = false
	return nil
}

// Shape is that of the i-th root.
func (p *Plan) Shape(i int) ir.Shape { return p.shapeOf(p.roots[i]) }

// Shares reports whether the i-th root may lie in the memory of a leaf or of another root.
func (p *Plan) Shares(i int) bool {
	v := p.outputs[i]
	return v.role == given || v.isView() || v.outputs > 1
}

// Output is the i-th root, as the last Run left it.
func (p *Plan) Output(i int) []float64 { return p.outputs[i].data }
