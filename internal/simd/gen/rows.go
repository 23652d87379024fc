package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

var rowRoutines = []routine{
	{Name: "repeatEach", Params: "dst, x []float64, count int", body: repeatEach},
	{Name: "rowMax", Params: "dst []float64, a Matrix", body: rowMax},
	{Name: "gatherRows", Params: "dst, table []float64, rows []int, cols int", body: gatherRows},
	{Name: "scatterRows", Params: "table, src []float64, rows []int, cols int", body: scatterRows},
	{Name: "prefetch", Params: "x []float64", body: prefetch},
	reduction("fractions", "x", func(sum vec, v []vec) { sum.add(abs(sub(v[0], round(v[0])))) }),
}

// repeatEach writes whole vectors, so it runs on into the next row, and past the last.
func repeatEach() {
	dst, x, step, whole := load("dst.base"), load("x.base"), inBytes(argument("count")), span{count: 1}
	rows := func(write func(v vec)) {
		repeat(load("x.len"), 1, func() {
			write(broadcast(at(x)))
			alu.add(imm(wordSize), x)
			alu.add(step, dst)
		})
	}
	done := newLabel()
	for vectors := 1; vectors <= 3; vectors++ {
		alu.compare(step, imm(vectors*lanes()*wordSize))
		unless(ifGreater, func() {
			rows(func(v vec) { span{count: vectors}.store(at(dst), v) })
			alu.jump(always, done)
		})
	}
	rows(func(v vec) {
		to, left := integer(dst), load("count")
		alu.add(imm(lanes()-1), left)
		repeat(left, lanes(), func() {
			whole.store(at(to), v)
			alu.add(imm(lanes()*wordSize), to)
		})
	})
	ctx.Label(string(done))
}

// rowMax takes the least of the negated numbers, as that keeps a NaN in the fewest instructions.
func rowMax() {
	dst, a, aStride := load("dst.base"), load("a.Data.base"), strideOf("a.Stride")
	inBlocks(argument("a.Rows"), lanes(), func(height int) {
		least := newVec(height).set(constant(math.Inf(1)))
		sweep(argument("a.Cols"), 1, byCases(func(s span) {
			for i, row := range aStride.rows(address(s.in(a)), height) {
				lesser := minimum(least[i:i+1], neg(s.load(row)))
				if s.edge != nil {
					lesser = choose(s.edge.mask(), lesser, least[i:i+1])
				}
				least[i : i+1].set(lesser)
			}
		}))
		if largest := neg(acrossLanes(least, minimum)); height == 1 {
			storeFirstLane(at(dst), largest)
		} else {
			span{count: 1}.store(at(dst), largest)
		}
		alu.add(imm(height*wordSize), dst)
		aStride.advance(a, height)
	})
}

func gatherRows() {
	eachListedRow("dst", func(s span, own, listed operand.Mem) { s.store(own, s.load(listed)) })
}

func scatterRows() {
	eachListedRow("src", func(s span, own, listed operand.Mem) { s.store(listed, s.load(own).add(s.load(listed))) })
}

// eachListedRow pairs the rows of the named matrix with those listed of the table, a span of columns at a time.
func eachListedRow(matrix string, body func(s span, own, listed operand.Mem)) {
	step := inBytes(argument("cols"))
	sweepBy(argument("cols"), []int{4, 2, 1}, byCases(func(s span) {
		own, table, rows := address(s.in(load(matrix+".base"))), address(s.in(load("table.base"))), load("rows.base")
		listed := func(ahead int) operand.Mem {
			row := integer(at(rows).Offset(ahead * wordSize))
			alu.mul(step, row)
			alu.add(table, row)
			return at(row)
		}
		move := func() {
			body(s, at(own), listed(0))
			alu.add(imm(wordSize), rows)
			alu.add(step, own)
		}
		left := load("rows.len")
		alu.sub(imm(rowsAhead), left)
		repeat(left, 1, func() {
			later := listed(rowsAhead)
			for offset := 0; offset < s.count*lanes()*wordSize; offset += cacheLine {
				alu.prefetch(1, later.Offset(offset))
			}
			move()
		})
		alu.add(imm(rowsAhead), left)
		repeat(left, 1, move)
	}))
}

func prefetch() {
	x := load("x.base")
	repeat(load("x.len"), cacheLine/wordSize, func() {
		alu.prefetch(2, at(x))
		alu.add(imm(cacheLine), x)
	})
}
