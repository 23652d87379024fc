// Package exec runs a simplified graph on data of known sizes.
//
// A plan is a list of steps. Most are sweeps: a sweep cuts the rows into bands and takes each
// band through products and loops while it is in cache, on all cores. A loop cuts its band into
// tiles that fit the L1 cache, and runs elementwise work and the sums that consume it on each.
// So a value lives in a tile, in a band, or, only when it must, whole in memory.
package exec

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// role says how a value is computed.
type role uint8

const (
	given  role = iota // a leaf or a constant
	whole              // by a step of its own
	tiled              // a tile at a time, in a loop
	total              // by summing a loop's tiles
	banded             // a band at a time, by a kernel
)

// value is a node at known sizes.
type value struct {
	node    *ir.Node
	shape   ir.Shape
	in      []ir.Shape
	sizes   []int
	args    []*value
	users   []*value
	index   int // in the plan's order
	role    role
	rows    int  // how many rows its sweep has
	reduces bool // it is complete only when its sweep is

	varies    bool // it depends on a variable
	outputs   int  // how many of the roots it is
	stored    bool // it is kept whole, in data
	lowerOnly bool // it is symmetric, and no step has asked for its upper triangle
	data      []float64
	window    *window  // if it is set there is no data, and each worker has the rows in hand
	carries   *carries // of a running sum that begins afresh in each band

	scheduled bool // a step computes it, if only in passing
	done      bool // it is stored, and its step is scheduled
	ready     bool // a sweep could compute it now
	available int  // how many of its first arguments are done, or can be made in its sweep
	stale     bool // its data changed since the last run
}

// A product with an inner size up to skinny is an outer product. It is best made a tile at a time
// once it has more columns than widestBand, and a band of it would leave the L2 cache.
const skinny, widestBand = 16, 640

func (v *value) classify() {
	n := v.node
	v.rows = v.shape.Rows
	switch n.Kind {
	case ir.Const, ir.Extent, ir.Leaf:
		v.role = given
	case ir.Map, ir.Broadcast, ir.Diag, ir.Pad, ir.SquaredDistance, ir.AbsoluteDistance:
		v.role = tiled
		if n.Kind == ir.Map && v.shape.Size() == 1 {
			v.role = whole
		}
	case ir.Sum, ir.SquaredDifferenceSum, ir.DifferenceSum:
		v.role, v.rows = total, v.in[0].Rows
		v.reduces = n.Axis != ir.Row || v.symmetric()
	case ir.Product:
		v.role = banded
		if v.shape.Cols > widestBand && v.in[0].Cols <= skinny || v.shape.Cols > tileCols && n.Parity == ir.Even && v.in[0].Cols < v.rows/4 {
			v.role = tiled
		}
	case ir.Cross:
		v.role, v.rows, v.reduces = banded, v.in[0].Rows, true
	default:
		v.role = whole
		if n.Op == carried || v.isLongStack() {
			v.role = tiled
		} else if n.Op != nil && n.Op.Split > 0 {
			v.role, v.reduces = banded, n.Op.Folds
			if v.reduces {
				v.rows = v.in[0].Rows
			}
		}
	}
}

// symmetric reports whether the loop that yields v need visit only one triangle.
func (v *value) symmetric() bool {
	if v.role != total {
		return v.role == tiled && v.node.Parity == ir.Even
	}
	parity := v.node.Args[0].Parity
	if v.node.Kind == ir.Sum {
		return parity == ir.Even || parity == ir.Odd && v.node.Axis == ir.Row
	}
	return parity == ir.Even && v.node.Args[1] == v.node.Args[2]
}

// splits reports whether v takes its i-th argument by tile or band, and not whole.
func (v *value) splits(i int) bool {
	switch n := v.node; {
	case v.role == whole, n.Kind == ir.Pad:
		return false
	case n.Kind == ir.Map:
		return v.in[i].Rank > 0
	case n.Kind == ir.Broadcast:
		return n.Axis == ir.Row
	case n.Kind == ir.Apply:
		return i < n.Op.Split
	case n.Kind == ir.Cross, n.Kind == ir.SquaredDifferenceSum, n.Kind == ir.DifferenceSum:
		return i < 2
	}
	return i == 0
}

// inTile reports whether v takes its i-th argument a tile at a time.
func (v *value) inTile(i int) bool {
	return v.splits(i) && (v.node.Kind == ir.Map || v.role == total && i == 0)
}

// trivial reports whether computing v again costs no more than reading it.
func (v *value) trivial() bool {
	return slices.Contains([]ir.Kind{ir.Broadcast, ir.Diag, ir.Pad}, v.node.Kind) || v.varies && v.isLongStack()
}

// allocate first frees what earlier plans left, if v is so large that another like it would matter.
func (v *value) allocate() {
	const largeElements = 16 << 20
	if v.shape.Size() > largeElements {
		runtime.GC()
	}
	v.data = make([]float64, v.shape.Size())
}

func (v *value) matrix() ir.Matrix { return v.shape.View(v.data) }

// sizer gives each node its value.
type sizer struct {
	leaves     map[*ir.Node]Array
	shapes     map[*ir.Node]ir.Shape
	values     map[*ir.Node]*value
	transposes map[*value]*value
	order      []*value // arguments first
	err        error
}

func (s *sizer) shapeOf(n *ir.Node) ir.Shape {
	if leaf, ok := s.leaves[n]; ok {
		return leaf.Shape
	}
	if len(s.leaves) == 0 || len(n.Args)+len(n.Sizes) == 0 {
		return n.Shape
	}
	shape, ok := s.shapes[n]
	if !ok {
		in, sizes := n.Operands(s.shapeOf)
		if s.err == nil {
			shape, s.err = n.Infer(in, sizes)
		}
		s.shapes[n] = shape
	}
	return shape
}

// maxElements stops a stray outer product from taking the process down: it is 32 GiB of float64.
const maxElements = 1 << 32

func (v *value) checkSize() error {
	if v.stored && v.role != given && int64(v.shape.Rows)*int64(v.shape.Cols) > maxElements {
		return fmt.Errorf("graph: %s: an array of shape %v is too large to store", v.node.Name(), v.shape)
	}
	return nil
}

func (s *sizer) valueOf(n *ir.Node) *value {
	if v, ok := s.values[n]; ok {
		return v
	}
	if gram := s.dottedGram(n); gram != nil {
		s.values[n] = s.valueOf(gram)
		return s.values[n]
	}
	v := &value{node: n, shape: s.shapeOf(n), args: make([]*value, len(n.Args))}
	v.in, v.sizes = n.Operands(s.shapeOf)
	for i, arg := range n.Args {
		v.args[i] = s.valueOf(arg)
	}
	switch n.Kind {
	case ir.Reshape, ir.Slice:
		if v.shape.Rows == v.in[0].Rows && v.shape.Cols == v.in[0].Cols {
			s.values[n] = v.args[0]
			return v.args[0]
		}
	case ir.SquaredDistance, ir.AbsoluteDistance:
		v.args[1] = s.transposed(v.args[1])
	case ir.SquaredDifferenceSum, ir.DifferenceSum:
		v.args[2] = s.transposed(v.args[2])
	case ir.Apply:
		if n.Op.Runs != 0 && v.shape.Cols == 1 && v.shape.Rows > longestWhole {
			s.values[n] = s.splitRunningSum(v)
			return s.values[n]
		}
	}
	s.values[n] = s.add(v)
	return v
}

// transposed lays points out by coordinate, as the pair routines read them.
func (s *sizer) transposed(v *value) *value {
	if s.transposes[v] == nil {
		s.transposes[v] = s.add(&value{
			node: &ir.Node{Kind: ir.Transpose}, shape: ir.ShapeOf(v.shape.Cols, v.shape.Rows),
			in: []ir.Shape{v.shape}, args: []*value{v},
		})
	}
	return s.transposes[v]
}

func (s *sizer) add(v *value) *value {
	v.classify()
	v.stored = v.role == given || v.role == whole || v.reduces
	for i, arg := range v.args {
		arg.users = append(arg.users, v)
		arg.stored = arg.stored || !v.splits(i)
	}
	v.index, s.order = len(s.order), append(s.order, v)
	return v
}
