package scalar

import (
	"fmt"
	"math"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

// Machine runs a program on some lanes at once, and gives the same bits for any number of them.
type Machine struct {
	Registers []float64 // register r of a lane is at r × Lanes + lane
	Lanes     int
	Err       error // the first failure of an op; the caller clears it

	setup, code []step
}

// step is an instruction tied to a machine's memory. Across lanes, it may be a stretch of arithmetic.
type step struct {
	op           simd.Opcode
	dst, a, b, c *float64 // a is nil where it is the previous result, which is still in a hardware register
	run          func()
}

// NewMachine prepares to run p on one lane, or on a multiple of [simd.MaxLanes]. Spare registers follow the program's.
func (p *Program) NewMachine(lanes, spare int) *Machine {
	const padding = 16 // keeps two cores' registers off one cache line
	m := &Machine{Registers: make([]float64, (len(p.registers)+spare)*lanes+padding), Lanes: lanes}
	for r, known := range p.registers {
		if known.literal {
			simd.Fill(m.Register(r), known.value)
		}
	}
	m.setup, m.code = m.tie(p, false), m.tie(p, true)
	return m
}

// Register returns the lanes of register r.
func (m *Machine) Register(r int) []float64 { return m.Registers[r*m.Lanes:][:m.Lanes] }

// tie returns the steps for the instructions whose results vary, or for the others.
func (m *Machine) tie(p *Program, varying bool) (steps []step) {
	var stretch *simd.Code
	for _, in := range p.code {
		dst, a, b, c := m.Register(in.dst), m.Register(in.a), m.Register(in.b), m.Register(in.c)
		switch {
		case p.registers[in.dst].varies != varying:
		case in.op == kernel:
			steps, stretch = append(steps, step{op: kernel, run: m.kernel(in)}), nil
		case in.op == function:
			fn := in.fn
			steps, stretch = append(steps, step{op: function, run: func() { fn.Eval(dst, a, b, c) }}), nil
		case m.Lanes == 1:
			steps = append(steps, step{op: in.op, dst: &dst[0], a: &a[0], b: &b[0], c: &c[0]}.after(steps))
		default:
			if stretch == nil {
				code := new(simd.Code)
				steps, stretch = append(steps, step{op: function, run: func() { code.Run(m.Registers, m.Lanes) }}), code
			}
			stretch.Append(simd.Instruction{Op: in.op, Dst: in.dst * m.Lanes, A: in.a * m.Lanes, B: in.b * m.Lanes, C: in.c * m.Lanes})
		}
	}
	return steps
}

// after lets s take the previous result from its hardware register.
func (s step) after(before []step) step {
	if len(before) > 0 {
		last := before[len(before)-1].dst
		if s.b == last && (s.op == add || s.op == mul || s.op == chain) {
			s.a, s.b = s.b, s.a
		}
		if s.a == last {
			s.a = nil
		}
	}
	return s
}

func (m *Machine) kernel(in instruction) func() {
	n := in.call.node
	view := func(shape ir.Shape, first int) ir.Matrix {
		if m.Lanes == 1 {
			return shape.View(m.Registers[first:])
		}
		return shape.View(make([]float64, shape.Size()))
	}
	shapes, sizes := operands(n)
	run, out, args := n.Op.Kernel(shapes, sizes), view(n.Shape, in.dst), make([]ir.Matrix, len(shapes))
	for i, shape := range shapes {
		args[i] = view(shape, in.call.starts[i])
	}
	once := func() {
		clear(out.Data)
		if err := run(out, args); err != nil && m.Err == nil {
			m.Err = fmt.Errorf("%s: %w", n.Name(), err)
		}
	}
	if m.Lanes == 1 {
		return once
	}
	return func() {
		for lane := range m.Lanes {
			for i, arg := range args {
				for k := range arg.Data {
					arg.Data[k] = m.Register(in.call.starts[i] + k)[lane]
				}
			}
			once()
			for k, value := range out.Data {
				m.Register(in.dst + k)[lane] = value
			}
		}
	}
}

// Setup computes what depends on the fixed leaves alone. It must follow any change to them.
func (m *Machine) Setup() { execute(m.setup) }

// Run computes the outputs.
func (m *Machine) Run() { execute(m.code) }

func execute(steps []step) {
	var x float64
	for i := range steps {
		s := &steps[i]
		if s.a != nil {
			x = *s.a
		}
		switch s.op {
		case add:
			x += *s.b
		case sub:
			x -= *s.b
		case mul:
			x *= *s.b
		case div:
			x /= *s.b
		case chain:
			x = Chain(x, *s.b)
		case addMul:
			x += float64(*s.b * *s.c) // the conversion forbids a fused multiply-add
		case addChain:
			x += Chain(*s.b, *s.c)
		case function, kernel:
			s.run()
			x = 0 // so that x need not outlive the call
			continue
		}
		*s.dst = x
	}
}

// Chain is the product in the chain rule, in which zero times anything is zero.
func Chain(a, b float64) float64 {
	product := float64(a * b)
	if math.IsNaN(product) && (a == 0 || b == 0) {
		return 0
	}
	return product
}
