package simd

import "sync"

// MaskRows is the number of rows that a mask picks among.
const MaskRows = 64

const (
	subsetBits   = 8 // Rows whose subsets share a table. The generator has the same constant.
	subsets      = 1 << subsetBits
	subsetTables = MaskRows / subsetBits
	subsetCols   = 32 // Columns tabulated at once, so that the tables stay in the level 2 cache.
)

type subsetBuffer [subsetTables * subsets * subsetCols]float64

var subsetBuffers = sync.Pool{New: func() any { return new(subsetBuffer) }}

// AddSubsetSums adds to row i of dst those rows of a that the bits of masks[i] pick. a has at most
// MaskRows rows, and no bit beyond them is set.
//
// This is a product with a matrix of zeros and ones, by the method of Four Russians: the sums of all
// subsets of eight rows are tabulated once, and one addition then does the work of eight multiply-adds.
func AddSubsetSums(dst, a Matrix, masks []uint64) {
	checkBounds(&Matrix{len(masks), a.Cols, dst.Stride, dst.Data})
	checkBounds(&a)
	buffer := subsetBuffers.Get().(*subsetBuffer)
	defer subsetBuffers.Put(buffer)
	for from := 0; from < a.Cols; from += subsetCols {
		to := min(from+subsetCols, a.Cols)
		stride := (to - from + MaxLanes - 1) / MaxLanes * MaxLanes
		tables := Matrix{subsetTables * subsets, to - from, stride, buffer[:]}
		for t := range subsetTables {
			rows := a.Slice(min(t*subsetBits, a.Rows), min((t+1)*subsetBits, a.Rows), from, to)
			tabulateSubsets(tables.Slice(t*subsets, (t+1)*subsets, 0, to-from), rows)
		}
		addSubsets(dst.Slice(0, len(masks), from, to), tables, masks)
	}
}

// tabulateSubsetsPlain sets row s of table to the sum of the rows of a that the bits of s pick.
func tabulateSubsetsPlain(table, a Matrix) {
	clear(table.Row(0))
	for i := range a.Rows {
		for s := range 1 << i {
			with, without := table.Row(1<<i+s), table.Row(s)
			for j, v := range a.Row(i) {
				with[j] = without[j] + v
			}
		}
	}
}

// addSubsetsPlain adds to each row of dst one row of each table, as its mask says.
func addSubsetsPlain(dst, tables Matrix, masks []uint64) {
	for i, mask := range masks {
		sum := dst.Row(i)
		for t := range subsetTables {
			for j, v := range tables.Row(t*subsets + int(mask%subsets))[:len(sum)] {
				sum[j] += v
			}
			mask >>= subsetBits
		}
	}
}
