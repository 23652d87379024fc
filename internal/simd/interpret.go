package simd

// The opcodes, in the order in which the assembly tests for them.
const (
	OpAddMul   Opcode = iota // a + b × c
	OpAddChain               // the same with the product of [Chain]
	OpMul                    // a × b
	OpChain                  // a × b, where zero times anything is zero
	OpAdd                    // a + b
	OpSub                    // a - b
	OpDiv                    // a / b
)

// Code is straight-line arithmetic on short vectors, for which a call each would cost more than the work.
type Code struct {
	instructions []Instruction
	furthest     uint // of the operands
}

// Append adds an instruction.
func (c *Code) Append(in Instruction) {
	c.instructions = append(c.instructions, in)
	c.furthest = max(c.furthest, uint(in.Dst), uint(in.A), uint(in.B), uint(in.C))
}

// Run executes the code on vectors in memory, whose length is a multiple of MaxLanes.
// A result may be written over an operand, but may not otherwise overlap one.
func (c *Code) Run(memory []float64, length int) {
	if _ = memory[c.furthest:][length-1]; length%MaxLanes != 0 {
		panic("simd: code runs on whole vectors")
	}
	interpret(memory, length, c.instructions)
}

func interpretPlain(memory []float64, length int, code []Instruction) {
	for _, in := range code {
		dst, a, b, c := memory[in.Dst:][:length], memory[in.A:][:length], memory[in.B:][:length], memory[in.C:][:length]
		switch in.Op {
		case OpAddMul:
			for i := range dst {
				dst[i] = a[i] + float64(b[i]*c[i])
			}
		case OpAddChain:
			for i := range dst {
				dst[i] = a[i] + float64(chainOf(b[i], c[i]))
			}
		case OpMul:
			for i := range dst {
				dst[i] = a[i] * b[i]
			}
		case OpChain:
			for i := range dst {
				dst[i] = chainOf(a[i], b[i])
			}
		case OpAdd:
			for i := range dst {
				dst[i] = a[i] + b[i]
			}
		case OpSub:
			for i := range dst {
				dst[i] = a[i] - b[i]
			}
		case OpDiv:
			for i := range dst {
				dst[i] = a[i] / b[i]
			}
		}
	}
}
