package main

import (
	exact "go/constant"
	"go/types"
	"maps"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var accumulatorRoutines = []routine{
	{Name: "execute", Params: "code []AccStep, tiles [][]float64, sums []LaneSums, length int", body: execute},
}

// A machine is the accumulator machine on one stretch of its tiles.
type machine struct {
	span
	accumulator vec
	tiles, step reg.Register     // The step is the one after that in hand.
	next        operand.LabelRef // Where an instruction ends.
}

// The words of package simd's AccStep.
const opWord, tileWord, sumWord, stepWords = 0, 1, 2, 3

func (m *machine) field(word int) reg.Register {
	return integer(at(m.step).Offset((word - stepWords) * wordSize))
}

// execute takes each stretch through all the code. The longest leaves a few registers for operands.
func execute() {
	stretches := byWidth([]int{12, 8, 4, 1}, []int{16, 8, 4, 1})
	registers, tiles := zeros(stretches[0]), load("tiles.base")
	sweepBy(argument("length"), stretches, func(s span) {
		m := machine{span: s, accumulator: registers[:s.count], tiles: tiles, step: load("code.base"), next: newLabel()}
		left := load("code.len")
		ctx.Label(string(m.next))
		alu.sub(imm(1), left)
		unless(ifLess, func() {
			alu.add(imm(stepWords*wordSize), m.step)
			dispatchOn(m.field(opWord), m.instructions())
		})
	})
}

// dispatchOn emits the cases, none of which may fall through, and tries them in the order of the opcodes.
// That takes one branch, where bisecting would take several.
func dispatchOn(opcode reg.Register, cases map[string]func()) {
	value := func(name string) int {
		number, _ := exact.Int64Val(declarations.Scope().Lookup("Acc" + name).(*types.Const).Val())
		return int(number)
	}
	names := slices.SortedFunc(maps.Keys(cases), func(a, b string) int { return value(a) - value(b) })
	starts := make([]operand.LabelRef, len(names)-1)
	for i := range starts {
		starts[i] = newLabel()
		alu.compare(opcode, imm(value(names[i])))
		alu.jump(ifEqual, starts[i])
	}
	cases[names[len(starts)]]()
	for i, start := range starts {
		ctx.Label(string(start))
		cases[names[i]]()
	}
}

func (m *machine) instructions() map[string]func() {
	inPlace := func(op instruction) func() { return m.binary(func(a, x vec) { a.update(op, a, x) }) }
	reversed := func(op instruction) func() { return m.binary(func(a, x vec) { a.update(op, x, a) }) }
	replaced := func(f func(a, x vec) vec) func() { return m.binary(func(a, x vec) { a.set(f(a, x)) }) }
	unary := func(body func(a vec)) func() {
		return func() {
			body(m.accumulator)
			alu.jump(always, m.next)
		}
	}
	return map[string]func(){
		"Add": inPlace(fpu.add), "Sub": inPlace(fpu.sub), "Mul": inPlace(fpu.mul), "Div": inPlace(fpu.div),
		"SubFrom": reversed(fpu.sub), "DivInto": reversed(fpu.div),
		"Min": replaced(minimum), "Max": replaced(maximum),
		"Less": replaced(indicator(less)), "LessEqual": replaced(indicator(lessEqual)),
		"Chain": m.chain, "Dot": m.dot,
		"Load": func() {
			m.withTile(func(x operand.Mem) { m.loadInto(m.accumulator, x) }, func(x operand.Mem) { m.accumulator.set(broadcast(x)) })
		},
		"Store":  unary(func(a vec) { m.store(at(address(m.in(integer(m.tile())))), a) }),
		"Sum":    unary(func(a vec) { m.addToSum(m.trim(a)) }),
		"Square": unary(func(a vec) { a.mul(a) }),
		"Neg":    unary(func(a vec) { a.update(fpu.xor, a, bits(signBit)) }),
		"Abs":    unary(func(a vec) { a.update(fpu.and, a, bits(signBit-1)) }),
		"Sqrt":   unary(func(a vec) { a.update(fpu.sqrt, a) }),
	}
}

// tile locates the operand's slice header, which is three words long.
func (m *machine) tile() operand.Mem {
	index := m.field(tileWord)
	return at(address(indexed(m.tiles, address(at(index).Idx(index, 2)))))
}

// withTile emits a whole instruction twice: for the stretch of an array, and for a scalar.
func (m *machine) withTile(array, scalar func(x operand.Mem)) {
	header := m.tile()
	base := integer(header)
	alu.compare(header.Offset(wordSize), imm(1))
	unless(ifEqual, func() {
		array(at(address(m.in(base))))
		alu.jump(always, m.next)
	})
	scalar(at(base))
	alu.jump(always, m.next)
}

// part loads the i-th vector of an array's stretch.
func (m *machine) part(x operand.Mem, i int) vec {
	return span{count: 1, edge: m.edge}.load(x.Offset(i * lanes() * wordSize))
}

// binary is the instruction that applies update to each vector of the accumulator.
func (m *machine) binary(update func(a, x vec)) func() {
	return func() {
		m.withOperand(func(x operandAt, _ bool) {
			for i := range m.count {
				update(m.accumulator[i:i+1], x(i))
			}
		})
	}
}

// An operandAt loads the vectors of a tile afresh, one at a time.
type operandAt func(i int) vec

// withOperand emits body for an array and for a scalar.
func (m *machine) withOperand(body func(x operandAt, isScalar bool)) {
	m.withTile(func(x operand.Mem) {
		body(func(i int) vec { return m.part(x, i) }, false)
	}, func(x operand.Mem) {
		scalar := broadcast(x)
		body(func(int) vec { return scalar }, true)
	})
}

// products returns the sum of the accumulator's products with x, lane by lane.
func (m *machine) products(x operandAt) vec {
	sums := make(vec, min(m.count, byWidth(3, 4)))
	for i := range m.count {
		if a := m.accumulator[i : i+1]; i < len(sums) {
			sums[i] = mul(a, x(i))[0]
		} else {
			sums[i%len(sums):][:1].addProduct(a, x(i))
		}
	}
	return fold(sums)
}

// chain guards the products only if one may be NaN, which an ordinary scalar rules out.
// Otherwise adding 0 makes -0 what the guards would.
func (m *machine) chain() {
	m.withOperand(func(x operandAt, isScalar bool) {
		doubtful := func() mask {
			if isScalar {
				return irregular(abs(x(0)))
			}
			return isNaN(m.products(x))
		}
		ifAny(doubtful(), func() {
			for i := range m.count {
				m.accumulator[i : i+1].set(chain(m.accumulator[i:i+1], x(i)))
			}
			alu.jump(always, m.next)
		})
		zero := zeros(1)
		for i := range m.count {
			m.accumulator[i : i+1].set(m.accumulator[i:i+1].mulAdd(x(i), zero))
		}
	})
}

func (m *machine) dot() {
	m.withOperand(func(x operandAt, _ bool) {
		total := m.products(x)
		ifAny(isNaN(total), func() {
			total.update(fpu.zero)
			for i := range m.count {
				total.add(chain(m.accumulator[i:i+1], x(i)))
			}
		})
		m.addToSum(m.trim(total))
	})
}

// addToSum leaves the lanes apart, for the caller to add once.
func (m *machine) addToSum(v vec) {
	sum, whole := m.field(sumWord), span{count: 1}
	alu.mul(imm(maxLanes*wordSize), sum)
	alu.add(argument("sums.base"), sum)
	whole.store(at(sum), add(fold(v), whole.load(at(sum))))
}
