package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	wordSize  = 8
	cacheLine = 64
)

var labels int

func newLabel() operand.LabelRef {
	labels++
	return operand.LabelRef(fmt.Sprint("L", labels))
}

func imm(n int) operand.Op { return operand.I32(n) }

func at(base reg.Register) operand.Mem { return operand.Mem{Base: base} }

// indexed addresses base[index].
func indexed(base, index reg.Register) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: wordSize}
}

// argument locates an argument, or a part of one such as "a.Data.base" or "x.len".
func argument(path string) operand.Mem {
	name, parts, _ := strings.Cut(path, ".")
	return locate(ctx.Param(name), parts)
}

func locate(c gotypes.Component, path string) operand.Mem {
	for part := range strings.SplitSeq(path, ".") {
		switch part {
		case "":
		case "base":
			c = c.Base()
		case "len":
			c = c.Len()
		default:
			c = c.Field(part)
		}
	}
	return must(c.Resolve()).Addr
}

func result() operand.Mem { return locate(ctx.ReturnIndex(0), "") }

// integer copies source to a new register.
func integer(source operand.Op) reg.Register {
	r := ctx.GP64()
	ctx.MOVQ(source, r)
	return r
}

func load(path string) reg.Register { return integer(argument(path)) }

func address(m operand.Mem) reg.Register {
	r := ctx.GP64()
	ctx.LEAQ(m, r)
	return r
}

// inBytes converts a count of numbers.
func inBytes(count operand.Op) reg.Register {
	r := integer(count)
	ctx.SHLQ(operand.U8(3), r)
	return r
}

// unless emits a body that jump skips.
func unless(jump func(operand.Op), body func()) {
	skip := newLabel()
	jump(skip)
	body()
	ctx.Label(string(skip))
}

// repeat runs body, and takes step from left, as long as left is at least step.
func repeat(left reg.Register, step int, body func()) {
	ctx.SUBQ(imm(step), left)
	unless(ctx.JLT, func() {
		top := newLabel()
		ctx.Label(string(top))
		body()
		ctx.SUBQ(imm(step), left)
		ctx.JGE(top)
	})
	ctx.ADDQ(imm(step), left)
}

// inBlocks covers count rows with blocks of the given height, then one by one.
func inBlocks(count operand.Op, height int, body func(height int)) {
	left := integer(count)
	for _, h := range slices.Compact([]int{height, 1}) {
		repeat(left, h, func() { body(h) })
	}
}

// A stride addresses up to eight rows from one pointer.
type stride struct{ one, three reg.Register }

func newStride(bytes reg.Register) stride {
	return stride{bytes, address(operand.Mem{Base: bytes, Index: bytes, Scale: 2})}
}

func strideOf(path string) stride { return newStride(inBytes(argument(path))) }

func (s stride) rows(base reg.Register, count int) []operand.Mem {
	rows := []operand.Mem{at(base), at(base).Idx(s.one, 1), at(base).Idx(s.one, 2), at(base).Idx(s.three, 1)}
	if count <= len(rows) {
		return rows[:count]
	}
	return append(rows, s.rows(address(at(base).Idx(s.one, 4)), count-len(rows))...)
}

// advance moves base on by 1, 2, 4 or 8 rows.
func (s stride) advance(base reg.Register, rows int) {
	ctx.LEAQ(at(base).Idx(s.one, uint8(rows)), base)
}

// A span is a run of count vectors in a row.
type span struct {
	count int
	index reg.Register // In a sweep, the first column.
	edge  func() mask  // The lanes in use of the last vector; nil if all are.
}

// edgeEntry returns the address of the mask of the first used lanes. The mask of one lane fewer follows it.
func edgeEntry(used reg.Register) reg.Register {
	// AVX-512 reads one word of bits; AVX2 reads a window of four words.
	const set = math.MaxUint64
	entries := byWidth([]uint64{set, set, set, set, 0, 0, 0, 0}, []uint64{0xff, 0x7f, 0x3f, 0x1f, 0xf, 7, 3, 1, 0})
	entry := address(table(entries...).Offset(lanes() * wordSize))
	ctx.SUBQ(inBytes(used), entry)
	return entry
}

func edgeAt(entry reg.Register) func() mask {
	if !wide { // There is no register to spare, so each use loads the mask.
		return func() mask { return mask(span{count: 1}.load(at(entry))) }
	}
	m := newMask(1)
	ctx.KMOVB(at(entry), m[0])
	return func() mask { return m }
}

func (s span) masked(i int) bool { return s.edge != nil && i == s.count-1 }

// load reads the span, with zeros in unused lanes.
func (s span) load(source operand.Mem) vec {
	v := newVec(s.count)
	for i, r := range v {
		switch from := source.Offset(i * lanes() * wordSize); {
		case !s.masked(i):
			ctx.VMOVUPD(from, r)
		case wide:
			ctx.VMOVUPD_Z(from, s.edge()[0], r)
		default:
			ctx.VMASKMOVPD(from, s.edge()[0], r)
		}
	}
	return v
}

func (s span) store(dst operand.Mem, v vec) {
	for i := range s.count {
		switch to := dst.Offset(i * lanes() * wordSize); {
		case !s.masked(i):
			ctx.VMOVUPD(v.member(i), to)
		case wide:
			ctx.VMOVUPD(v.member(i), s.edge()[0], to)
		default:
			ctx.VMASKMOVPD(v.member(i), s.edge()[0], to)
		}
	}
}

// in addresses a sweep's span in the row that starts at base.
func (s span) in(base reg.Register) operand.Mem { return indexed(base, s.index) }

// trim clears the unused lanes of a sweep's span.
func (s span) trim(v vec) vec {
	if s.edge == nil {
		return v
	}
	return keep(s.edge(), v)
}

// sweep covers a row with bundles of vectors, then single ones, then a partial one.
func sweep(length operand.Op, bundle int, body func(s span)) {
	index, left := integer(imm(0)), integer(length)
	for _, count := range slices.Compact([]int{bundle, 1}) {
		repeat(left, count*lanes(), func() {
			body(span{count: count, index: index})
			ctx.ADDQ(imm(count*lanes()), index)
		})
	}
	unless(ctx.JEQ, func() { body(span{1, index, edgeAt(edgeEntry(left))}) }) // repeat left the flags of left
}
