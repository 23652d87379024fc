package main

import "github.com/mmcloughlin/avo/reg"

// pairHeight rows of a share each load from bT.
const pairHeight = 4

var pairRoutines = []routine{
	distances("squaredDistances", false, func(sum, d, _ vec) { sum.addProduct(d, d) }),
	distances("weightedDistances", true, func(sum, d, weight vec) { sum.addProduct(mul(d, weight), d) }),
	distances("absoluteDistances", false, func(sum, d, _ vec) { sum.add(abs(d)) }),
	{Name: "sumSquaredDifferences", Params: "out, g []float64, a, bT Matrix", body: sumSquaredDifferences},
	{Name: "sumRowDifferences", Params: "out Matrix, g []float64, a, bT Matrix", body: sumRowDifferences},
	{Name: "sumColumnDifferences", Params: "out Matrix, g []float64, a, bT Matrix", body: sumColumnDifferences},
}

// zeroRows returns a block of accumulators.
func zeroRows(height, count int) []vec {
	rows := make([]vec, height)
	for i := range rows {
		rows[i] = zeros(count)
	}
	return rows
}

// distances is the routine that accumulates each pair's differences d over the coordinates.
func distances(name string, weighted bool, accumulate func(sum, d, weight vec)) routine {
	r := routine{Name: name, Params: "dst []float64, a, bT Matrix"}
	if weighted {
		r.Params += ", weights []float64"
	}
	r.body = func() {
		dst, points, aStride := load("dst.base"), load("a.Data.base"), strideOf("a.Stride")
		inBlocks(argument("a.Rows"), pairHeight, func(height int) {
			sweep(argument("bT.Cols"), byWidth(2, 4), func(s span) {
				sums := zeroRows(height, s.count)
				a, b, c := integer(points), address(s.in(load("bT.Data.base"))), integer(imm(0))
				repeat(load("a.Cols"), 1, func() {
					var weight vec
					if weighted {
						weight = broadcast(indexed(load("weights.base"), c))
						alu.add(imm(1), c)
					}
					others := s.load(at(b))
					for i, row := range aStride.rows(a, height) {
						point := broadcast(row)
						for j := range others {
							accumulate(sums[i][j:j+1], sub(point, others[j:j+1]), weight)
						}
					}
					alu.add(imm(wordSize), a)
					nextRow(b, "bT.Stride")
				})
				out := address(s.in(dst))
				for _, sum := range sums {
					s.store(at(out), sum)
					nextRow(out, "bT.Cols")
				}
			})
			aStride.advance(points, height)
			stride{one: inBytes(argument("bT.Cols"))}.advance(dst, height)
		})
	}
	return r
}

// nextRow moves pointer on by the stride at path, and holds no register for it.
func nextRow(pointer reg.Register, path string) { alu.address(indexed(pointer, load(path)), pointer) }

// A pairBlock is a few rows of the tile g, at one coordinate.
type pairBlock struct {
	points  vec          // That coordinate of each of the rows.
	others  reg.Register // Its row of bT.
	g       reg.Register
	gStride stride
}

// eachCoordinate gives body a function that walks the blocks of the next coordinate.
func eachCoordinate(body func(eachBlock func(func(pairBlock)))) {
	column, others, gStride := load("a.Data.base"), load("bT.Data.base"), strideOf("bT.Cols")
	repeat(load("a.Cols"), 1, func() {
		body(func(visit func(pairBlock)) {
			a, g := integer(column), load("g.base")
			inBlocks(argument("a.Rows"), pairHeight, func(height int) {
				var points vec
				for range height {
					points = append(points, broadcast(at(a))...)
					nextRow(a, "a.Stride")
				}
				visit(pairBlock{points, others, g, gStride})
				gStride.advance(g, height)
			})
		})
		alu.add(imm(wordSize), column)
		nextRow(others, "bT.Stride")
	})
}

// eachRow gives visit the entries of g and the differences in span s of each row.
func (b pairBlock) eachRow(s span, visit func(row int, g, d vec)) {
	others := s.load(s.in(b.others))
	for i, row := range b.gStride.rows(address(s.in(b.g)), len(b.points)) {
		visit(i, s.load(row), s.trim(sub(b.points[i:i+1], others)))
	}
}

func addTotal(dst reg.Register, sums vec) {
	storeFirstLane(at(dst), add(totals(fold(sums)), broadcast(at(dst))))
}

func sumSquaredDifferences() {
	out, count := load("out.base"), byWidth(1, 2)
	eachCoordinate(func(eachBlock func(func(pairBlock))) {
		sums := zeros(pairHeight * count)
		eachBlock(func(b pairBlock) {
			sweep(argument("bT.Cols"), count, func(s span) {
				b.eachRow(s, func(row int, g, d vec) { sums[row*count:][:s.count].addProduct(mul(g, d), d) })
			})
		})
		addTotal(out, sums)
		alu.add(imm(wordSize), out)
	})
}

func sumRowDifferences() {
	column, count := ctx.AllocLocal(wordSize), byWidth(1, 2) // No register is left for column.
	alu.move(load("out.Data.base"), column)
	eachCoordinate(func(eachBlock func(func(pairBlock))) {
		out := integer(column)
		eachBlock(func(b pairBlock) {
			sums := zeroRows(len(b.points), count)
			sweep(argument("bT.Cols"), count, func(s span) {
				b.eachRow(s, func(row int, g, d vec) { sums[row][:s.count].addProduct(g, d) })
			})
			for _, sum := range sums {
				addTotal(out, sum)
				nextRow(out, "out.Stride")
			}
		})
		alu.move(address(at(integer(column)).Offset(wordSize)), column)
	})
}

// sumColumnDifferences keeps the sums of a few coordinates in registers all the way down the rows,
// which a narrow tile has many of.
func sumColumnDifferences() {
	sweep(argument("bT.Cols"), byWidth(1, 2), func(s span) {
		out, others, column := address(s.in(load("out.Data.base"))), address(s.in(load("bT.Data.base"))), load("a.Data.base")
		inBlocks(argument("a.Cols"), pairHeight, func(coordinates int) {
			sums, points := zeroRows(coordinates, s.count), make([]vec, coordinates)
			for c := range points {
				points[c] = s.load(at(others))
				nextRow(others, "bT.Stride")
			}
			a, g := integer(column), address(s.in(load("g.base")))
			repeat(load("a.Rows"), 1, func() {
				weights := s.load(at(g))
				for c, sum := range sums {
					sum.addProduct(weights, sub(broadcast(at(a).Offset(c*wordSize)), points[c]))
				}
				nextRow(a, "a.Stride")
				nextRow(g, "bT.Cols")
			})
			for _, sum := range sums {
				s.store(at(out), sub(s.load(at(out)), sum))
				nextRow(out, "out.Stride")
			}
			alu.add(imm(coordinates*wordSize), column)
		})
	})
}
