package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

var (
	ctx       *asm.Context // The file being written.
	wide      bool         // Whether that file is AVX-512.
	constants []uint64     // Its read-only data.
)

// byWidth picks the value for the width being emitted.
func byWidth[T any](avx2, avx512 T) T {
	if wide {
		return avx512
	}
	return avx2
}

func lanes() int { return byWidth(4, 8) }

// A vec is a bundle of registers that go through the same instructions, which
// hides each instruction's latency. A bundle of one is shared by all members.
type vec []reg.Register

// A mask is a vec of comparison results.
type mask vec

type instruction = func(...operand.Op)

func (v vec) member(i int) reg.Register { return v[i%len(v)] }

func newVec(count int) vec {
	v := make(vec, count)
	for i := range v {
		v[i] = byWidth(ctx.YMM, ctx.ZMM)()
	}
	return v
}

func newMask(count int) mask {
	if !wide {
		return mask(newVec(count))
	}
	m := make(mask, count)
	for i := range m {
		m[i] = ctx.K()
	}
	return m
}

// update emits op with v as its destination. Sources are in Intel's order.
func (v vec) update(op instruction, sources ...vec) vec {
	for i := range v {
		var operands []operand.Op
		for _, source := range slices.Backward(sources) {
			operands = append(operands, source.member(i))
		}
		op(append(operands, v[i])...)
	}
	return v
}

func longest(sources ...vec) (count int) {
	for _, source := range sources {
		count = max(count, len(source))
	}
	return count
}

func apply(op instruction, sources ...vec) vec {
	return newVec(longest(sources...)).update(op, sources...)
}

func immediate(op instruction, value int) instruction {
	return func(operands ...operand.Op) { op(slices.Insert(operands, 0, operand.Op(operand.U8(value)))...) }
}

func add(a, b vec) vec            { return apply(ctx.VADDPD, a, b) }
func sub(a, b vec) vec            { return apply(ctx.VSUBPD, a, b) }
func mul(a, b vec) vec            { return apply(ctx.VMULPD, a, b) }
func div(a, b vec) vec            { return apply(ctx.VDIVPD, a, b) }
func sqrt(x vec) vec              { return apply(ctx.VSQRTPD, x) }
func and(a, b vec) vec            { return apply(ctx.VANDPD, a, b) }
func or(a, b vec) vec             { return apply(ctx.VORPD, a, b) }
func xor(a, b vec) vec            { return apply(ctx.VXORPD, a, b) }
func addBits(a, b vec) vec        { return apply(ctx.VPADDQ, a, b) }
func subBits(a, b vec) vec        { return apply(ctx.VPSUBQ, a, b) }
func shiftLeft(x vec, n int) vec  { return apply(immediate(ctx.VPSLLQ, n), x) }
func shiftRight(x vec, n int) vec { return apply(immediate(ctx.VPSRLQ, n), x) }
func neg(x vec) vec               { return xor(x, bits(signBit)) }
func abs(x vec) vec               { return and(x, bits(signBit-1)) }
func signOf(x vec) vec            { return and(x, bits(signBit)) }

// atMost and atLeast give x if either operand is NaN.
func atMost(x, limit vec) vec  { return apply(ctx.VMINPD, limit, x) }
func atLeast(x, limit vec) vec { return apply(ctx.VMAXPD, limit, x) }

func round(x vec) vec {
	const nearestQuietly = 8
	if wide {
		return apply(immediate(ctx.VRNDSCALEPD, nearestQuietly), x)
	}
	return apply(func(o ...operand.Op) { ctx.VROUNDPD(operand.U8(nearestQuietly), o[0], o[1]) }, x)
}

// The methods overwrite their receiver. All products are fused.
func (v vec) set(x vec) vec           { return v.update(ctx.VMOVAPD, x) }
func (v vec) add(x vec) vec           { return v.update(ctx.VADDPD, v, x) }
func (v vec) addProduct(a, b vec) vec { return v.update(ctx.VFMADD231PD, a, b) }
func (v vec) subProduct(a, b vec) vec { return v.update(ctx.VFNMADD231PD, a, b) }
func (v vec) mulAdd(a, b vec) vec     { return v.update(ctx.VFMADD213PD, a, b) }
func (v vec) clone() vec              { return newVec(len(v)).set(v) }

// productError returns a·b - product, which is exact if product is a·b rounded.
func productError(a, b, product vec) vec { return product.clone().update(ctx.VFMSUB231PD, a, b) }

func zeros(count int) vec {
	v := newVec(count)
	return v.update(ctx.VXORPD, v, v)
}

// The predicates of VCMPPD. Only those that begin with "not" hold for NaN.
const (
	equal     = 0x00
	notEqual  = 0x04
	less      = 0x11
	lessEqual = 0x12
	notLess   = 0x15
	different = 0x0c
)

func compare(a vec, predicate int, b vec) mask {
	return mask(vec(newMask(longest(a, b))).update(immediate(ctx.VCMPPD, predicate), a, b))
}

func either(a, b mask) mask {
	op := byWidth(ctx.VORPD, func(o ...operand.Op) { ctx.KORB(o[0], o[1], o[2]) })
	return mask(vec(newMask(len(a))).update(op, vec(a), vec(b)))
}

// choose returns a where m holds, and b elsewhere.
func choose(m mask, a, b vec) vec {
	if wide {
		return newVec(len(m)).set(b).update(ctx.VMOVAPD, vec(m), a)
	}
	return apply(func(o ...operand.Op) { ctx.VBLENDVPD(o[0], o[1], o[2], o[3]) }, b, a, vec(m))
}

// keep returns x where m holds, and 0 elsewhere.
func keep(m mask, x vec) vec {
	return apply(byWidth(ctx.VANDPD, func(o ...operand.Op) { ctx.VMOVAPD_Z(o[0], o[1], o[2]) }), vec(m), x)
}

// ifAny emits a body that is skipped unless m holds in some lane.
func ifAny(m mask, body func()) {
	union := m[:1]
	for i := 1; i < len(m); i++ {
		union = either(union, m[i:i+1])
	}
	byWidth(ctx.VTESTPD, ctx.KORTESTB)(union[0], union[0])
	unless(ctx.JEQ, body)
}

// scale returns x·2^floor(n) for |n| ≤ 2044. On AVX2, n must be whole.
func scale(x, n vec) vec {
	if wide {
		return apply(ctx.VSCALEFPD, x, n)
	}
	// Two factors reach beyond the normal exponents, and only the second rounds.
	both := add(n, constant(shifter+2*exponentBias))
	half := shiftRight(both, 1)
	return mul(mul(x, shiftLeft(half, mantissaBits)), shiftLeft(subBits(both, half), mantissaBits))
}

// lookUp overwrites v with the entries that its low four bits pick. Only AVX-512 can.
func (v vec) lookUp(entries [16]float64) vec {
	var words []uint64
	for _, entry := range entries {
		words = append(words, math.Float64bits(entry))
	}
	halves := span{count: 2}.load(table(words...))
	return v.update(ctx.VPERMI2PD, halves[:1], halves[1:])
}

// unzip is the stage of a transposition that pairs rows distance apart.
func unzip(a, b vec, distance int) (even, odd vec) {
	switch {
	case distance == 1:
		return apply(ctx.VUNPCKLPD, a, b), apply(ctx.VUNPCKHPD, a, b)
	case wide:
		return apply(immediate(ctx.VSHUFF64X2, 0x88), a, b), apply(immediate(ctx.VSHUFF64X2, 0xdd), a, b)
	}
	permute := func(o ...operand.Op) { ctx.VPERM2F128(o[0], o[1], o[2], o[3]) }
	return apply(immediate(permute, 0x20), a, b), apply(immediate(permute, 0x31), a, b)
}

// fold adds the members of v.
func fold(v vec) vec {
	if len(v) == 1 {
		return v
	}
	return add(fold(v[:len(v)/2]), fold(v[len(v)/2:]))
}

// totals puts the sum of the lanes of v[i] in lane i. v has one member or one for each lane.
func totals(v vec) vec {
	for distance := 1; distance < lanes(); distance *= 2 {
		var sums vec
		for i := 0; i < len(v); i += 2 {
			sums = append(sums, add(unzip(v[i:i+1], vec{v.member(i + 1)}, distance))...)
		}
		v = sums
	}
	return v
}

func broadcast(source operand.Op) vec {
	v := newVec(1)
	ctx.VBROADCASTSD(source, v[0])
	return v
}

// reciprocal broadcasts 1 over the number at source. A scalar division is the quickest.
func reciprocal(source operand.Mem) vec {
	x := ctx.XMM()
	ctx.VMOVSD(table(math.Float64bits(1)), x)
	ctx.VDIVSD(source, x, x)
	return broadcast(x)
}

func storeFirstLane(dst operand.Mem, v vec) { ctx.VMOVSD(v[0].(reg.Vec).AsX(), dst) }

func bits(word uint64) vec   { return broadcast(table(word)) }
func constant(x float64) vec { return bits(math.Float64bits(x)) }

// table returns the address of words in the read-only data.
func table(words ...uint64) operand.Mem {
	at := 0
	for at < len(constants) && !slices.Equal(constants[at:min(at+len(words), len(constants))], words) {
		at++
	}
	if at == len(constants) {
		constants = append(constants, words...)
	}
	return operand.NewDataAddr(operand.NewStaticSymbol("constants"), at*wordSize)
}

func emitConstants() {
	ctx.StaticGlobal("constants")
	ctx.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, word := range constants {
		ctx.AppendDatum(operand.U64(word))
	}
}
