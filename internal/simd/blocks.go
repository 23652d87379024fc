package simd

// These are the building blocks of package linalg.

// MaxLanes and MaxStripWidth bound Lanes and StripWidth at every level.
const (
	MaxLanes      = 8
	MaxStripWidth = stripVectors * MaxLanes

	narrowLanes  = 4
	stripVectors = 3
)

// Lanes returns the length of a vector, which is also the height of a product's tile.
func Lanes() int {
	if level == AVX512 {
		return MaxLanes
	}
	return narrowLanes
}

// StripWidth returns the width of a product's tile.
func StripWidth() int { return stripVectors * Lanes() }

// Multiply computes p strip by strip, from the left. It reads all that a strip
// needs before it writes that strip, so C may overlap A or B. Cols and Depth are positive.
func Multiply(p *Product) {
	last := (1+p.Further)*p.Rows - 1
	_ = p.A[last*p.ARowStep+(p.Depth-1)*p.AColStep]
	_ = p.B[(p.Depth-1)*p.BRowStep+p.Cols-1]
	_ = p.C[last*p.CRowStep+p.Cols-1]
	multiply(p)
}

// MatVec adds alpha·a·x to y.
func MatVec(y []float64, alpha float64, a Matrix, x []float64) {
	checkBounds(&a)
	matVec(y[:a.Rows], alpha, a, x[:a.Cols])
}

// VecMat adds alpha·xᵀ·a to y.
func VecMat(y []float64, alpha float64, x []float64, a Matrix) {
	checkBounds(&a)
	vecMat(y[:a.Cols], alpha, x[:a.Rows], a)
}

// Substitute sets b to l⁻¹b, or l⁻ᵀb if trans. l is lower triangular, with at most Lanes rows.
func Substitute(trans bool, l, b Matrix) {
	checkBounds(&l)
	checkBounds(&b)
	substitute(trans, l, b)
}

// Pack copies src to dst as strips of StripWidth columns, one after another.
func Pack(dst []float64, src Matrix) {
	checkBounds(&src)
	width := StripWidth()
	pack(dst[:(src.Cols+width-1)/width*width*src.Rows], src)
}

// Transpose sets dst to srcᵀ, on one core and with no regard to the caches.
func Transpose(dst, src Matrix) {
	checkBounds(&Matrix{src.Cols, src.Rows, dst.Stride, dst.Data})
	checkBounds(&src)
	if min(src.Rows, src.Cols) < Lanes() {
		transposePlain(dst, src)
	} else {
		transpose(dst, src)
	}
}

func multiplyPlain(p *Product) {
	for i := range 1 + p.Further {
		block := *p
		block.A, block.C = p.A[i*p.Rows*p.ARowStep:], p.C[i*p.Rows*p.CRowStep:]
		block.multiplyBlock()
	}
}

func (p *Product) multiplyBlock() {
	const width = stripVectors * narrowLanes
	for left := 0; left < p.Cols; left += width {
		var tile [narrowLanes][width]float64
		b, cols := p.B[left/width*p.BStripStep:], min(width, p.Cols-left)
		for i := 0; i < p.Rows; i += 2 {
			j := 0
			for ; j+4 <= cols && p.Rows > 1; j += 4 {
				p.twoByFour(tile[i][j:], tile[i+1][j:], p.A[i*p.ARowStep:], b[j:])
			}
			for ; j < cols; j++ {
				tile[i][j], tile[i+1][j] = p.twoByOne(p.A[i*p.ARowStep:], b[j:])
			}
		}
		for i := range p.Rows {
			c := p.C[i*p.CRowStep:][left:min(left+width, p.Cols-p.Stair*(p.Rows-1-i))]
			if !p.Add {
				clear(c)
			}
			for j := range c {
				c[j] += p.Alpha * tile[i][j]
			}
		}
	}
}

// twoByFour is the largest block whose sums and operands fit in amd64's registers.
func (p *Product) twoByFour(upper, lower, a, b []float64) {
	var u0, u1, u2, u3, l0, l1, l2, l3 float64
	below, aStep, bStep := a[p.ARowStep:], p.AColStep, p.BRowStep
	for k := range p.Depth {
		x, y, row := a[k*aStep], below[k*aStep], (*[4]float64)(b[k*bStep:])
		u0, l0 = u0+x*row[0], l0+y*row[0]
		u1, l1 = u1+x*row[1], l1+y*row[1]
		u2, l2 = u2+x*row[2], l2+y*row[2]
		u3, l3 = u3+x*row[3], l3+y*row[3]
	}
	copy(upper, []float64{u0, u1, u2, u3})
	copy(lower, []float64{l0, l1, l2, l3})
}

// twoByOne repeats the row of a product that has only one.
func (p *Product) twoByOne(a, b []float64) (upper, lower float64) {
	below := a[min(p.Rows-1, 1)*p.ARowStep:]
	for k := range p.Depth {
		upper += a[k*p.AColStep] * b[k*p.BRowStep]
		lower += below[k*p.AColStep] * b[k*p.BRowStep]
	}
	return upper, lower
}

func matVecPlain(y []float64, alpha float64, a Matrix, x []float64) {
	for i := range y {
		y[i] += alpha * dotPlain(a.Row(i), x)
	}
}

func vecMatPlain(y []float64, alpha float64, x []float64, a Matrix) {
	for i, v := range x {
		addScaled(y, alpha*v, a.Row(i))
	}
}

func addScaled(y []float64, alpha float64, x []float64) {
	for j, v := range x {
		y[j] += alpha * v
	}
}

func substitutePlain(trans bool, l, b Matrix) {
	for step := range l.Rows {
		i := step
		if trans {
			i = l.Rows - 1 - step
			for j := l.Rows - 1; j > i; j-- {
				addScaled(b.Row(i), -l.Row(j)[i], b.Row(j))
			}
		} else {
			vecMatPlain(b.Row(i), -1, l.Row(i)[:i], b)
		}
		mulPlain(b.Row(i), b.Row(i), []float64{1 / l.Row(i)[i]})
	}
}

func packPlain(dst []float64, src Matrix) {
	width := StripWidth()
	for i := range src.Rows {
		for j := 0; j < src.Cols; j += width {
			copy(dst[j*src.Rows+i*width:][:width], src.Row(i)[j:])
		}
	}
}

func transposePlain(dst, src Matrix) {
	if src.Rows > src.Cols { // The inner loop takes the longer side.
		for j := range src.Cols {
			row := dst.Data[j*dst.Stride:][:src.Rows]
			for i := range row {
				row[i] = src.Data[i*src.Stride+j]
			}
		}
		return
	}
	for i := range src.Rows {
		for j, v := range src.Row(i) {
			dst.Data[j*dst.Stride+i] = v
		}
	}
}
