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

// step is an instruction tied to a machine's memory.
type step struct {
	op           opcode
	dst, a, b, c *float64 // a is nil where it is the previous result, which is still in a hardware register
	run          func()
}

// NewMachine prepares to run p. Several lanes need an [Program.Elementwise] program.
func (p *Program) NewMachine(lanes int) *Machine {
	const padding = 16 // keeps two cores' registers off one cache line
	m := &Machine{Registers: make([]float64, len(p.registers)*lanes+padding), Lanes: lanes}
	for r, known := range p.registers {
		simd.Fill(m.Register(r), known.value)
	}
	for _, in := range p.code {
		list := &m.setup
		if p.registers[in.dst].varies {
			list = &m.code
		}
		*list = append(*list, m.tie(in, *list))
	}
	return m
}

// Register returns the lanes of register r.
func (m *Machine) Register(r int) []float64 { return m.Registers[r*m.Lanes:][:m.Lanes] }

var routines = map[opcode]*ir.Function{add: ir.Add, sub: ir.Sub, mul: ir.Mul, div: ir.Div, chain: ir.Chain}

func (m *Machine) tie(in instruction, before []step) step {
	dst, a, b, c := m.Register(in.dst), m.Register(in.a), m.Register(in.b), m.Register(in.c)
	switch {
	case in.op == kernel:
		return step{op: kernel, run: m.kernel(in)}
	case in.op == function:
		return step{op: function, run: func() { in.fn.Eval(dst, a, b, c) }}
	case m.Lanes == 1:
		s := step{op: in.op, dst: &dst[0], a: &a[0], b: &b[0], c: &c[0]}
		if len(before) > 0 {
			last := before[len(before)-1].dst
			if s.b == last && (in.op == add || in.op == mul || in.op == chain) {
				s.a, s.b = s.b, s.a
			}
			if s.a == last {
				s.a = nil
			}
		}
		return s
	case in.op == addMul:
		return step{op: function, run: func() { simd.MulAdd(dst, b, c, a) }}
	case in.op == addChain:
		return step{op: function, run: func() { simd.Chain(dst, b, c); simd.Add(dst, a, dst) }}
	}
	routine := routines[in.op].Binary
	return step{op: function, run: func() { routine(dst, a, b) }}
}

func (m *Machine) kernel(in instruction) func() {
	n := in.call.node
	shapes, sizes := operands(n)
	run, out, args := n.Op.Kernel(shapes, sizes), n.Shape.View(m.Registers[in.dst:]), make([]ir.Matrix, len(shapes))
	for i, shape := range shapes {
		args[i] = shape.View(m.Registers[in.call.starts[i]:])
	}
	return func() {
		clear(out.Data)
		if err := run(out, args); err != nil && m.Err == nil {
			m.Err = fmt.Errorf("%s: %w", n.Name(), err)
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
