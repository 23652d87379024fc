package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
)

func lanes() int { return fpu.lanes }

// byWidth picks the value for 16 vectors of four lanes (AVX2 and NEON), or for 32 of eight (AVX-512).
func byWidth[T any](narrow, wide T) T {
	if lanes() == 8 {
		return wide
	}
	return narrow
}

// A vec is a bundle of vectors that go through the same instructions, which
// hides each instruction's latency. A bundle of one is shared by all members.
type vec []vector

// A mask is a vec of comparison results.
type mask vec

func (v vec) member(i int) vector { return v[i%len(v)] }

func allocate(count int, newMember func() vector) vec {
	v := make(vec, count)
	for i := range v {
		v[i] = newMember()
	}
	return v
}

func newVec(count int) vec { return allocate(count, fpu.newVector) }

// update emits op with v as its destination.
func (v vec) update(op instruction, sources ...vec) vec {
	for i := range v {
		var members []vector
		for _, source := range sources {
			members = append(members, source.member(i))
		}
		op(v[i], members...)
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

// compute is apply for single vectors.
func compute(op instruction, sources ...vector) vector {
	dst := fpu.newVector()
	op(dst, sources...)
	return dst
}

func add(a, b vec) vec            { return apply(fpu.add, a, b) }
func sub(a, b vec) vec            { return apply(fpu.sub, a, b) }
func mul(a, b vec) vec            { return apply(fpu.mul, a, b) }
func div(a, b vec) vec            { return apply(fpu.div, a, b) }
func and(a, b vec) vec            { return apply(fpu.and, a, b) }
func or(a, b vec) vec             { return apply(fpu.or, a, b) }
func xor(a, b vec) vec            { return apply(fpu.xor, a, b) }
func addBits(a, b vec) vec        { return apply(fpu.addBits, a, b) }
func subBits(a, b vec) vec        { return apply(fpu.subBits, a, b) }
func sqrt(x vec) vec              { return apply(fpu.sqrt, x) }
func round(x vec) vec             { return apply(fpu.round, x) }
func floor(x vec) vec             { return apply(fpu.floor, x) }
func ceil(x vec) vec              { return apply(fpu.ceil, x) }
func shiftLeft(x vec, n int) vec  { return apply(fpu.shiftLeft(n), x) }
func shiftRight(x vec, n int) vec { return apply(fpu.shiftRight(n), x) }
func neg(x vec) vec               { return xor(x, bits(signBit)) }
func abs(x vec) vec               { return and(x, bits(signBit-1)) }
func signOf(x vec) vec            { return and(x, bits(signBit)) }

// atMost and atLeast keep a NaN in x.
func atMost(x, limit vec) vec  { return apply(fpu.atMost, x, limit) }
func atLeast(x, limit vec) vec { return apply(fpu.atLeast, x, limit) }

// The methods overwrite their receiver. All products are fused.
func (v vec) set(x vec) vec           { return v.update(fpu.move, x) }
func (v vec) add(x vec) vec           { return v.update(fpu.add, v, x) }
func (v vec) mul(x vec) vec           { return v.update(fpu.mul, v, x) }
func (v vec) addProduct(a, b vec) vec { return v.update(fpu.addProduct, a, b) }
func (v vec) subProduct(a, b vec) vec { return v.update(fpu.subProduct, a, b) }
func (v vec) clone() vec              { return newVec(len(v)).set(v) }

// mulAdd returns v·a + b, and may spoil v.
func (v vec) mulAdd(a, b vec) (sum vec) {
	for i := range v {
		sum = append(sum, fpu.mulAdd(v[i], a.member(i), b.member(i)))
	}
	return sum
}

// fused returns a·b + c, and spoils nothing.
func fused(a, b, c vec) vec { return newVec(longest(a, b, c)).set(c).addProduct(a, b) }

// productError returns a·b - product, which is exact if product is a·b rounded.
func productError(a, b, product vec) vec { return apply(fpu.productError, a, b, product) }

func zeros(count int) vec { return newVec(count).update(fpu.zero) }

func compare(a vec, p predicate, b vec) mask {
	return mask(allocate(longest(a, b), fpu.newMask).update(fpu.compare(p), a, b))
}

func either(a, b mask) mask {
	return mask(allocate(len(a), fpu.newMask).update(fpu.either, vec(a), vec(b)))
}

// choose returns a where m holds, and b elsewhere.
func choose(m mask, a, b vec) vec { return apply(fpu.choose, vec(m), a, b) }

// keep returns x where m holds, and 0 elsewhere.
func keep(m mask, x vec) vec { return apply(fpu.keep, vec(m), x) }

// ifAny emits a body that is skipped unless m holds in some lane.
func ifAny(m mask, body func()) {
	union := m[:1]
	for i := 1; i < len(m); i++ {
		union = either(union, m[i:i+1])
	}
	fpu.testAny(union[0])
	unless(ifEqual, body)
}

// whileAny repeats body as long as the mask that test returns holds in some lane.
func whileAny(test func() mask, body func(mask)) {
	top := newLabel()
	ctx.Label(string(top))
	m := test()
	ifAny(m, func() {
		body(m)
		alu.jump(always, top)
	})
}

// scale returns x·2^floor(n) for |n| ≤ 2044. Unless that is a single instruction, n must be whole.
func scale(x, n vec) vec {
	if fpu.scale != nil {
		return apply(fpu.scale, x, n)
	}
	// Two factors reach beyond the normal exponents, and only the second rounds.
	both := add(n, constant(shifter+2*exponentBias))
	half := shiftRight(both, 1)
	return mul(mul(x, shiftLeft(half, mantissaBits)), shiftLeft(subBits(both, half), mantissaBits))
}

// lookUp overwrites v with the entries that its low four bits pick.
func (v vec) lookUp(entries [16]float64) vec {
	var words []uint64
	for _, entry := range entries {
		words = append(words, math.Float64bits(entry))
	}
	halves := span{count: 2}.load(table(words...))
	return v.update(fpu.lookUp, halves[:1], halves[1:])
}

// unzip is the stage of a transposition that pairs rows distance apart.
func unzip(a, b vec, distance int) (even, odd vec) {
	even, odd = make(vec, 1), make(vec, 1)
	even[0], odd[0] = fpu.unzip(a[0], b[0], distance)
	return even, odd
}

// fold adds the members of v.
func fold(v vec) vec {
	if len(v) == 1 {
		return v
	}
	return add(fold(v[:len(v)/2]), fold(v[len(v)/2:]))
}

// totals puts the sum of the lanes of v[i] in lane i. v has one member or one for each lane.
func totals(v vec) vec { return acrossLanes(v, add) }

// acrossLanes is totals for any way of combining two numbers.
func acrossLanes(v vec, combine func(a, b vec) vec) vec {
	for distance := 1; distance < lanes(); distance *= 2 {
		var sums vec
		for i := 0; i < len(v); i += 2 {
			sums = append(sums, combine(unzip(v[i:i+1], vec{v.member(i + 1)}, distance))...)
		}
		v = sums
	}
	return v
}

func broadcast(source operand.Mem) vec { return vec{fpu.broadcast(source)} }

// reciprocal broadcasts 1 over the number at source. A scalar division is the quickest.
func reciprocal(source operand.Mem) vec { return vec{fpu.reciprocal(source)} }

func storeFirstLane(dst operand.Mem, v vec) { fpu.storeFirstLane(dst, v[0]) }

func bits(word uint64) vec   { return vec{fpu.constant(word)} }
func constant(x float64) vec { return bits(math.Float64bits(x)) }

const tableName = "constants"

// constants is the read-only data of the file being written.
var constants []uint64

// table returns the address of words in the read-only data.
func table(words ...uint64) operand.Mem {
	at := 0
	for at < len(constants) && !slices.Equal(constants[at:min(at+len(words), len(constants))], words) {
		at += fpu.tableAlignment
	}
	if at >= len(constants) {
		constants = slices.Concat(constants, make([]uint64, at-len(constants)), words)
	}
	return operand.NewDataAddr(operand.NewStaticSymbol(tableName), at*wordSize)
}

func emitConstants() {
	ctx.StaticGlobal(tableName)
	ctx.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, word := range constants {
		ctx.AppendDatum(operand.U64(word))
	}
}
