package main

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A NEON vector is a pair of registers. That makes 16 vectors of four lanes, as AVX2 has,
// so the two share their tiles and bundles. A broadcast has one register for both halves.
const halfSize = 2 * wordSize

// A halfInstruction sets one register from others.
type halfInstruction func(dst reg.Register, sources ...reg.Register)

func (op halfInstruction) onBoth(dst vector, sources ...vector) {
	for half := range dst {
		var registers []reg.Register
		for _, source := range sources {
			registers = append(registers, source[half])
		}
		op(dst[half], registers...)
	}
}

// native is an instruction that Go's assembler knows.
func native(opcode, arrangement string, role func(operand.Op) string) halfInstruction {
	return func(dst reg.Register, sources ...reg.Register) {
		text := opcode
		for _, source := range slices.Backward(sources) {
			text += fmt.Sprintf(" V%s.%s,", read(source), arrangement)
		}
		emit("%s V%s.%s", text, role(dst), arrangement)
	}
}

// encoded is one that it does not know. Each %s in the mnemonic is a register, the destination first.
func encoded(encoding uint32, mnemonic string, role func(operand.Op) string) halfInstruction {
	return func(dst reg.Register, sources ...reg.Register) {
		registers := []any{role(dst)}
		for _, source := range sources {
			registers = append(registers, read(source))
		}
		emit("WORD $%#x // %s", encoding, fmt.Sprintf(mnemonic, registers...))
	}
}

const (
	oneSource  = " v%s.2d, v%s.2d"
	twoSources = " v%s.2d, v%s.2d, v%s.2d"
	byElement  = " v%s.2d, v%s.2d, v%s.d[0]"
)

// A neonUnit remembers where its broadcasts came from, which often saves an instruction.
type neonUnit struct {
	constants map[reg.Register]operand.Mem
	scalars   map[reg.Register]reg.Register // Registers whose first lane holds the number.
}

func neon() backEnd {
	n := neonUnit{map[reg.Register]operand.Mem{}, map[reg.Register]reg.Register{}}
	bitwise := func(opcode string) instruction { return native(opcode, "B16", written).onBoth }
	shift := func(opcode string) func(int) instruction {
		return func(bits int) instruction { return native(fmt.Sprintf("%s $%d,", opcode, bits), "D2", written).onBoth }
	}
	newVector := func() vector { return vector{ctx.XMM(), ctx.XMM()} }
	return backEnd{integerUnit: aarch64Integers(), function: aarch64Function, print: printAarch64, vectorUnit: vectorUnit{
		lanes: 4, tableAlignment: 2, newVector: newVector, newMask: newVector,

		zero:    bitwise("VMOVI $0,"),
		move:    halfInstruction(n.move).onBoth,
		add:     encoded(0x4e60d400, "fadd"+twoSources, written).onBoth,
		sub:     encoded(0x4ee0d400, "fsub"+twoSources, written).onBoth,
		div:     encoded(0x6e60fc00, "fdiv"+twoSources, written).onBoth,
		atMost:  encoded(0x4ee0f400, "fmin"+twoSources, written).onBoth,
		atLeast: encoded(0x4e60f400, "fmax"+twoSources, written).onBoth,
		sqrt:    encoded(0x6ee1f800, "fsqrt"+oneSource, written).onBoth,
		round:   encoded(0x4e618800, "frintn"+oneSource, written).onBoth,
		floor:   encoded(0x4e619800, "frintm"+oneSource, written).onBoth,
		ceil:    encoded(0x4ee18800, "frintp"+oneSource, written).onBoth,

		mul:        n.product(encoded(0x6e60dc00, "fmul"+twoSources, written), encoded(0x4fc09000, "fmul"+byElement, written)),
		addProduct: n.product(native("VFMLA", "D2", updated), encoded(0x4fc01000, "fmla"+byElement, updated)),
		subProduct: n.product(native("VFMLS", "D2", updated), encoded(0x4fc05000, "fmls"+byElement, updated)),
		productError: func(dst vector, s ...vector) {
			encoded(0x6ee0f800, "fneg"+oneSource, written).onBoth(dst, s[2])
			fpu.addProduct(dst, s[0], s[1])
		},
		mulAdd: func(v, a, b vector) vector { // A fused instruction can overwrite only its addend.
			sum := compute(fpu.move, b)
			fpu.addProduct(sum, v, a)
			return sum
		},

		and: bitwise("VAND"), or: bitwise("VORR"), xor: bitwise("VEOR"), either: bitwise("VORR"), keep: bitwise("VAND"),
		addBits: native("VADD", "D2", written).onBoth, subBits: native("VSUB", "D2", written).onBoth,
		shiftLeft: shift("VSHL"), shiftRight: shift("VUSHR"),
		choose: func(dst vector, s ...vector) {
			fpu.move(dst, s[0])
			native("VBSL", "B16", updated).onBoth(dst, s[1], s[2])
		},
		compare: neonCompare, testAny: neonTestAny, unzip: neonUnzip,

		constant: n.constant, broadcast: n.broadcast, reciprocal: n.reciprocal,
		storeFirstLane: func(dst operand.Mem, v vector) { emit("FMOVD F%s, %s", read(v[0]), wordAt(dst)) },
		load:           neonLoad, store: neonStore,
		edgeTable: windowTable, edgeAt: windowEdge,
	}}
}

// move loads a constant afresh, which leaves the vector units free.
func (n neonUnit) move(dst reg.Register, sources ...reg.Register) {
	if m, ok := n.constants[sources[0]]; ok {
		emit("FMOVQ %s, F%s", wordAt(m), written(dst))
	} else {
		native("VMOV", "B16", written)(dst, sources...)
	}
}

func (n neonUnit) constant(word uint64) vector {
	r := ctx.XMM()
	n.constants[r] = table(word, word)
	n.move(r, r)
	return vector{r, r}
}

func (n neonUnit) broadcast(source operand.Mem) vector {
	scalar := ctx.XMM()
	emit("FMOVD %s, F%s", wordAt(source), written(scalar))
	return n.spread(scalar)
}

func (n neonUnit) reciprocal(source operand.Mem) vector {
	divisor, quotient := n.scalars[n.broadcast(source)[0]], ctx.XMM()
	emit("FMOVD $1.0, F%s", written(quotient))
	emit("FDIVD F%s, F%s", read(divisor), updated(quotient))
	return n.spread(quotient)
}

// spread costs nothing if only products use the result: its instruction is then dropped as unread.
func (n neonUnit) spread(scalar reg.Register) vector {
	r := ctx.XMM()
	n.scalars[r] = scalar
	emit("VDUP V%s.D[0], V%s.D2", read(scalar), written(r))
	return vector{r, r}
}

func (n neonUnit) product(ofVectors, withScalar halfInstruction) instruction {
	return halfInstruction(func(dst reg.Register, s ...reg.Register) {
		for i, factor := range s {
			if scalar, ok := n.scalars[factor]; ok {
				withScalar(dst, s[1-i], scalar)
				return
			}
		}
		ofVectors(dst, s...)
	}).onBoth
}

func neonCompare(p predicate) instruction {
	not := encoded(0x6e205800, "mvn v%s.16b, v%s.16b", written).onBoth
	return func(dst vector, s ...vector) {
		switch a, b := s[0], s[1]; p {
		case equal:
			encoded(0x4e60e400, "fcmeq"+twoSources, written).onBoth(dst, a, b)
		case less:
			encoded(0x6ee0e400, "fcmgt"+twoSources, written).onBoth(dst, b, a)
		case lessEqual:
			encoded(0x6e60e400, "fcmge"+twoSources, written).onBoth(dst, b, a)
		case notEqual:
			not(dst, compute(neonCompare(equal), a, b))
		case notLess:
			not(dst, compute(neonCompare(less), a, b))
		case different:
			fpu.or(dst, compute(neonCompare(less), a, b), compute(neonCompare(less), b, a))
		}
	}
}

func neonTestAny(m vector) {
	union := ctx.XMM()
	native("VORR", "B16", written)(union, m...)
	native("VADDP", "D2", written)(union, union, union)
	emit("FMOVD F%s, %s", read(union), valueScratch)
	emit("CMP $0, %s", valueScratch)
}

func neonUnzip(a, b vector, distance int) (even, odd vector) {
	if distance == 1 {
		return compute(native("VZIP1", "D2", written).onBoth, a, b), compute(native("VZIP2", "D2", written).onBoth, a, b)
	}
	return vector{a[0], b[0]}, vector{a[1], b[1]}
}

func neonLoad(source operand.Mem, v vec, e *edge) {
	if e != nil {
		fpu.zero(v[len(v)-1])
	}
	transfer(source, v, e, "FLDPQ", written, func(opcode, memory, registers string) { emit("%s %s, %s", opcode, memory, registers) })
}

func neonStore(dst operand.Mem, v vec, e *edge) {
	transfer(dst, v, e, "FSTPQ", read, func(opcode, memory, registers string) { emit("%s %s, %s", opcode, registers, memory) })
}

// transfer moves a run of vectors to or from memory.
func transfer(m operand.Mem, v vec, e *edge, pairOpcode string, role func(operand.Op) string, move func(opcode, memory, registers string)) {
	base, offset := baseAndOffset(m)
	for i, x := range v {
		place := func(half int) string { return fmt.Sprintf("%d(%s)", offset+(2*i+half)*halfSize, base) }
		if e == nil || i < len(v)-1 || e.used == lanes() {
			move(pairOpcode, place(0), fmt.Sprintf("(F%s, F%s)", role(x[0]), role(x[1])))
			continue
		}
		if e.used >= 2 {
			move("FMOVQ", place(0), "F"+role(x[0]))
		}
		if half := e.used / 2; e.used%2 == 1 {
			move("FMOVD", place(half), "F"+role(x[half]))
		}
	}
}
