package main

import (
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The file being written, and the back end that it is written with.
var (
	ctx *asm.Context
	alu integerUnit
	fpu vectorUnit
)

// A backEnd is all that differs between instruction sets. Each takes avo's
// operands and virtual registers, and leaves their allocation to avo.
type backEnd struct {
	integerUnit
	vectorUnit
	function func(body func())     // Wraps a routine's body in its entry and return.
	print    func(*ir.File) []byte // Allocates the registers, and returns the assembly.
}

// A condition is an outcome of the last comparison of integers.
type condition int

const (
	always condition = iota
	ifEqual
	ifNotEqual
	ifLess
	ifLessEqual
	ifGreater
	ifGreaterEqual
)

// An integerUnit works on counts and addresses. A source is a register, a
// constant or memory. Only sub, compare and testBool set the condition.
type integerUnit struct {
	move, address, add, sub, mul, and func(source, dst operand.Op)
	shiftLeft, shiftRight             func(bits, dst operand.Op)

	compare   func(a, b operand.Op)
	testBool  func(operand.Mem) // Compares with false.
	storeBool func(bool, operand.Mem)
	jump      func(condition, operand.LabelRef)
	prefetch  func(cacheLevel int, line operand.Mem)
}

// A vector is lanes() numbers, in as many registers as that takes.
type vector []reg.Register

// An instruction sets dst from its sources.
type instruction func(dst vector, sources ...vector)

// A predicate compares numbers. Only those that begin with "not" hold for NaN.
type predicate int

const (
	equal predicate = iota
	notEqual
	less
	lessEqual
	notLess
	different
)

// A vectorUnit works on vectors. The functions of vector.go that have the same names say what each does.
type vectorUnit struct {
	lanes              int
	tableAlignment     int // In words.
	newVector, newMask func() vector

	zero, move, add, sub, mul, div, sqrt, atMost, atLeast instruction
	addProduct, subProduct, productError                  instruction
	round, floor, ceil                                    instruction
	and, or, xor, addBits, subBits                        instruction
	either, choose, keep                                  instruction
	shiftLeft, shiftRight                                 func(bits int) instruction
	compare                                               func(predicate) instruction

	scale, lookUp instruction // Nil unless they are single instructions.

	mulAdd  func(v, a, b vector) vector
	unzip   func(a, b vector, distance int) (even, odd vector)
	testAny func(mask vector) // Sets the condition to equal if the mask holds nowhere.

	constant              func(word uint64) vector
	broadcast, reciprocal func(operand.Mem) vector
	storeFirstLane        func(operand.Mem, vector)

	// load and store move a run of vectors, of which an edge, if given, limits the last.
	load, store    func(operand.Mem, vec, *edge)
	movesUnderMask bool     // If not, they need the edge's number of lanes.
	edgeTable      []uint64 // The entry for k lanes is at word lanes - k.
	edgeAt         func(entry reg.Register) *edge
}

// An edge is the lanes in use of a row's last vector.
type edge struct {
	entry reg.Register // Its place in the edge table.
	mask  func() mask
	used  int // The number of lanes, inside of cases.
}

// cases emits body for each number of lanes that e may have. Vectors of four lanes are moved in
// parts: NEON has no masks for that, and those of AVX2 take AMD's processors ten cycles or more.
func (e *edge) cases(body func(*edge)) {
	if e == nil || e.used > 0 || fpu.movesUnderMask {
		body(e)
		return
	}
	done := newLabel()
	for used := 1; used < lanes(); used++ {
		alu.compare(at(e.entry).Offset(used*wordSize), imm(0))
		unless(ifNotEqual, func() {
			body(&edge{e.entry, e.mask, used})
			alu.jump(always, done)
		})
	}
	body(&edge{e.entry, e.mask, lanes()})
	ctx.Label(string(done))
}

// windowTable holds the masks of four lanes, as windows of four words.
var windowTable = []uint64{allBits, allBits, allBits, allBits, 0, 0, 0, 0}

// windowEdge has no register to spare, so each use loads the mask.
func windowEdge(entry reg.Register) *edge {
	return &edge{entry: entry, mask: func() mask { return mask(span{count: 1}.load(at(entry))) }}
}
