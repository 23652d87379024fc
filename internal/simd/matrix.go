package simd

// Matrix is a row-major view: entry (i, j) is Data[i*Stride+j].
type Matrix struct {
	Rows, Cols, Stride int
	Data               []float64
}

// Row returns row i, without a copy.
func (m Matrix) Row(i int) []float64 {
	if m.Cols == 0 {
		return nil
	}
	return m.Data[i*m.Stride:][:m.Cols]
}

// Slice returns rows r0 to r1 of columns c0 to c1, ends excluded, without a copy.
func (m Matrix) Slice(r0, r1, c0, c1 int) Matrix {
	return Matrix{r1 - r0, c1 - c0, m.Stride, m.Data[min(r0*m.Stride+c0, len(m.Data)):]}
}

// A Product is C = Alpha·A·B for a few rows of C. Steps count numbers, not bytes.
type Product struct {
	Rows        int // A power of two, at most Lanes.
	Further     int // How many more such blocks of rows follow.
	Cols, Depth int
	Alpha       float64
	Add         bool // Add to C instead of overwriting it.

	// Stair is 1 if C ends at a diagonal, so that each row stops one column before
	// the next; else it is 0. The stair must not straddle a multiple of Lanes.
	Stair int

	A, B, C              []float64
	ARowStep, AColStep   int
	BRowStep, BStripStep int // B is cut into strips of StripWidth columns.
	CRowStep             int
}

// An Opcode is the arithmetic of an [Instruction]. No product is fused, so every level gives the same bits.
type Opcode int

// An Instruction is a step of [Code]. Its result and its operands are the vectors that begin at these positions.
type Instruction struct {
	Op           Opcode
	Dst, A, B, C int
}

// A Mixer multiplies rows of MaxLanes numbers by a square matrix. It is for small products that are repeated many times.
type Mixer struct {
	dst, origin, memory, matrix, weights []float64
	rows                                 []int
}
