// Package simd has the vector routines that everything else runs on.
//
// Each has AVX-512, AVX2 and NEON assembly, written by the program in gen, and a twin
// in plain Go for other processors and the purego build tag. The best level is
// chosen at start; GODEBUG=cpu.avx512f=off or cpu.avx2=off lowers it.
//
// In the elementwise routines dst may be one of the operands. An operand of
// length 1 is a scalar; any other has the length of dst. A result does not depend
// on its position or its neighbours. In assembly the elementary functions are within
// 4 ulp everywhere, and those of special.go within 8. Special values are as in package math.
package simd

//go:generate go run -C gen .

// A Level is an instruction set.
type Level int

// The levels.
const (
	Plain Level = iota
	NEON
	AVX2
	AVX512
)

// level is the last, and fastest, of the levels that the processor has.
var level = levels[len(levels)-1]

func (l Level) String() string { return [...]string{"plain", "neon", "avx2", "avx512"}[l] }

// Levels switches to each level that the processor has, in turn, and yields it.
// It is for tests: no routine may be running during a switch.
func Levels(yield func(Level) bool) {
	defer func(before Level) { level = before }(level)
	for _, l := range levels {
		if level = l; !yield(l) {
			return
		}
	}
}

func checkOperand(dst, x []float64) {
	if len(x) != len(dst) && len(x) != 1 {
		panic("simd: an operand is neither a scalar nor as long as dst")
	}
}

// checkBounds panics unless m lies within its data. The assembly checks nothing.
func checkBounds(m *Matrix) {
	if m.Rows > 0 && m.Cols > 0 {
		_ = m.Data[(m.Rows-1)*m.Stride+m.Cols-1]
	}
}
