// Package scalar compiles a small graph of fixed shapes into straight-line code on single numbers,
// for the body of a loop. Each element of each array gets a register, so moving data costs nothing.
package scalar

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

const (
	add, sub, mul, div      = simd.OpAdd, simd.OpSub, simd.OpMul, simd.OpDiv
	chain, addMul, addChain = simd.OpChain, simd.OpAddMul, simd.OpAddChain

	function = div + 1 // fn(a, b, c)
	kernel   = div + 2 // an op on blocks of registers
)

type instruction struct {
	op           simd.Opcode
	dst, a, b, c int
	fn           *ir.Function
	call         *call
}

// call is an op whose inputs, and whose result, each lie in consecutive registers.
type call struct {
	node   *ir.Node
	starts []int
}

// register says what is known of a number when compiling.
type register struct {
	literal, varies bool
	value           float64
	made            *instruction // nil for a literal or a leaf
}

// Program computes some outputs from leaves. The leaves fill the first registers, in order.
type Program struct {
	Leaves  int   // how many registers they fill
	Outputs []int // the register of each element of the outputs; none is that of a varying leaf

	registers []register
	code      []instruction
}

// Compile translates the outputs. What depends on none of the varying leaves goes in the
// program's setup. A leaf that is not listed is a constant.
func Compile(varying, fixed, outputs []*ir.Node) *Program {
	b := builder{Program: &Program{}, arrays: map[*ir.Node][]int{}, literals: map[uint64]int{}, known: map[instruction]int{}}
	for i, leaf := range slices.Concat(varying, fixed) {
		b.arrays[leaf] = b.block(leaf.Shape.Size(), register{varies: i < len(varying)})
	}
	b.Leaves = len(b.registers)
	for _, output := range outputs {
		for _, r := range b.array(output) {
			if b.registers[r].varies && b.registers[r].made == nil {
				r = b.emit(instruction{op: mul, a: r, b: b.literal(1), c: r})
			}
			b.Outputs = append(b.Outputs, r)
		}
	}
	b.dropDeadCode()
	return b.Program
}

// Work is the number of instructions.
func (p *Program) Work() int { return len(p.code) }

// Registers is the number of registers.
func (p *Program) Registers() int { return len(p.registers) }

// Elementwise reports whether the program calls no op's kernel, which takes the lanes one at a time.
func (p *Program) Elementwise() bool {
	return !slices.ContainsFunc(p.code, func(in instruction) bool { return in.op == kernel })
}

type builder struct {
	*Program
	arrays   map[*ir.Node][]int
	literals map[uint64]int
	known    map[instruction]int
}

func (b *builder) block(size int, like register) []int {
	block := make([]int, size)
	for i := range block {
		block[i], b.registers = len(b.registers), append(b.registers, like)
	}
	return block
}

func (b *builder) literal(value float64) int {
	r, ok := b.literals[math.Float64bits(value)]
	if !ok {
		r = b.block(1, register{literal: true, value: value})[0]
		b.literals[math.Float64bits(value)] = r
	}
	return r
}

func (b *builder) is(r int, value float64) bool {
	return b.registers[r].literal && b.registers[r].value == value
}

// emit returns the register of an instruction, which it adds unless it has an equal one.
func (b *builder) emit(in instruction) int {
	r, ok := b.known[in]
	if !ok {
		r = len(b.registers)
		b.known[in], in.dst = r, r
		varies := b.registers[in.a].varies || b.registers[in.b].varies || b.registers[in.c].varies
		b.registers, b.code = append(b.registers, register{varies: varies, made: &in}), append(b.code, in)
	}
	return r
}

var opcodes = map[*ir.Function]simd.Opcode{ir.Sub: sub, ir.Mul: mul, ir.Div: div, ir.Chain: chain}

// apply returns the register of an elementwise function of some registers.
func (b *builder) apply(fn *ir.Function, args ...int) int {
	x, y, z := args[0], args[len(args)/2], args[len(args)-1]
	product := fn == ir.Mul || fn == ir.Chain
	switch {
	case b.registers[x].literal && b.registers[y].literal && b.registers[z].literal:
		v := []float64{0, b.registers[x].value, b.registers[y].value, b.registers[z].value}
		fn.Eval(v[:1], v[1:2], v[2:3], v[3:])
		return b.literal(v[0])
	case fn == ir.Chain && (b.is(x, 0) || b.is(y, 0)):
		return b.literal(0)
	case product && b.is(x, 1), fn == ir.Accumulate && b.is(x, 0):
		return y
	case product && b.is(y, 1), fn == ir.Accumulate && b.is(y, 0):
		return x
	case fn == ir.Neg:
		return b.apply(ir.Mul, b.literal(-1), x)
	case fn == ir.Square:
		return b.apply(ir.Mul, x, x)
	case fn == ir.Add || fn == ir.Accumulate:
		return b.add(x, y)
	}
	if op, ok := opcodes[fn]; ok {
		return b.emit(instruction{op: op, a: x, b: y, c: y})
	}
	return b.emit(instruction{op: function, fn: fn, a: x, b: y, c: z})
}

// add takes in a product among its terms, to save an instruction.
func (b *builder) add(x, y int) int {
	for _, pair := range [][2]int{{x, y}, {y, x}} {
		if term := b.registers[pair[1]]; term.varies && term.made != nil && (term.made.op == mul || term.made.op == chain) {
			fused := map[simd.Opcode]simd.Opcode{mul: addMul, chain: addChain}[term.made.op]
			return b.emit(instruction{op: fused, a: pair[0], b: term.made.a, c: term.made.b})
		}
	}
	return b.emit(instruction{op: add, a: x, b: y, c: y})
}

func (p *Program) dropDeadCode() {
	live := make([]bool, len(p.registers))
	for _, r := range p.Outputs {
		live[r] = true
	}
	var kept []instruction
	for _, in := range slices.Backward(p.code) {
		switch {
		case in.op == kernel && slices.Contains(live[in.dst:][:in.call.node.Shape.Size()], true):
			for i, start := range in.call.starts {
				for k := range in.call.node.Args[i].Shape.Size() {
					live[start+k] = true
				}
			}
		case in.op != kernel && live[in.dst]:
			live[in.a], live[in.b], live[in.c] = true, true, true
		default:
			continue
		}
		kept = append(kept, in)
	}
	slices.Reverse(kept)
	p.code = kept
}
