// Package vecchia approximates a Gaussian process by conditioning each row on a few near ones, as in
// Vecchia (1988). Each such block is a small factorisation, and a batch of them runs side by side in the
// lanes of the vector routines. Kernels are evaluated and differentiated by package graph.
package vecchia

import (
	"math"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/models/gp/internal/kdtree"
)

// Blocks lists conditionals. Each has Size rows: the neighbours, and last the row that is conditioned on them.
type Blocks struct {
	Size int
	Rows []int32 // Absent where a row has too few neighbours.
}

// Absent marks a place in a block that holds no row.
const Absent = -1

// Count is the number of blocks.
func (b Blocks) Count() int { return len(b.Rows) / b.Size }

// At gives the rows of block i.
func (b Blocks) At(i int) []int32 { return b.Rows[i*b.Size:][:b.Size] }

// An Index finds neighbours among points that are in max-min or random order. It has a tree of all of them,
// of the first half, and so on. It may be used from several goroutines.
type Index struct {
	points graph.Array
	trees  []func() *kdtree.Tree
}

// NewIndex takes points in whose columns equal steps matter equally.
func NewIndex(points graph.Array) *Index {
	x := &Index{points: points}
	for n, width := points.Shape.Rows(), points.Shape.Cols(); n > 0; n /= 2 {
		x.trees = append(x.trees, sync.OnceValue(func() *kdtree.Tree { return kdtree.New(points.Data[:n*width], width) }))
	}
	return x
}

// Earlier conditions each of the given rows on the nearest of the rows before it.
func (x *Index) Earlier(rows []int, neighbours int) Blocks {
	return findBlocks(len(rows), neighbours, func(i int, block []int32, buffer []kdtree.Neighbour) {
		level := 0 // The smallest tree that has all the earlier rows.
		for level+1 < len(x.trees) && x.points.Shape.Rows()>>(level+1) >= rows[i] {
			level++
		}
		place(block, x.trees[level]().Nearest(kdtree.Query{Point: x.points.Row(rows[i]), Count: neighbours, Before: rows[i]}, buffer))
		block[neighbours] = int32(rows[i])
	})
}

// Around conditions new points, which count on from the last row, on rows alone. At least half of the
// neighbours are the nearest. The others come from ever thinner prefixes of the rows, and reach farther: the
// nearest to a point in a gap all lie on one side of it.
func (x *Index) Around(points graph.Array, neighbours int) Blocks {
	const thinning, mostPrefixes = 3, 3 // Each prefix has 1/2³ of the rows of the one before.
	n, prefixes := x.points.Shape.Rows(), 0
	for prefixes < mostPrefixes && n>>(thinning*(prefixes+1)) >= neighbours {
		prefixes++
	}
	each := neighbours / 2 / mostPrefixes
	return findBlocks(points.Shape.Rows(), neighbours, func(i int, block []int32, buffer []kdtree.Neighbour) {
		block[neighbours] = int32(n + i)
		q := kdtree.Query{Point: points.Row(i), Count: neighbours - prefixes*each, Before: n}
		for prefix := range prefixes + 1 {
			found := x.trees[thinning*prefix]().Nearest(q, buffer)
			if len(found) == 0 {
				break
			}
			place(block, found)
			block, q.Count, q.From = block[len(found):], each, math.Nextafter(found[len(found)-1].SquaredDistance, math.Inf(1))
		}
	})
}

func place(block []int32, found []kdtree.Neighbour) {
	for i, neighbour := range found {
		block[i] = neighbour.Row
	}
}

func findBlocks(count, neighbours int, find func(i int, block []int32, buffer []kdtree.Neighbour)) Blocks {
	const perTask = 256
	b := Blocks{neighbours + 1, slices.Repeat([]int32{Absent}, count*(neighbours+1))}
	parallel.Run(parallel.Workers(), (count+perTask-1)/perTask, func(_, task int) {
		buffer := make([]kdtree.Neighbour, neighbours)
		for i := task * perTask; i < min((task+1)*perTask, count); i++ {
			find(i, b.At(i), buffer)
		}
	})
	return b
}
