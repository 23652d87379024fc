package pwlr

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
)

// A rowLoss evaluates a loss, and its derivatives in each row's prediction. It serves one goroutine.
type rowLoss struct {
	kind    family.Kind
	data    *sample
	program *graph.Program // Nil for squared error, which needs no derivatives.
	binding *graph.Binding
	point   []float64
}

// rowValues are valid until the next evaluation.
type rowValues struct {
	total              float64
	rows               []float64 // Each row's loss, for one of the rows that it stands for.
	slopes, curvatures []float64 // Only a likelihood has curvatures.
}

func newRowLoss(l family.Loss, data *sample) (*rowLoss, error) {
	r := &rowLoss{kind: l.Kind, data: data}
	if l.Kind == family.LeastSquares {
		return r.fork()
	}
	ones := slices.Repeat([]float64{1}, len(data.Y))
	// The scale is a variable even where the loss has none, so that a point has one layout.
	linear, scale := graph.NewArrayParam("prediction", graph.Vector(ones)), graph.NewParam("scale", 1)
	y, frequency := graph.Vector(data.Y), graph.Vector(ones)
	if l.Kind == family.Robust { // Of the residuals, which keep their digits wherever y lies.
		y = graph.Const(0)
	}
	if data.weights.Frequency != nil {
		frequency = graph.Vector(data.weights.Frequency)
	}
	total := l.WithScale(scale).Of(linear, y, optional(data.weights.Weight), frequency)
	gradients := graph.Gradient(total, frequency, linear)
	outputs := []graph.Expr{total, gradients[0], gradients[1]}
	if l.Kind == family.Likelihood {
		outputs = append(outputs, graph.Gradient(graph.Sum(gradients[1]), linear)[0])
	}
	var err error
	if r.program, err = graph.Compile([]graph.Expr{linear, scale}, outputs...); err != nil {
		return nil, err
	}
	return r.fork()
}

// fork returns a copy for another goroutine.
func (r rowLoss) fork() (_ *rowLoss, err error) {
	if r.point = nil; r.program != nil {
		r.binding, err = r.program.Bind()
	}
	return &r, err
}

// at evaluates a prediction on the link's scale.
func (r *rowLoss) at(linear []float64, scale float64) rowValues {
	if r.point = append(r.point[:0], linear...); r.kind != family.Likelihood {
		floats.Sub(r.point, r.data.Y)
	}
	if r.program != nil {
		return r.run(scale)
	}
	v := rowValues{rows: r.point}
	for i, e := range r.point {
		weight, frequency := r.data.weights.At(i)
		v.rows[i] = weight * e * e
		v.total += frequency * v.rows[i]
	}
	return v
}

// ofResiduals is at for a robust loss, given y less the prediction.
func (r *rowLoss) ofResiduals(residuals []float64, scale float64) rowValues {
	r.point = append(r.point[:0], residuals...)
	floats.Scale(-1, r.point)
	return r.run(scale)
}

func (r *rowLoss) run(scale float64) rowValues {
	r.point = append(r.point, scale)
	err := r.binding.Run(r.point)
	v := rowValues{total: r.binding.Output(0).Scalar(), rows: r.binding.Output(1).Data, slopes: r.binding.Output(2).Data}
	if err != nil {
		v.total = math.NaN()
	}
	if r.kind == family.Likelihood {
		v.curvatures = r.binding.Output(3).Data
	}
	return v
}
