package scalar

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// array returns the registers of n's elements, row by row.
func (b *builder) array(n *ir.Node) []int {
	if _, ok := b.arrays[n]; !ok {
		b.arrays[n] = b.translate(n)
	}
	return b.arrays[n]
}

func (b *builder) translate(n *ir.Node) []int {
	if n.Kind == ir.Custom || n.Kind == ir.Reshape {
		return b.array(n.Args[0])
	}
	in := make([][]int, len(n.Args))
	for i, arg := range n.Args {
		in[i] = b.array(arg)
	}
	shapes, sizes := operands(n)
	switch {
	case n.Kind == ir.Apply && n.Op.Rearranges:
		return b.rearranged(n, in)
	case n.Kind == ir.Apply:
		return b.called(n, in)
	}
	out := make([]int, n.Shape.Size())
	for k := range out {
		out[k] = b.element(n, in, shapes, sizes, k)
	}
	return out
}

func operands(n *ir.Node) ([]ir.Shape, []int) {
	return n.Operands(func(arg *ir.Node) ir.Shape { return arg.Shape })
}

// element returns the register of n's k-th element. The kinds over pairs are not among those handled.
func (b *builder) element(n *ir.Node, in [][]int, shapes []ir.Shape, sizes []int, k int) int {
	i, j := k/n.Shape.Cols, k%n.Shape.Cols
	at := func(arg, i, j int) int { return in[arg][i*shapes[arg].Cols+j] }
	switch n.Kind {
	case ir.Const:
		return b.literal(n.Value)
	case ir.Leaf:
		return b.literal(n.Source.Data[k])
	case ir.Extent:
		return b.literal(float64(sizes[0]))
	case ir.Map:
		args := make([]int, len(in))
		for a := range args {
			args[a] = in[a][min(k, len(in[a])-1)]
		}
		return b.apply(n.Fn, args...)
	case ir.Broadcast:
		return in[0][[]int{0, i, j}[n.Axis]]
	case ir.Slice:
		return at(0, sizes[0]+i, j)
	case ir.Pad:
		if i -= sizes[0]; i >= 0 && i < shapes[0].Rows {
			return at(0, i, j)
		}
		return b.literal(0)
	case ir.Transpose:
		return at(0, j, i)
	case ir.Product:
		return b.sum(shapes[0].Cols, func(c int) int { return b.apply(ir.Mul, at(0, i, c), at(1, c, j)) })
	case ir.Cross:
		return b.sum(shapes[0].Rows, func(r int) int { return b.apply(ir.Mul, at(0, r, i), at(1, r, j)) })
	case ir.Sum:
		switch n.Axis {
		case ir.Row:
			return b.sum(shapes[0].Cols, func(c int) int { return at(0, k, c) })
		case ir.Col:
			return b.sum(shapes[0].Rows, func(r int) int { return at(0, r, k) })
		}
		return b.sum(len(in[0]), func(e int) int { return in[0][e] })
	case ir.Diag:
		if i == j {
			return in[0][i]
		}
		return b.literal(0)
	}
	panic("scalar: " + n.Name() + " cannot be compiled")
}

func (b *builder) sum(count int, term func(int) int) int {
	total := b.literal(0)
	for k := range count {
		total = b.apply(ir.Accumulate, total, term(k))
	}
	return total
}

// rearranged finds where an op moves each element, by running it on an array with a 1 there alone.
func (b *builder) rearranged(n *ir.Node, in [][]int) []int {
	shapes, sizes := operands(n)
	run, probes := n.Op.Kernel(shapes, sizes), make([]ir.Matrix, len(in))
	for a, shape := range shapes {
		probes[a] = shape.View(make([]float64, shape.Size()))
	}
	out, moved := slices.Repeat([]int{b.literal(0)}, n.Shape.Size()), make([]float64, n.Shape.Size())
	for a, probe := range probes {
		for e := range probe.Data {
			probe.Data[e] = 1
			_ = run(n.Shape.View(moved), probes) // such an op cannot fail
			probe.Data[e] = 0
			for k, weight := range moved {
				if weight != 0 {
					out[k] = b.apply(ir.Accumulate, out[k], in[a][e])
				}
			}
		}
	}
	return out
}

// called leaves an op to its own kernel.
func (b *builder) called(n *ir.Node, in [][]int) []int {
	made, varies := instruction{op: kernel, call: &call{node: n}}, false
	for _, elements := range in {
		varies = varies || slices.ContainsFunc(elements, func(r int) bool { return b.registers[r].varies })
		made.call.starts = append(made.call.starts, b.consecutive(elements))
	}
	made.dst = len(b.registers)
	b.code = append(b.code, made)
	return b.block(n.Shape.Size(), register{varies: varies, made: &made})
}

// consecutive returns the first of some consecutive registers that hold the elements, copying them if it must.
func (b *builder) consecutive(elements []int) int {
	inOrder := len(elements) > 0
	for k, r := range elements {
		inOrder = inOrder && r == elements[0]+k
	}
	if inOrder {
		return elements[0]
	}
	one := b.literal(1)
	first := len(b.registers)
	for _, r := range elements {
		move := instruction{op: mul, dst: len(b.registers), a: r, b: one, c: one}
		b.registers, b.code = append(b.registers, register{varies: b.registers[r].varies, made: &move}), append(b.code, move)
	}
	return first
}
