package main

import (
	"bytes"
	"log"
	"math"
	"slices"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// amd64 is what AVX2 and AVX-512 share.
func amd64(vectorRegisters reg.Index) backEnd {
	return backEnd{
		integerUnit: amd64Integers(),
		vectorUnit:  amd64Vectors(),
		function: func(body func()) {
			body()
			ctx.VZEROUPPER()
			ctx.RET()
		},
		print: func(file *ir.File) []byte {
			for _, f := range file.Functions() {
				foldLoads(f)
				if err := pass.Compile.Execute(&ir.File{Sections: []ir.Section{f}}); err != nil {
					log.Fatalf("%s: %v", f.Name, err)
				}
				f.Nodes = slices.DeleteFunc(f.Nodes, isSelfMove)
				for _, id := range f.Allocation { // avo would hand AVX2 code registers that only AVX-512 has.
					if id.Kind() == reg.KindVector && id.Index() >= vectorRegisters {
						log.Fatalf("%s needs more than %d vector registers", f.Name, vectorRegisters)
					}
				}
			}
			return printFile(file)
		},
	}
}

// foldLoads lets arithmetic read memory itself, where it follows a load that nothing else reads.
// With an index in the address, the processor would split the two again.
func foldLoads(f *ir.Function) {
	reads := map[reg.ID]int{}
	for _, i := range f.Instructions() {
		for _, r := range i.InputRegisters() {
			reads[r.ID()]++
		}
	}
	for k := len(f.Nodes) - 2; k >= 0; k-- {
		load, isLoad := f.Nodes[k].(*ir.Instruction)
		next, isNext := f.Nodes[k+1].(*ir.Instruction)
		if !isLoad || !isNext || load.Opcode != "VMOVUPD" || len(load.Operands) != 2 {
			continue
		}
		source, isMemory := load.Operands[0].(operand.Mem)
		if !isMemory || source.Index != nil || reads[load.OutputRegisters()[0].ID()] != 1 {
			continue
		}
		if next.Opcode == "VFMADD213PD" && next.Operands[1] == load.Operands[1] { // The form in which a factor may be in memory.
			next.Opcode = "VFMADD132PD"
			next.Operands[0], next.Operands[1] = next.Operands[1], next.Operands[0]
			next.Inputs[0], next.Inputs[1] = next.Inputs[1], next.Inputs[0]
		}
		foldable := []string{"VADDPD", "VSUBPD", "VMULPD", "VDIVPD", "VFMADD132PD", "VFMADD231PD"}
		if slices.Contains(foldable, next.Opcode) && next.Operands[0] == load.Operands[1] {
			next.Operands[0], next.Inputs[0] = source, source
			f.Nodes = slices.Delete(f.Nodes, k, k+1)
		}
	}
}

// isSelfMove tells a copy whose two registers were allocated as one. avo drops only those of integers.
func isSelfMove(node ir.Node) bool {
	i, ok := node.(*ir.Instruction)
	return ok && i.Opcode == "VMOVAPD" && len(i.Operands) == 2 && i.Operands[0].Asm() == i.Operands[1].Asm()
}

func printFile(file *ir.File) []byte {
	check(pass.IncludeTextFlagHeader(file))
	_, text, _ := bytes.Cut(must(printer.NewGoAsm(printer.Config{}).Print(file)), []byte("\n\n")) // avo's own header
	return text
}

func amd64Integers() integerUnit {
	jumps := [...]func(operand.Op){
		always: ctx.JMP, ifEqual: ctx.JEQ, ifNotEqual: ctx.JNE,
		ifLess: ctx.JLT, ifLessEqual: ctx.JLE, ifGreater: ctx.JGT, ifGreaterEqual: ctx.JGE,
	}
	return integerUnit{
		move: ctx.MOVQ, address: ctx.LEAQ, add: ctx.ADDQ, sub: ctx.SUBQ, and: ctx.ANDQ,
		compare:    ctx.CMPQ,
		shiftLeft:  func(bits, dst operand.Op) { ctx.SHLQ(bits, dst) },
		shiftRight: func(bits, dst operand.Op) { ctx.SHRQ(bits, dst) },
		mul: func(source, dst operand.Op) {
			if operand.IsIMM32(source) {
				ctx.IMUL3Q(source, dst, dst)
			} else {
				ctx.IMULQ(source, dst)
			}
		},
		testBool:  func(m operand.Mem) { ctx.CMPB(m, operand.U8(0)) },
		storeBool: func(value bool, m operand.Mem) { ctx.MOVB(boolByte(value), m) },
		jump:      func(c condition, to operand.LabelRef) { jumps[c](to) },
		prefetch: func(cacheLevel int, line operand.Mem) {
			[]func(operand.Op){1: ctx.PREFETCHT0, 2: ctx.PREFETCHT1}[cacheLevel](line)
		},
	}
}

// avx adapts one of avo's instructions, whose operands run from the last source to the destination.
func avx(op func(...operand.Op), immediate ...operand.U8) instruction {
	return func(dst vector, sources ...vector) {
		var operands []operand.Op
		for _, value := range immediate {
			operands = append(operands, value)
		}
		for _, source := range slices.Backward(sources) {
			operands = append(operands, source[0])
		}
		op(append(operands, dst[0])...)
	}
}

// three and four adapt those of avo's instructions that have only one form.
func three(op func(a, b, c operand.Op)) func(...operand.Op) {
	return func(o ...operand.Op) { op(o[0], o[1], o[2]) }
}

func four(op func(a, b, c, d operand.Op)) func(...operand.Op) {
	return func(o ...operand.Op) { op(o[0], o[1], o[2], o[3]) }
}

// The immediates that round without raising an exception.
const toNearest, downward, upward = 8, 9, 10

func amd64Vectors() vectorUnit {
	predicates := [...]operand.U8{equal: 0x00, notEqual: 0x04, less: 0x11, lessEqual: 0x12, notLess: 0x15, different: 0x0c}
	spread := func(source operand.Op) vector {
		v := fpu.newVector()
		ctx.VBROADCASTSD(source, v[0])
		return v
	}
	return vectorUnit{
		tableAlignment: 1,

		move: avx(ctx.VMOVAPD), sqrt: avx(ctx.VSQRTPD),
		add: avx(ctx.VADDPD), sub: avx(ctx.VSUBPD), mul: avx(ctx.VMULPD), div: avx(ctx.VDIVPD),
		addProduct: avx(ctx.VFMADD231PD), subProduct: avx(ctx.VFNMADD231PD),
		and: avx(ctx.VANDPD), or: avx(ctx.VORPD), xor: avx(ctx.VXORPD),
		addBits: avx(ctx.VPADDQ), subBits: avx(ctx.VPSUBQ),

		zero:       func(dst vector, _ ...vector) { fpu.xor(dst, dst, dst) },
		atMost:     func(dst vector, s ...vector) { avx(ctx.VMINPD)(dst, s[1], s[0]) }, // A NaN gives the second source.
		atLeast:    func(dst vector, s ...vector) { avx(ctx.VMAXPD)(dst, s[1], s[0]) },
		shiftLeft:  func(bits int) instruction { return avx(ctx.VPSLLQ, operand.U8(bits)) },
		shiftRight: func(bits int) instruction { return avx(ctx.VPSRLQ, operand.U8(bits)) },
		compare:    func(p predicate) instruction { return avx(ctx.VCMPPD, predicates[p]) },
		productError: func(dst vector, s ...vector) {
			fpu.move(dst, s[2])
			avx(ctx.VFMSUB231PD)(dst, s[0], s[1])
		},
		mulAdd: func(v, a, b vector) vector {
			avx(ctx.VFMADD213PD)(v, a, b)
			return v
		},

		constant:  func(word uint64) vector { return spread(table(word)) },
		broadcast: func(source operand.Mem) vector { return spread(source) },
		reciprocal: func(source operand.Mem) vector {
			x := ctx.XMM()
			ctx.VMOVSD(table(math.Float64bits(1)), x)
			ctx.VDIVSD(source, x, x)
			return spread(x)
		},
		storeFirstLane: func(dst operand.Mem, v vector) { ctx.VMOVSD(lowHalf(v[0]), dst) },
	}
}

func avx2() backEnd {
	b := amd64(16)
	u := &b.vectorUnit
	u.lanes = 4
	u.newVector = func() vector { return vector{ctx.YMM()} }
	u.newMask, u.either, u.keep = u.newVector, u.or, u.and
	rounding := three(ctx.VROUNDPD)
	u.round, u.floor, u.ceil = avx(rounding, toNearest), avx(rounding, downward), avx(rounding, upward)
	u.choose = func(dst vector, s ...vector) { avx(four(ctx.VBLENDVPD))(dst, s[2], s[1], s[0]) }
	u.testAny = func(m vector) { ctx.VTESTPD(m[0], m[0]) }
	lowHalves := func(dst vector, s ...vector) { ctx.VINSERTF128(operand.U8(1), lowHalf(s[1][0]), s[0][0], dst[0]) }
	u.unzip = unzipWith(lowHalves, avx(four(ctx.VPERM2F128), 0x31))
	u.load, u.store = loadAndStore(loadLanes, storeLanes)
	u.edgeTable, u.edgeAt = windowTable, windowEdge
	return b
}

func lowHalf(v reg.Register) reg.Register { return v.(reg.Vec).AsX() }

func loadLanes(m operand.Mem, v reg.Register, e *edge) {
	if e.used == 3 {
		ctx.VBROADCASTSD(m.Offset(2*wordSize), v)
		ctx.VINSERTF128(operand.U8(0), m, v, v)
		ctx.VANDPD(at(e.entry), v, v)
		return
	}
	ctx.VXORPD(v, v, v) // avo does not know that writing the low half clears the other.
	moveLowLanes(e, m, lowHalf(v))
}

func storeLanes(m operand.Mem, v reg.Register, e *edge) {
	if moveLowLanes(e, lowHalf(v), m); e.used == 3 {
		high := ctx.XMM()
		ctx.VEXTRACTF128(operand.U8(1), v, high)
		ctx.VMOVSD(high, m.Offset(2*wordSize))
	}
}

func moveLowLanes(e *edge, from, to operand.Op) {
	if e.used == 1 {
		ctx.VMOVSD(from, to)
	} else {
		ctx.VMOVUPD(from, to)
	}
}

func avx512() backEnd {
	b := amd64(32)
	u := &b.vectorUnit
	u.lanes = 8
	u.newVector = func() vector { return vector{ctx.ZMM()} }
	u.newMask = func() vector { return vector{ctx.K()} }
	u.either, u.keep = avx(three(ctx.KORB)), avx(three(ctx.VMOVAPD_Z))
	u.round, u.floor, u.ceil = avx(ctx.VRNDSCALEPD, toNearest), avx(ctx.VRNDSCALEPD, downward), avx(ctx.VRNDSCALEPD, upward)
	u.scale, u.lookUp = avx(ctx.VSCALEFPD), avx(ctx.VPERMI2PD)
	u.choose = func(dst vector, s ...vector) {
		u.move(dst, s[2])
		u.move(dst, s[0], s[1]) // Under the mask.
	}
	u.testAny = func(m vector) { ctx.KORTESTB(m[0], m[0]) }
	u.unzip = unzipWith(avx(ctx.VSHUFF64X2, 0x88), avx(ctx.VSHUFF64X2, 0xdd))
	u.movesUnderMask = true
	u.load, u.store = loadAndStore(
		func(m operand.Mem, v reg.Register, e *edge) { ctx.VMOVUPD_Z(m, e.mask()[0][0], v) },
		func(m operand.Mem, v reg.Register, e *edge) { ctx.VMOVUPD(v, e.mask()[0][0], m) },
	)
	u.edgeTable = []uint64{0xff, 0x7f, 0x3f, 0x1f, 0xf, 7, 3, 1, 0}
	u.edgeAt = func(entry reg.Register) *edge {
		m := mask{u.newMask()}
		ctx.KMOVB(at(entry), m[0][0])
		return &edge{entry: entry, mask: func() mask { return m }}
	}
	return b
}

// unzipWith takes the shuffles that pick the even and the odd pairs of lanes.
func unzipWith(evenPairs, oddPairs instruction) func(a, b vector, distance int) (even, odd vector) {
	return func(a, b vector, distance int) (even, odd vector) {
		if distance == 1 {
			return compute(avx(ctx.VUNPCKLPD), a, b), compute(avx(ctx.VUNPCKHPD), a, b)
		}
		return compute(evenPairs, a, b), compute(oddPairs, a, b)
	}
}

// A mover takes a vector to or from memory.
type mover func(operand.Mem, reg.Register, *edge)

// loadAndStore takes the movers for a vector that is not whole.
func loadAndStore(loadPart, storePart mover) (load, store func(operand.Mem, vec, *edge)) {
	run := func(whole, part mover) func(operand.Mem, vec, *edge) {
		return func(m operand.Mem, v vec, e *edge) {
			for i := range v {
				move := whole
				if e != nil && i == len(v)-1 && e.used != lanes() {
					move = part
				}
				move(m.Offset(i*lanes()*wordSize), v[i][0], e)
			}
		}
	}
	return run(func(m operand.Mem, v reg.Register, _ *edge) { ctx.VMOVUPD(m, v) }, loadPart),
		run(func(m operand.Mem, v reg.Register, _ *edge) { ctx.VMOVUPD(v, m) }, storePart)
}
