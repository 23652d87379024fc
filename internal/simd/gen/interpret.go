package main

import "github.com/mmcloughlin/avo/reg"

var interpretRoutines = []routine{
	{Name: "interpret", Params: "memory []float64, length int, code []Instruction", body: interpret},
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
