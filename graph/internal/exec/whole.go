package exec

import (
	"fmt"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/linalg"
)

// isView reports whether v shares its argument's memory.
func (v *value) isView() bool {
	kind := v.node.Kind
	return kind == ir.Reshape || kind == ir.Slice || kind == ir.Transpose && min(v.shape.Rows, v.shape.Cols) <= 1
}

// wholeStep gives v its memory and returns the step that computes it.
func wholeStep(v *value, inPlace bool) func() error {
	if v.isView() {
		offset := 0
		if v.node.Kind == ir.Slice {
			offset = v.sizes[0] * v.shape.Cols
		}
		return func() error {
			v.data = v.args[0].data[offset:][:v.shape.Size()]
			return nil
		}
	}
	if inPlace {
		v.data = v.args[0].data
	} else {
		v.allocate()
	}
	if fn := v.node.Fn; fn != nil {
		a, b, c := v.args[0], v.args[len(v.args)/2], v.args[len(v.args)-1]
		return func() error {
			fn.Eval(v.data, a.data, b.data, c.data)
			return nil
		}
	}
	kernel, in := v.kernel(), make([]ir.Matrix, len(v.args))
	return func() error {
		for i, arg := range v.args {
			in[i] = arg.matrix()
		}
		if err := kernel(v.matrix(), in); err != nil {
			return v.failure(err)
		}
		if v.node.Parity == ir.Even {
			v.mirror()
		}
		return nil
	}
}

func (v *value) failure(err error) error { return fmt.Errorf("graph: %s: %w", v.node.Name(), err) }

// mirror fills in the upper triangle, or just the blocks on the diagonal that symmetric loops read.
func (v *value) mirror() {
	m := v.matrix()
	if !v.lowerOnly {
		linalg.MirrorLower(m)
		return
	}
	for at := 0; at < m.Rows; at += triangleBand {
		end := min(at+triangleBand, m.Rows)
		linalg.MirrorLower(m.Slice(at, end, at, end))
	}
}

func (v *value) kernel() ir.Kernel {
	if v.node.Op != nil {
		return v.node.Op.Kernel(v.in, v.sizes)
	}
	kind, gram := v.node.Kind, v.node.Parity == ir.Even
	return func(out ir.Matrix, in []ir.Matrix) error {
		switch {
		case kind == ir.Transpose:
			linalg.Transpose(out, in[0])
		case kind == ir.Product:
			linalg.Gemm(false, false, 1, in[0], in[1], 0, out)
		case gram:
			linalg.Syrk(true, 1, in[0], 1, out)
		default:
			linalg.Gemm(true, false, 1, in[0], in[1], 1, out)
		}
		return nil
	}
}
