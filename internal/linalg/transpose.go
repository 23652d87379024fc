package linalg

import "github.com/gradfit/gradfit/internal/simd"

// tileSide makes a tile and its transpose fit in the level 1 cache together.
const tileSide = 32

// A transposition copies a band of src's columns to dst's rows in each task.
type transposition struct {
	dst, src Matrix
	mirror   bool // dst is src, and only its lower triangle is read.
}

var transpositions = loop[transposition]{task: (*transposition).band}

// Transpose sets dst to srcᵀ. They must not overlap.
func Transpose(dst, src Matrix) { transpose(transposition{dst: dst, src: src}) }

// MirrorLower copies a's lower triangle onto its upper one.
func MirrorLower(a Matrix) { transpose(transposition{dst: a, src: a, mirror: true}) }

func transpose(t transposition) {
	transpositions.run(workersFor(t.src.Rows*t.src.Cols*memoryCost), ceilDiv(t.src.Cols, tileSide), t)
}

func (t *transposition) band(task int) {
	c0, c1 := task*tileSide, min((task+1)*tileSide, t.src.Cols)
	first := 0
	if t.mirror {
		mirrorTile(t.src.Slice(c0, c1, c0, c1))
		first = c1
	}
	for r0 := first; r0 < t.src.Rows; r0 += tileSide {
		r1 := min(r0+tileSide, t.src.Rows)
		simd.Transpose(t.dst.Slice(c0, c1, r0, r1), t.src.Slice(r0, r1, c0, c1))
	}
}

func mirrorTile(a Matrix) {
	for i := range a.Rows {
		for j, v := range a.Row(i)[:i] {
			a.Data[j*a.Stride+i] = v
		}
	}
}
