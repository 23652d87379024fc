package simd

// An AccStep is a step of the accumulator machine, whose accumulator is an array.
type AccStep struct {
	Op        AccOp
	Tile, Sum int // Their indices, if the Op has them.
}

// LaneSums is a sum in parts, one for each of up to MaxLanes lanes.
type LaneSums [8]float64

// An AccOp says what an instruction does to the accumulator a, with its tile x. The zero AccOp is none.
type AccOp int

// The opcodes, commonest first. The arithmetic gives the bits of the routines of the same names.
const (
	AccLoad      AccOp = iota + 1 // a = x
	AccStore                      // x = a
	AccMul                        // a = a·x
	AccChain                      // a = Chain(a, x)
	AccAdd                        // a = a + x
	AccSum                        // The sum gains Σ a.
	AccDot                        // The sum gains Σ Chain(a, x).
	AccSub                        // a = a - x
	AccSquare                     // a = a²
	AccSubFrom                    // a = x - a
	AccNeg                        // a = -a
	AccDivInto                    // a = x/a
	AccDiv                        // a = a/x
	AccSqrt                       // a = √a
	AccAbs                        // a = |a|
	AccMin                        // a = min(a, x)
	AccMax                        // a = max(a, x)
	AccLess                       // a = 1 if a < x, else 0
	AccLessEqual                  // a = 1 if a ≤ x, else 0
)
