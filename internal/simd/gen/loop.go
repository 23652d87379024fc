package main

import (
	"fmt"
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

func boolByte(value bool) operand.U8 {
	if value {
		return 1
	}
	return 0
}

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
	alu.move(source, r)
	return r
}

func load(path string) reg.Register { return integer(argument(path)) }

func address(m operand.Mem) reg.Register {
	r := ctx.GP64()
	alu.address(m, r)
	return r
}

func times(source operand.Op, factor int) reg.Register {
	r := integer(source)
	alu.mul(imm(factor), r)
	return r
}

// inBytes converts a count of numbers.
func inBytes(count operand.Op) reg.Register {
	r := integer(count)
	alu.shiftLeft(operand.U8(3), r)
	return r
}

// unless emits a body that is skipped if the condition holds.
func unless(c condition, body func()) {
	skip := newLabel()
	alu.jump(c, skip)
	body()
	ctx.Label(string(skip))
}

// repeat runs body, and takes step from left, as long as left is at least step.
func repeat(left reg.Register, step int, body func()) {
	alu.sub(imm(step), left)
	unless(ifLess, func() {
		top := newLabel()
		ctx.Label(string(top))
		body()
		alu.sub(imm(step), left)
		alu.jump(ifGreaterEqual, top)
	})
	alu.add(imm(step), left)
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
	alu.address(at(base).Idx(s.one, uint8(rows)), base)
}

// A span is a run of count vectors in a row.
type span struct {
	count int
	index reg.Register // In a sweep, the first column.
	edge  *edge        // Nil if the last vector is whole.
}

// edgeEntry returns the edge table's entry for the first used lanes. That for one lane fewer follows it.
func edgeEntry(used reg.Register) reg.Register {
	entry := address(table(fpu.edgeTable...).Offset(lanes() * wordSize))
	alu.sub(inBytes(used), entry)
	return entry
}

// load reads the span, with zeros in unused lanes.
func (s span) load(source operand.Mem) vec { return s.loadInto(newVec(s.count), source) }

func (s span) loadInto(v vec, source operand.Mem) vec {
	s.edge.cases(func(e *edge) { fpu.load(source, v, e) })
	return v
}

func (s span) store(dst operand.Mem, v vec) {
	s.edge.cases(func(e *edge) { fpu.store(dst, slices.Repeat(v, s.count)[:s.count], e) })
}

// byCases makes a body that moves many vectors branch on its edge only once.
func byCases(body func(span)) func(span) {
	return func(s span) { s.edge.cases(func(e *edge) { body(span{s.count, s.index, e}) }) }
}

// in addresses a sweep's span in the row that starts at base.
func (s span) in(base reg.Register) operand.Mem { return indexed(base, s.index) }

// trim clears the unused lanes of a sweep's span.
func (s span) trim(v vec) vec {
	if s.edge == nil {
		return v
	}
	return keep(s.edge.mask(), v)
}

// sweep covers a row with bundles of vectors, then single ones, then a partial one.
func sweep(length operand.Op, bundle int, body func(s span)) {
	sweepBy(length, slices.Compact([]int{bundle, 1}), body)
}

// sweepBy is sweep with bundles of each size in turn, down to 1.
func sweepBy(length operand.Op, bundles []int, body func(s span)) {
	index, left := integer(imm(0)), integer(length)
	for _, count := range bundles {
		repeat(left, count*lanes(), func() {
			body(span{count: count, index: index})
			alu.add(imm(count*lanes()), index)
		})
	}
	alu.compare(left, imm(0))
	unless(ifEqual, func() { body(span{1, index, fpu.edgeAt(edgeEntry(left))}) })
}
