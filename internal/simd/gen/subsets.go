package main

import "github.com/mmcloughlin/avo/operand"

// A mask picks among 64 rows, and is looked up subsetBits at a time. These match package simd's.
const (
	subsetBits = 8
	subsets    = 1 << subsetBits
)

var subsetRoutines = []routine{
	{Name: "tabulateSubsets", Params: "table, a Matrix", body: tabulateSubsets},
	{Name: "addSubsets", Params: "dst, table Matrix, masks []uint64", body: addSubsets},
}

// subsetBundle covers 32 columns on either width.
func subsetBundle() int { return byWidth(8, 4) }

// tabulateSubsets doubles the table for each row of a: the subsets with it are those without it, plus it.
func tabulateSubsets() {
	sweep(argument("a.Cols"), 4, func(s span) {
		first, source := address(s.in(load("table.Data.base"))), address(s.in(load("a.Data.base")))
		s.store(at(first), zeros(1))
		to, filled := integer(first), integer(imm(1))
		repeat(load("a.Rows"), 1, func() {
			row, from := s.load(at(source)), integer(first)
			repeat(integer(filled), 1, func() {
				nextRow(to, "table.Stride")
				s.store(at(to), add(s.load(at(from)), row))
				nextRow(from, "table.Stride")
			})
			alu.add(filled, filled)
			nextRow(source, "a.Stride")
		})
	})
}

func addSubsets() {
	step := inBytes(argument("table.Stride"))
	tableStep := integer(step)
	alu.shiftLeft(operand.U8(subsetBits), tableStep)
	sweep(argument("dst.Cols"), subsetBundle(), func(s span) {
		dst, masks, first := address(s.in(load("dst.Data.base"))), load("masks.base"), address(s.in(load("table.Data.base")))
		repeat(load("dst.Rows"), 1, func() {
			sum, mask, table := s.load(at(dst)), integer(at(masks)), integer(first)
			for range 64 / subsetBits {
				entry := integer(mask)
				alu.and(imm(subsets-1), entry)
				alu.mul(step, entry)
				alu.add(table, entry)
				for i := range sum {
					one := span{count: 1, edge: s.edge}
					sum[i : i+1].add(one.load(at(entry).Offset(i * lanes() * wordSize)))
				}
				alu.shiftRight(operand.U8(subsetBits), mask)
				alu.add(tableStep, table)
			}
			s.store(at(dst), sum)
			alu.add(imm(wordSize), masks)
			nextRow(dst, "dst.Stride")
		})
	})
}
