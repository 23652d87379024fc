package main

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A tile of a product is lanes() rows by stripVectors vectors. With a row of B
// and an entry of A, that fills the registers of AVX2 and NEON, and most of AVX-512's.
const stripVectors = 3

var matrixRoutines = []routine{
	{Name: "multiply", Params: "p *Product", body: multiply},
	{Name: "matVec", Params: "y []float64, alpha float64, a Matrix, x []float64", body: matVec},
	{Name: "vecMat", Params: "y []float64, alpha float64, x []float64, a Matrix", body: vecMat},
	{Name: "substitute", Params: "trans bool, l, b Matrix", body: substitute},
	{Name: "pack", Params: "dst []float64, src Matrix", body: pack},
	{Name: "transpose", Params: "dst, src Matrix", body: transpose},
}

// keepInside clears the distance of a prefetch unless the place that it reaches is below a limit.
// The memory beyond an array may be untouched, and then each prefetch would walk the page tables.
func keepInside(ahead, reach reg.Register, limit operand.Op) {
	alu.compare(reach, limit)
	unless(ifLess, func() { alu.move(imm(0), ahead) })
}

// endOf returns a local that points just past a slice.
func endOf(base, length operand.Mem) operand.Mem {
	end := ctx.AllocLocal(wordSize)
	alu.move(address(indexed(integer(base), integer(length))), end)
	return end
}

// A product holds the registers that move from strip to strip of a Product.
type product struct {
	self, b, c reg.Register
	a, aEnd    operand.Mem // No registers are left for these.
	aRows      stride
	ahead      reg.Register // From a row of A to the later row that this strip prefetches.
}

func (p product) field(path string) operand.Mem {
	return locate(ctx.Param("p").Dereference(p.self), path)
}

func multiply() {
	p := product{self: load("p"), a: ctx.AllocLocal(wordSize)}
	c, left := ctx.AllocLocal(wordSize), ctx.AllocLocal(wordSize)
	alu.move(integer(p.field("A.base")), p.a)
	p.aEnd = endOf(p.field("A.base"), p.field("A.len"))
	alu.move(integer(p.field("C.base")), c)
	alu.move(integer(p.field("Further")), left)
	p.aRows = newStride(inBytes(p.field("ARowStep")))
	increase := func(local operand.Mem, by reg.Register) {
		alu.add(local, by)
		alu.move(by, local)
	}
	for height := lanes(); height > 0; height /= 2 {
		alu.compare(p.field("Rows"), imm(height))
		unless(ifNotEqual, func() {
			top := newLabel()
			ctx.Label(string(top))
			p.b, p.c, p.ahead = integer(p.field("B.base")), integer(c), times(p.aRows.one, lanes())
			p.strips(height)
			increase(p.a, times(p.aRows.one, height))
			increase(c, times(p.field("CRowStep"), height*wordSize))
			increase(left, integer(imm(-1)))
			alu.compare(left, imm(0))
			alu.jump(ifGreaterEqual, top)
		})
	}
}

func (p product) strips(height int) {
	// A diagonal block needs masks even when it ends a whole strip.
	left := integer(p.field("Cols"))
	alu.sub(p.field("Stair"), left)
	repeat(left, stripVectors*lanes(), func() {
		p.tile(height, stripVectors, nil)
		alu.add(inBytes(p.field("BStripStep")), p.b)
		alu.add(imm(stripVectors*lanes()*wordSize), p.c)
		alu.add(p.aRows.one, p.ahead)
	})
	alu.add(p.field("Stair"), left)
	alu.compare(left, imm(0))
	unless(ifEqual, func() {
		done := newLabel()
		for count := 1; count <= stripVectors; count++ {
			alu.compare(left, imm(lanes()))
			unless(ifGreater, func() {
				p.tile(height, count, edgeEntry(left))
				alu.jump(always, done)
			})
			alu.sub(imm(lanes()), left)
		}
		ctx.Label(string(done))
	})
}

// tile computes height rows by count vectors of C. It reads all of A and B
// before it writes, which lets triangular products work in place.
func (p product) tile(height, count int, edge reg.Register) {
	s := span{count: count}
	if edge != nil {
		s.edge = fpu.edgeAt(edge)
	}
	p.prefetchC(height, count)
	keepInside(p.ahead, address(at(integer(p.a)).Idx(p.ahead, 1)), p.aEnd)
	sums := zeroRows(height, count)
	a, aStep := integer(p.a), inBytes(p.field("AColStep"))
	b, bStep := integer(p.b), inBytes(p.field("BRowStep"))
	byCases(func(s span) {
		repeat(integer(p.field("Depth")), 1, func() {
			row := s.load(at(b))
			alu.prefetch(2, at(a).Idx(p.ahead, 1))
			for i, entry := range p.aRows.rows(a, height) {
				sums[i].addProduct(broadcast(entry), row)
			}
			alu.add(aStep, a)
			alu.add(bStep, b)
		})
	})(s)
	p.store(sums, edge)
}

func (p product) prefetchC(height, count int) {
	const worthwhile = 32 // A shallower tile ends before the lines could arrive.
	alu.compare(p.field("Depth"), imm(worthwhile))
	unless(ifLess, func() {
		c, step := integer(p.c), inBytes(p.field("CRowStep"))
		repeat(integer(imm(height)), 1, func() {
			size := count * lanes() * wordSize
			for offset := 0; offset < size+cacheLine; offset += cacheLine {
				alu.prefetch(1, at(c).Offset(min(offset, size-1)))
			}
			alu.add(step, c)
		})
	})
}

// store writes or adds alpha·sums to C, from the last row up, as a stair narrows that way.
func (p product) store(sums []vec, edge reg.Register) {
	alpha, step := broadcast(p.field("Alpha")), inBytes(p.field("CRowStep"))
	c := times(step, len(sums)-1)
	alu.add(p.c, c)
	write := func(value func(sum vec, s span, dst operand.Mem) vec) {
		for _, row := range slices.Backward(sums) {
			for j := range row {
				s, dst := span{count: 1}, at(c).Offset(j*lanes()*wordSize)
				if edge != nil && j == len(row)-1 {
					s.edge = fpu.edgeAt(integer(edge))
					alu.address(indexed(edge, integer(p.field("Stair"))), edge)
				}
				s.store(dst, value(row[j:j+1], s, dst))
			}
			alu.sub(step, c)
		}
	}
	done := newLabel()
	alu.testBool(p.field("Add"))
	unless(ifEqual, func() {
		write(func(sum vec, s span, dst operand.Mem) vec { return sum.mulAdd(alpha, s.load(dst)) })
		alu.jump(always, done)
	})
	write(func(sum vec, _ span, _ operand.Mem) vec { return mul(sum, alpha) })
	ctx.Label(string(done))
}

// prefetchBytes is how far matVec reads ahead. Short rows side by side do not look like a stream to the hardware.
const prefetchBytes = 4096

func matVec() {
	y, x, a, aStride := load("y.base"), load("x.base"), load("a.Data.base"), strideOf("a.Stride")
	ahead, end := integer(imm(prefetchBytes)), endOf(argument("a.Data.base"), argument("a.Data.len"))
	inBlocks(argument("a.Rows"), lanes(), func(height int) {
		sums := zeros(height)
		keepInside(ahead, address(at(a).Offset(prefetchBytes).Idx(aStride.one, uint8(height))), end)
		sweep(argument("a.Cols"), 1, byCases(func(s span) {
			weights, first := s.load(s.in(x)), address(s.in(a))
			for i, row := range aStride.rows(first, height) {
				sums[i:i+1].addProduct(s.load(row), weights)
			}
			alu.add(ahead, first)
			for _, row := range aStride.rows(first, height) {
				alu.prefetch(1, row)
			}
		}))
		sum, alpha, whole := totals(sums), broadcast(argument("alpha")), span{count: 1}
		if height == 1 {
			storeFirstLane(at(y), sum.mulAdd(alpha, broadcast(at(y))))
		} else {
			whole.store(at(y), sum.mulAdd(alpha, whole.load(at(y))))
		}
		alu.add(imm(height*wordSize), y)
		aStride.advance(a, height)
	})
}

func vecMat() {
	const accumulators = 8 // Enough to hide the latency of two multiply-add units.
	y, aStride := load("y.base"), strideOf("a.Stride")
	sweep(argument("a.Cols"), 4, byCases(func(s span) {
		sums := zeroRows(accumulators/s.count, s.count)
		x, a := load("x.base"), address(s.in(load("a.Data.base")))
		inBlocks(argument("a.Rows"), len(sums), func(height int) {
			for i, row := range aStride.rows(a, height) {
				sums[i].addProduct(s.load(row), broadcast(at(x).Offset(i*wordSize)))
			}
			alu.add(imm(height*wordSize), x)
			aStride.advance(a, height)
		})
		for _, sum := range sums[1:] {
			sums[0].add(sum)
		}
		s.store(s.in(y), sums[0].mulAdd(broadcast(argument("alpha")), s.load(s.in(y))))
	}))
}

// substitute is forward substitution. With trans it starts from the far corner, with negated steps.
func substitute() {
	size, l, b := load("l.Rows"), load("l.Data.base"), load("b.Data.base")
	down, across, bStep := inBytes(argument("l.Stride")), integer(imm(wordSize)), inBytes(argument("b.Stride"))
	alu.testBool(argument("trans"))
	unless(ifEqual, func() {
		alu.move(down, across)
		alu.move(imm(wordSize), down)
		for _, move := range [][2]reg.Register{{l, down}, {l, across}, {b, bStep}} {
			distance := address(at(size).Offset(-1))
			alu.mul(move[1], distance)
			alu.add(distance, move[0])
			alu.mul(imm(-1), move[1])
		}
	})
	columns := newStride(across)
	sweep(argument("b.Cols"), stripVectors, func(s span) {
		var solved []vec
		lRow, bRow, done := integer(l), address(s.in(b)), newLabel()
		for i := range lanes() {
			alu.compare(argument("l.Rows"), imm(i))
			alu.jump(ifEqual, done)
			x, entries := s.load(at(bRow)), columns.rows(lRow, i+1)
			for j, earlier := range solved {
				x.subProduct(broadcast(entries[j]), earlier)
			}
			solved = append(solved, x.mul(reciprocal(entries[i])))
			s.store(at(bRow), x)
			alu.add(down, lRow)
			alu.add(bStep, bRow)
		}
		ctx.Label(string(done))
	})
}

// The copying routines prefetch so many rows ahead. A block's rows are too short for the hardware to do that.
const rowsAhead = 16

// pack reads src along its rows.
func pack() {
	ahead := times(argument("src.Stride"), rowsAhead*wordSize)
	stripBytes := stripVectors * lanes() * wordSize
	dst, src, stripStep := load("dst.base"), load("src.Data.base"), times(argument("src.Rows"), stripBytes)
	end := endOf(argument("src.Data.base"), argument("src.Data.len"))
	repeat(load("src.Rows"), 1, func() {
		keepInside(ahead, address(at(src).Idx(ahead, 1)), end)
		to, later := integer(dst), address(at(src).Idx(ahead, 1))
		sweep(argument("src.Cols"), stripVectors, func(s span) {
			for offset := 0; offset <= s.count*lanes()*wordSize; offset += cacheLine {
				alu.prefetch(1, s.in(later).Offset(offset))
			}
			s.store(at(to), s.load(s.in(src)))
			alu.add(map[int]operand.Op{stripVectors: stripStep, 1: imm(lanes() * wordSize)}[s.count], to)
		})
		alu.add(imm(stripBytes), dst)
		nextRow(src, "src.Stride")
	})
}

// transpose needs both sides to be at least lanes() long.
func transpose() {
	dstStride, srcStride, whole := strideOf("dst.Stride"), strideOf("src.Stride"), span{count: 1}
	corner := func(matrix string, row, col reg.Register) reg.Register {
		offset := integer(row)
		alu.mul(argument(matrix+".Stride"), offset)
		alu.add(col, offset)
		return address(indexed(load(matrix+".Data.base"), offset))
	}
	overlapping("src.Rows", func(i reg.Register) {
		ahead := times(srcStride.one, rowsAhead)
		keepInside(ahead, address(at(i).Offset(rowsAhead)), argument("src.Rows"))
		overlapping("src.Cols", func(j reg.Register) {
			var block []vec
			first := corner("src", i, j)
			for _, row := range srcStride.rows(first, lanes()) {
				block = append(block, whole.load(row))
			}
			alu.add(ahead, first)
			for _, row := range srcStride.rows(first, lanes()) {
				alu.prefetch(1, row)
			}
			for distance := 1; distance < lanes(); distance *= 2 {
				for k := range block {
					if k&distance == 0 {
						block[k], block[k+distance] = unzip(block[k], block[k+distance], distance)
					}
				}
			}
			for k, row := range dstStride.rows(corner("dst", j, i), lanes()) {
				whole.store(row, block[k])
			}
		})
	})
}

// overlapping covers a length with whole vectors, of which the last steps back to fit.
func overlapping(length string, body func(start reg.Register)) {
	start, last, top := integer(imm(-lanes())), load(length), newLabel()
	alu.sub(imm(lanes()), last)
	ctx.Label(string(top))
	alu.add(imm(lanes()), start)
	alu.compare(start, last)
	unless(ifLessEqual, func() { alu.move(last, start) })
	body(start)
	alu.compare(start, last)
	alu.jump(ifLess, top)
}
