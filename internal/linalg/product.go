package linalg

import (
	"math/bits"

	"github.com/gradfit/gradfit/internal/simd"
)

// A product is computed in blocks of b that stay in the level 2 cache, while
// a few rows of a at a time stay in level 1.
const (
	maxDepth  = 256 // Rows in a block of b.
	maxStrips = 10  // Strips in a block of b.
	bandRows  = 64  // Rows of a transposed a that are straightened at once.

	// Copying a block of b repays itself when more rows of a use it, and it spans more numbers, than these.
	packRows, packSpan = 64, 4096
	// A block of a transposed a that spans more numbers than this leaves the level 2 cache, and is straightened.
	transSpan = 32768
)

// Gemm sets c to alpha·a·b + beta·c, with a and b transposed as asked. A beta of 0 ignores c's content.
func Gemm(transA, transB bool, alpha float64, a, b Matrix, beta float64, c Matrix) {
	p := product{alpha: alpha, a: operand{a, transA}, b: operand{b, transB}, c: c}
	p.runScaled(beta)
}

// Syrk sets c's lower triangle to that of alpha·a·aᵀ + beta·c, or with aᵀ·a if trans.
// The rest of c is left alone.
func Syrk(trans bool, alpha float64, a Matrix, beta float64, c Matrix) {
	p := product{alpha: alpha, a: operand{a, trans}, b: operand{a, !trans}, c: c, lowerC: true}
	p.runScaled(beta)
}

// A product sets c to alpha·a·b, or adds that to c.
type product struct {
	alpha float64
	a, b  operand
	c     Matrix
	add   bool

	lowerC bool // Only the lower triangle of c is wanted.

	// A triangular operand has at most maxDepth rows, and zeros beyond its diagonal:
	// to the end of the tile in a, and of the strip in b. With such an a, b may be c.
	lowerA, upperA, upperB bool

	height, width int // Of the piece of c that is one task.
}

var products = loop[product]{task: (*product).piece}

func (p *product) depth() int {
	_, depth := p.a.dims()
	return depth
}

func (p *product) triangularA() bool { return p.lowerA || p.upperA }

func (p *product) runScaled(beta float64) {
	rows, depth := p.a.dims()
	if inner, cols := p.b.dims(); rows != p.c.Rows || inner != depth || cols != p.c.Cols {
		panic("linalg: the shapes of a product do not match")
	}
	p.add = beta != 0
	if beta != 1 && (p.add || depth == 0) {
		for i := range rows {
			row := p.c.Row(i)
			if p.lowerC {
				row = row[:i+1]
			}
			simd.Chain(row, row, []float64{beta})
		}
	}
	p.run()
}

func (p *product) run() {
	rows, cols, depth := p.c.Rows, p.c.Cols, p.depth()
	if rows == 0 || cols == 0 || depth == 0 || p.runAsVector() {
		return
	}
	workers, strip := workersFor(rows*cols*depth), simd.StripWidth()
	if workers == 1 && cols <= maxStrips*strip {
		p.compute(0, rows, 0, cols)
		return
	}
	p.cut(workers)
	products.run(workers, ceilDiv(rows, p.height)*ceilDiv(cols, p.width), *p)
}

// cut sizes the pieces. They are as near square as the workers' shares allow,
// because each packs its own columns of b and reads its own rows of a.
func (p *product) cut(workers int) {
	rows, cols, strip := p.c.Rows, p.c.Cols, simd.StripWidth()
	down, across := 1, ceilDiv(cols, maxStrips*strip)
	enough := func(pieces int) bool {
		if p.lowerC { // The pieces differ in size, so it takes more of them to even out.
			return workers == 1 || pieces >= 2*workers
		}
		return pieces%workers == 0 || pieces >= 4*workers
	}
	for !enough(down * across) {
		if !p.triangularA() && rows/down > 2*cols/across {
			down++
		} else {
			across++
		}
	}
	p.height, p.width = roundUp(ceilDiv(rows, down), simd.Lanes()), roundUp(ceilDiv(cols, across), simd.Lanes())
}

func (p *product) piece(task int) {
	down := ceilDiv(p.c.Rows, p.height)
	r0, c0 := task%down*p.height, task/down*p.width
	r1, c1 := min(r0+p.height, p.c.Rows), min(c0+p.width, p.c.Cols)
	if p.lowerC {
		r0, c1 = max(r0, c0), min(c1, r1)
	}
	if r0 < r1 && c0 < c1 {
		p.compute(r0, r1, c0, c1)
	}
}

// compute does one piece of c. It copies an operand only if the copy repays itself.
func (p *product) compute(r0, r1, c0, c1 int) {
	depth, strip := p.depth(), simd.StripWidth()
	step := evenSize(depth, maxDepth, 1)
	var packed, straight *buffer
	if p.b.trans || p.lowerA || r1-r0 > packRows && step*p.b.Stride > packSpan && p.b.Stride > strip {
		packed = getBuffer()
		defer buffers.Put(packed)
	}
	if p.a.trans && step*p.a.Stride > transSpan {
		straight = getBuffer()
		defer buffers.Put(straight)
	}
	kernel := simd.Product{Alpha: p.alpha, Add: p.add, CRowStep: p.c.Stride}
	for k0 := 0; k0 < depth; k0 += step {
		k1 := min(k0+step, depth)
		b := p.b.slice(k0, k1, c0, c1)
		kernel.B, kernel.BRowStep, kernel.BStripStep = b.Data, b.Stride, strip
		if packed != nil {
			pack(packed[:], b)
			kernel.B, kernel.BRowStep, kernel.BStripStep = packed[:], strip, strip*(k1-k0)
		}
		for r := r0; r < r1; r += bandRows {
			a := p.a.slice(r, min(r+bandRows, r1), k0, k1)
			if straight != nil {
				copied := straight.matrix(a.Cols, a.Rows)
				simd.Transpose(copied, a.Matrix)
				a = operand{Matrix: copied}
			}
			p.band(&kernel, &a, r, c0, c1)
		}
		kernel.Add = true
	}
}

// band multiplies a, which starts at row r0, by the kernel's B, which has columns c0 to c1.
func (p *product) band(kernel *simd.Product, a *operand, r0, c0, c1 int) {
	rows, depth := a.dims()
	b, lanes := kernel.B, simd.Lanes()
	kernel.ARowStep, kernel.AColStep = a.steps()
	for i := 0; i < rows; i += (1 + kernel.Further) * kernel.Rows {
		row, skipped := r0+i, 0
		kernel.Rows = min(lanes, 1<<(bits.Len(uint(rows-i))-1))
		kernel.Cols, kernel.Stair = c1-c0, 0
		if kernel.Further = 0; !p.lowerC && !p.triangularA() && !p.upperB { // then all the blocks are alike
			kernel.Further = (rows-i)/kernel.Rows - 1
		}
		if p.lowerC && row < c1 {
			kernel.Cols, kernel.Stair = row+kernel.Rows-c0, 1
		}
		if p.upperA {
			skipped = row
		}
		kernel.Depth = depth - skipped
		if p.lowerA {
			kernel.Depth = row + kernel.Rows
		}
		kernel.A = a.Data[i*kernel.ARowStep+skipped*kernel.AColStep:]
		kernel.B = b[skipped*kernel.BRowStep:]
		kernel.C = p.c.Data[row*p.c.Stride+c0:]
		if p.upperB {
			multiplyByUpper(kernel)
		} else {
			simd.Multiply(kernel)
		}
	}
	kernel.B = b
}

// multiplyByUpper skips the zeros at the foot of each strip of a triangular B.
func multiplyByUpper(k *simd.Product) {
	n, b, c, strip := k.Cols, k.B, k.C, simd.StripWidth()
	for j := 0; j < n; j += strip {
		k.B, k.C, k.Depth = b[j/strip*k.BStripStep:], c[j:], min(j+strip, n)
		k.Cols = k.Depth - j
		simd.Multiply(k)
	}
}

// pack copies b to dst as strips, one after another.
func pack(dst []float64, b operand) {
	if !b.trans {
		simd.Pack(dst, b.Matrix)
		return
	}
	strip := simd.StripWidth()
	for j := 0; j < b.Rows; j += strip {
		simd.Transpose(Matrix{Stride: strip, Data: dst[j*b.Cols:]}, b.Slice(j, min(j+strip, b.Rows), 0, b.Cols))
	}
}

// runInCache computes a small product of an untransposed b, on this core and with no copies.
func (p *product) runInCache() {
	if p.c.Cols > 0 && p.b.Rows > 0 {
		kernel := simd.Product{Alpha: p.alpha, Add: p.add, CRowStep: p.c.Stride}
		kernel.B, kernel.BRowStep, kernel.BStripStep = p.b.Data, p.b.Stride, simd.StripWidth()
		p.band(&kernel, &p.a, 0, 0, p.c.Cols)
	}
}
