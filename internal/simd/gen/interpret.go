package main

import "github.com/mmcloughlin/avo/reg"

var interpretRoutines = []routine{
	{Name: "interpret", Params: "memory []float64, length int, code []Instruction", body: interpret},
	{Name: "mix", Params: "m *Mixer, scale float64", Result: "float64", body: mix},
}

// These match package simd's MaxLanes, and the words of its Instruction.
const (
	maxLanes         = 8
	instructionWords = 5
)

// opcodes has the arithmetic of each of package simd's, in order. Each loads only the operands that it uses.
var opcodes = []func(a, b, c func() vec) vec{
	func(a, b, c func() vec) vec { return mul(b(), c()).add(a()) },
	func(a, b, c func() vec) vec { return chain(b(), c()).add(a()) },
	func(a, b, _ func() vec) vec { return mul(a(), b()) },
	func(a, b, _ func() vec) vec { return chain(a(), b()) },
	func(a, b, _ func() vec) vec { return add(a(), b()) },
	func(a, b, _ func() vec) vec { return sub(a(), b()) },
	func(a, b, _ func() vec) vec { return div(a(), b()) },
}

// interpret dispatches by a chain of comparisons, which the processor soon learns in a loop's body.
func interpret() {
	first, code, whole := load("memory.base"), load("code.base"), span{count: maxLanes / lanes()}
	end := address(indexed(first, load("length")))
	repeat(load("code.len"), 1, func() {
		field := func(word int) reg.Register { return integer(at(code).Offset(word * wordSize)) }
		op, dst, cursor, done := field(0), field(1), integer(first), newLabel()
		operand := func(offset reg.Register) func() vec {
			return func() vec { return whole.load(indexed(cursor, offset)) }
		}
		a, b, c := operand(field(2)), operand(field(3)), operand(field(4))
		for opcode, arithmetic := range opcodes {
			alu.compare(op, imm(opcode))
			unless(ifNotEqual, func() {
				top := newLabel()
				ctx.Label(string(top))
				whole.store(indexed(cursor, dst), arithmetic(a, b, c))
				alu.add(imm(maxLanes*wordSize), cursor)
				alu.compare(cursor, end)
				alu.jump(ifLess, top)
				alu.jump(always, done)
			})
		}
		ctx.Label(string(done))
		alu.add(imm(instructionWords*wordSize), code)
	})
}

func mix() {
	self, whole := load("m"), span{count: maxLanes / lanes()}
	field := func(path string) reg.Register { return integer(locate(ctx.Param("m").Dereference(self), path)) }
	dst, origin, memory, matrix := field("dst.base"), field("origin.base"), field("memory.base"), field("matrix.base")
	weights, rows := field("weights.base"), field("rows.base")
	scale, change := broadcast(argument("scale")), zeros(whole.count)
	repeat(field("rows.len"), 1, func() {
		row := address(indexed(memory, integer(at(rows))))
		sums := zeroRows(2, whole.count) // to halve the latency
		for k := range maxLanes {
			sums[k%2].addProduct(broadcast(at(row).Offset(k*wordSize)), whole.load(at(matrix).Offset(k*maxLanes*wordSize)))
		}
		value := sums[0].add(sums[1]).mulAdd(scale, whole.load(at(origin)))
		change.addProduct(broadcast(at(weights)), abs(sub(value, whole.load(at(dst)))))
		whole.store(at(dst), value)
		alu.add(imm(maxLanes*wordSize), dst)
		alu.add(imm(maxLanes*wordSize), origin)
		alu.add(imm(wordSize), weights)
		alu.add(imm(wordSize), rows)
	})
	storeFirstLane(result(), totals(fold(change)))
}
