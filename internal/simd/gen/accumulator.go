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
	{Name: "execute", Params: "code []AccStep, tiles [][]float64, sums []float64, length int", body: execute},
}

// A machine is the accumulator machine on one stretch of its tiles.
type machine struct {
	span
	accumulator vec
	operand     reg.Register
	next        operand.LabelRef // Where an instruction ends.
}

// execute takes each stretch through all the code. The longest leaves a few registers for operands.
func execute() {
	sweepBy(argument("length"), byWidth([]int{12, 8, 4, 1}, []int{16, 8, 4, 1}), func(s span) {
		m := machine{span: s, accumulator: newVec(s.count).set(constant(0)), next: newLabel()}
		instruction, left := load("code.base"), load("code.len")
		ctx.Label(string(m.next))
		alu.sub(imm(1), left)
		unless(ifLess, func() {
			opcode := integer(at(instruction))
			m.operand = integer(at(instruction).Offset(wordSize))
			alu.add(imm(2*wordSize), instruction)
			dispatchOn(opcode, m.instructions())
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
		"Chain": m.chain,
		"Load": func() {
			m.withTile(func(x operand.Mem) { m.loadInto(m.accumulator, x) }, func(x operand.Mem) { m.accumulator.set(broadcast(x)) })
		},
		"Store":  unary(func(a vec) { m.store(at(address(m.in(integer(m.tile())))), a) }),
		"Sum":    unary(m.sum),
		"Square": unary(func(a vec) { a.mul(a) }),
		"Neg":    unary(func(a vec) { a.update(fpu.xor, a, bits(signBit)) }),
		"Abs":    unary(func(a vec) { a.update(fpu.and, a, bits(signBit-1)) }),
		"Sqrt":   unary(func(a vec) { a.update(fpu.sqrt, a) }),
	}
}

// tile locates the operand's slice header, which is three words long.
func (m *machine) tile() operand.Mem {
	return at(address(indexed(load("tiles.base"), address(at(m.operand).Idx(m.operand, 2)))))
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
		m.withTile(func(x operand.Mem) {
			for i := range m.count {
				update(m.accumulator[i:i+1], m.part(x, i))
			}
		}, func(x operand.Mem) {
			scalar := broadcast(x)
			for i := range m.count {
				update(m.accumulator[i:i+1], scalar)
			}
		})
	}
}

// chain takes as many vectors at a time as the spare registers allow. An ordinary scalar needs no guard.
func (m *machine) chain() {
	together := byWidth(2, 8)
	inGroups := func(fetch func(x operand.Mem, i int) vec) func(operand.Mem) {
		return func(x operand.Mem) {
			for from := 0; from < m.count; from += together {
				to := min(from+together, m.count)
				chainInPlace(m.accumulator[from:to], func() (operands vec) {
					for i := from; i < to; i++ {
						operands = append(operands, fetch(x, i)...)
					}
					return operands
				})
			}
		}
	}
	m.withTile(inGroups(m.part), func(x operand.Mem) {
		ifAny(irregular(abs(broadcast(x))), func() {
			inGroups(func(x operand.Mem, _ int) vec { return broadcast(x) })(x)
			alu.jump(always, m.next)
		})
		scalar, zero := broadcast(x), constant(0)
		for i := range m.count {
			m.accumulator[i : i+1].set(m.accumulator[i:i+1].mulAdd(scalar, zero))
		}
	})
}

// chainInPlace guards the products only if one is NaN. Until then, adding 0 makes -0 what chain gives.
// Each call of x loads the operands afresh.
func chainInPlace(a vec, x func() vec) {
	products, done := x().mulAdd(a, constant(0)), newLabel()
	all := fold(products)
	fpu.testAny(compare(all, notEqual, all)[0])
	unless(ifEqual, func() {
		for i, operand := range x() {
			member := a[i : i+1]
			guard := keep(nonZero(member), vec{operand})
			member.set(keep(nonZero(guard), member.mul(guard)))
		}
		alu.jump(always, done)
	})
	a.set(products)
	ctx.Label(string(done))
}

func (m *machine) sum(a vec) {
	sum := at(address(indexed(load("sums.base"), m.operand)))
	storeFirstLane(sum, add(totals(fold(m.trim(a))), broadcast(sum)))
}
