package inference

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/simd"
)

// mostStored is the most parameters whose Jacobian is kept, at a number for each entry and parameter.
const mostStored = 16

// A Function is an expression of some parameters, whose errors it finds by the delta method. It may be used side by side.
type Function struct {
	forward, reverse Linear
	params           int
	columns          func() (*graph.Program, error) // Nil unless the whole Jacobian is cheaper than its products.
}

// NewFunction prepares e, and compiles nothing until it is needed.
func NewFunction(e graph.Expr, params []graph.Expr) *Function {
	e = e.Flatten()
	f := &Function{params: len(params)}
	if 0 < len(params) && len(params) <= mostStored && e.Err() == nil && analysis.IsRowwise(e, params...) {
		f.columns = sync.OnceValues(func() (*graph.Program, error) { return graph.Compile(nil, analysis.Partials(e, params...)...) })
		return f
	}
	f.forward = newLinear(params, 1, func(tangents []graph.Expr) []graph.Expr {
		return []graph.Expr{graph.Pushforward(e, params, tangents)}
	})
	f.reverse = newLinear([]graph.Expr{e}, len(params), func(seed []graph.Expr) []graph.Expr { return graph.Pullback(e, seed[0], params...) })
	return f
}

// A Jacobian is that of a [Function] at one point, for one goroutine.
type Jacobian struct {
	forward  func() (Product, error)
	pullback func(entries int) (Product, error) // Multiplies by the transpose, given how many entries the function has here.
}

// At takes the data and the values of the parameters as assignments. It computes nothing yet.
func (f *Function) At(with []graph.Assignment) Jacobian {
	if f.columns != nil {
		columns := sync.OnceValues(func() (stored, error) { return f.store(with) })
		return Jacobian{
			forward:  sync.OnceValues(func() (Product, error) { c, err := columns(); return c.forward(), err }),
			pullback: func(int) (Product, error) { c, err := columns(); return c.reverse, err },
		}
	}
	return Jacobian{
		forward: sync.OnceValues(func() (Product, error) { return f.forward.Bind(with) }),
		pullback: func(entries int) (Product, error) {
			return f.reverse.Bind(append(slices.Clip(with), f.reverse.arguments[0].To(graph.Vector(make([]float64, entries)))))
		},
	}
}

// stored is a Jacobian by columns.
type stored [][]float64

func (f *Function) store(with []graph.Assignment) (columns stored, err error) {
	program, err := f.columns()
	if err != nil {
		return nil, err
	}
	binding, err := program.Bind(with...)
	if err == nil {
		err = binding.Run(nil)
	}
	for j := 0; j < f.params && err == nil; j++ {
		columns = append(columns, binding.Output(j).Data)
	}
	return columns, err
}

func (s stored) forward() Product {
	var image []float64
	return func(v []float64) ([]float64, error) {
		image = append(image[:0], make([]float64, len(s[0]))...)
		for j, column := range s {
			if v[j] != 0 { // On a bound the slope may be infinite.
				simd.MulAdd(image, column, v[j:j+1], image)
			}
		}
		return image, nil
	}
}

func (s stored) reverse(v []float64) (image []float64, _ error) {
	for _, column := range s {
		image = append(image, simd.Dot(column, v))
	}
	return image, nil
}

// Gradients gives that of each entry, of which there are that many on this data.
func (jac Jacobian) Gradients(entries int) (gradients [][]float64, err error) {
	reverse, err := jac.pullback(entries)
	gradients = make([][]float64, entries)
	for i := 0; i < entries && err == nil; i++ {
		seed := make([]float64, entries)
		seed[i] = 1
		gradients[i], err = reverse(seed)
		gradients[i] = slices.Clone(gradients[i])
	}
	return gradients, err
}

// A tally adds up how each entry of a function moves along the directions of a Normal.
type tally struct {
	variance, moved, undetermined []float64 // The last two are along directions of length 1, squared.
}

// add overwrites the slopes, unless the length is 0.
func (t *tally) add(slopes []float64, length float64, isNull bool) {
	if t.variance == nil {
		t.variance, t.moved, t.undetermined = make([]float64, len(slopes)), make([]float64, len(slopes)), make([]float64, len(slopes))
	}
	into := t.variance
	if isNull {
		into = t.undetermined
	}
	if length > 0 {
		simd.MulAdd(into, slopes, slopes, into)
		floats.Scale(1/length, slopes)
		simd.MulAdd(t.moved, slopes, slopes, t.moved)
	}
}

// StdErrors gives the standard error of each entry. It is NaN for one that the data do not determine,
// or that only parameters on bounds affect.
func (jac Jacobian) StdErrors(n *Normal) ([]float64, error) {
	forward, err := jac.forward()
	if err != nil {
		return nil, err
	}
	along := func(v []float64) ([]float64, error) {
		return forward(floats.MulTo(make([]float64, len(v)), v, n.Units))
	}
	var t tally
	factor, null := n.columns()
	for k, v := range slices.Concat(factor, null) {
		slopes, err := along(v)
		length, isNull := floats.Norm(v, 2), k >= len(factor)
		if isPacked := k >= len(n.Factor) && !isNull || k >= len(factor)+len(n.Null); isPacked && err == nil {
			slopes = slices.Clone(slopes)
			length, err = floats.Norm(v, math.Inf(1)), jac.unpack(n, v, slopes, along)
		}
		if err != nil {
			return nil, err
		}
		t.add(slopes, length, isNull)
	}
	if t.variance == nil || slices.Contains(n.Units, 0) {
		if err := t.markHeld(n, forward); err != nil {
			return nil, err
		}
	}
	for i, variance := range t.variance {
		if t.variance[i] = math.Sqrt(variance); t.undetermined[i] > nullShare*nullShare*t.moved[i] {
			t.variance[i] = math.NaN()
		}
	}
	return t.variance, nil
}

// markHeld makes NaN of the entries that move with parameters on bounds, and with no others.
func (t *tally) markHeld(n *Normal, forward Product) error {
	held := make([]float64, len(n.Units))
	for i, unit := range n.Units {
		if unit == 0 {
			held[i] = math.Sqrt(float64(i + 2)) // Unequal, so that they do not cancel.
		}
	}
	slopes, err := forward(held)
	t.add(slopes, 0, false)
	for i, slope := range slopes {
		if slope != 0 && t.moved[i] == 0 {
			t.variance[i] = math.NaN()
		}
	}
	return err
}

// unpack mends the slopes along a packed vector. They are right as they are for an entry that depends on
// one level, which shows in that marking the levels twice squares the effect of marking them once.
// Any other entry, such as a contrast, needs its gradient.
func (jac Jacobian) unpack(n *Normal, packed, slopes []float64, along Product) error {
	marked := n.Blocks.marked(packed)
	once, err := along(marked)
	if err != nil {
		return err
	}
	once = slices.Clone(once)
	twice, err := along(n.Blocks.marked(marked))
	var reverse Product
	for i := 0; i < len(slopes) && err == nil; i++ {
		const rounding = 1e-12
		if square := once[i] * once[i]; !(math.Abs(slopes[i]*twice[i]-square) > rounding*square) {
			continue
		}
		if reverse == nil {
			if reverse, err = jac.pullback(len(slopes)); err != nil {
				return err
			}
		}
		seed := make([]float64, len(slopes))
		seed[i], slopes[i] = 1, 0
		var gradient []float64
		if gradient, err = reverse(seed); err == nil {
			floats.Mul(gradient, n.Units)
			for level := range n.Blocks.Levels {
				slopes[i] = math.Hypot(slopes[i], n.Blocks.dot(gradient, packed, level))
			}
		}
	}
	return err
}

// Smooth gives J·C·Jᵀ·v, where J is the function's Jacobian and C the covariance. If C is (JᵀJ)⁻¹,
// that is the least-squares fit of v by J's columns.
func (jac Jacobian) Smooth(n *Normal, entries int) (Product, error) {
	forward, err := jac.forward()
	if err != nil {
		return nil, err
	}
	reverse, err := jac.pullback(entries)
	return func(v []float64) ([]float64, error) {
		gradient, err := reverse(v)
		if err != nil {
			return nil, err
		}
		return forward(times(n, gradient))
	}, err
}

// Sandwich turns the covariance C into C·(prior·C⁻¹ + Σ weight_i·∇f_i·∇f_iᵀ)·C, as Huber and White do.
// Of a Normal with blocks it changes only the part that the levels share.
func (jac Jacobian) Sandwich(n *Normal, prior float64, weights []float64) error {
	forward, err := jac.forward()
	if err != nil || len(n.Factor) == 0 {
		return err
	}
	reverse, err := jac.pullback(len(weights))
	if err != nil {
		return err
	}
	meat, columns := mat.NewSymDense(len(n.Factor), nil), make([][]float64, len(n.Factor))
	for j, column := range n.Factor {
		columns[j] = floats.MulTo(make([]float64, len(column)), column, n.Units)
		image, err := forward(columns[j])
		if err == nil {
			simd.Mul(image, image, weights)
			image, err = reverse(image)
		}
		if err != nil {
			return err
		}
		for i, unit := range n.Units {
			if unit == 0 { // On a bound the slope may be infinite.
				image[i] = 0
			}
		}
		for i := range j + 1 {
			meat.SetSym(i, j, floats.Dot(columns[i], image))
		}
		meat.SetSym(j, j, meat.At(j, j)+prior)
	}
	values, vectors, ok := eigen(meat)
	if !ok {
		return errUndefined
	}
	for k, vector := range vectors {
		columns[k] = combine(n.Factor, floats.ScaleTo(vector, math.Sqrt(max(values[k], 0)), vector))
	}
	n.Factor = columns
	return nil
}

// Satterthwaite gives the degrees of freedom of the sandwich variance along each gradient, where n is the bread. That
// variance is a sum over the function's entries, and has about as many degrees as there are entries that bear on it.
// Each entry stands for its count of observations, whose scores have that variance up to a factor.
func (jac Jacobian) Satterthwaite(n *Normal, gradients [][]float64, variances, counts []float64) (degrees []float64, err error) {
	forward, err := jac.forward()
	if err != nil {
		return nil, err
	}
	for _, gradient := range gradients {
		shares, err := forward(times(n, gradient))
		if err != nil {
			return nil, err
		}
		simd.Mul(shares, shares, shares)
		simd.Mul(shares, shares, variances)
		floats.Scale(1/simd.Dot(shares, counts), shares)
		simd.Mul(shares, shares, shares)
		degrees = append(degrees, 1/simd.Dot(shares, counts))
	}
	return degrees, nil
}
