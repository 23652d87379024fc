package gp

import (
	"errors"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
)

// An expansion is the likelihood as a quadratic about some values of the function. That is a Gaussian
// likelihood of pseudo-observations, so every solver can take it.
type expansion struct {
	pseudo, noise graph.Expr
	correction    graph.Expr // The true loss at those values, less the Gaussian one.
}

// expand takes the curvature at the anchor. The mode is a fixed point of the expansion's mean wherever that is.
func (t task) expand(function, anchor graph.Expr) expansion {
	loss, slope := t.lossAndSlope(function)
	curvature := t.curvature(anchor)
	step := slope.Div(curvature)
	gaussian := graph.Sum(slope.Mul(step).Sub(graph.Log(curvature.Times(1 / (2 * math.Pi))))).Times(0.5)
	return expansion{function.Sub(step), graph.Const(1).Div(curvature), loss.Sub(gaussian)}
}

func (t task) lossAndSlope(function graph.Expr) (loss, slope graph.Expr) {
	loss = t.Likelihood.lossOf(function, t.rows, t.rowNoise(), t.DegreesOfFreedom, graph.Expr{})
	return loss, graph.Gradient(loss, function)[0]
}

func (t task) curvature(function graph.Expr) graph.Expr {
	const least = 1e-10 // A row that is classified beyond doubt has none.
	if df := t.DegreesOfFreedom; t.Likelihood == StudentT {
		// The true curvature is negative at an outlier. These are the weights of IRLS, scaled so that their
		// mean is Fisher's information.
		squares := graph.Square(graph.Vector(t.rows.observed).Sub(function))
		return graph.Const((df + 1) * (df + 1) / (df + 3)).Div(perRow(t.rowNoise(), t.rows.Weights).Times(df).Add(squares))
	}
	_, slope := t.lossAndSlope(function)
	return graph.Max(graph.Gradient(graph.Sum(slope), function)[0], graph.Const(least))
}

// expanded is the task's system for the pseudo-observations, with any more columns after theirs.
func (t task) expanded(e expansion, more ...graph.Expr) solver.System {
	s, size := t.system(), t.trend.size()
	columns := append([]graph.Expr{e.pseudo.Sub(graph.Vector(t.rows.offsets()))}, more...)
	if size > 0 {
		columns = slices.Insert(columns, 0, array.FirstColumns(s.Columns, size))
	}
	s.Columns, s.Noise = graph.Columns(columns...), e.noise
	return s
}

// laplace is the Laplace approximation to the negative log marginal likelihood, as in section 3.4 of Rasmussen and
// Williams. With F(θ, f) the loss of the expansion about f, and T(θ, f) its posterior mean, which is a Newton step,
// that is F at the fixed point of T. Its gradient is that of F + λᵀT, where λ is the fixed point of that sum's gradient in f.
type laplace struct {
	task
	params  []graph.Expr
	anchor  graph.Expr
	settled graph.Expr // If not zero, it is λ as data, for the gradient in the parameters. Under the exact solver that is most of a step's cost.
	// Their variables are f and λ. The parameters and the anchor are data, so what depends on those alone is computed once for many steps.
	forward, backward func() (*graph.Program, error)
}

func (t task) newLaplace() *laplace {
	x := array.RowRange(t.rows.X, 0, 1).Expr()
	leaves := []graph.Expr{t.Kernel.Matrix(x, x), t.Noise}
	if z, ok := t.solver.(solver.Sparse); ok {
		leaves = append(leaves, z.Points)
	}
	l := &laplace{task: t, params: exprsOf(graph.Params(leaves...)), anchor: graph.Vector(t.rows.y)}
	if t.Solver == Exact {
		l.settled = graph.Vector(make([]float64, t.rows.count()))
	}
	l.forward, l.backward = sync.OnceValues(l.compileStep), sync.OnceValues(l.compileAdjoint)
	return l
}

// compileStep gives T and F.
func (l *laplace) compileStep() (*graph.Program, error) {
	f := graph.Vector(l.rows.y)
	e := l.expand(f, l.anchor)
	s := l.expanded(e)
	loss, misfit := l.trend.integrate(l.solver.Likelihood(s))
	solved := graph.Gradient(misfit.Times(0.5), s.Columns)[0].Col(l.trend.size())
	return graph.Compile([]graph.Expr{f}, e.pseudo.Sub(e.noise.Mul(solved)), loss.Add(e.correction))
}

// compileAdjoint gives the gradient of F + λᵀT in f, and then in the parameters. λᵀT is an entry of the Gram matrix
// with one more column, so no solver needs a second derivative.
func (l *laplace) compileAdjoint() (*graph.Program, error) {
	f, lambda, size := l.anchor, graph.Vector(make([]float64, l.rows.count())), l.trend.size()
	e := l.expand(f, f)
	r := l.solver.Likelihood(l.expanded(e, lambda.Mul(e.noise)))
	across := r.Gram.At(size + 1)
	r.Gram = array.FirstColumns(r.Gram.Slice(0, size+1), size+1)
	loss, _ := l.trend.integrate(r)
	sum := loss.Add(e.correction).Add(graph.Dot(lambda, e.pseudo)).Sub(across.At(size))
	if size > 0 {
		sum = sum.Add(graph.Dot(across.Slice(0, size), graph.Solve(l.trend.normalEquations(l.trend.withPrior(r.Gram)))))
	}
	gradients := graph.Gradient(sum, append([]graph.Expr{f}, l.params...)...)
	byParams := endToEnd(append(gradients[1:], graph.Const(0)))
	if !l.settled.IsZero() {
		byParams = graph.Substitute(byParams, lambda.To(l.settled))
	}
	return graph.Compile([]graph.Expr{lambda}, gradients[0], byParams)
}

// op makes one whose kernel runs a program. Its inputs are the parameters, and then the rest that run is given.
func (l *laplace) op(length int, compile func() (*graph.Program, error), run func(b *graph.Binding, out []float64, rest []graph.Array) error) *graph.Op {
	return &graph.Op{
		Name:  "the Laplace approximation",
		Shape: func([]graph.Shape) (graph.Shape, error) { return graph.Shape{length}, nil },
		Kernel: func([]graph.Shape) graph.Kernel {
			var b *graph.Binding
			program, err := compile()
			if err == nil {
				b, err = program.Bind()
			}
			return func(out graph.Array, in []graph.Array) error {
				if err != nil {
					return err
				}
				with := make([]graph.Assignment, len(l.params))
				for i, param := range l.params {
					with[i] = param.To(graph.Array{Shape: param.Shape(), Data: in[i].Data}.Expr())
				}
				if err := b.Set(with...); err != nil {
					return err
				}
				return run(b, out.Data, in[len(with):])
			}
		},
	}
}

// solve gives the loss and the mode. Each evaluation starts from one place, so that it does not depend on those before.
func (l *laplace) solve(toMode modeSearch) (loss, mode graph.Expr) {
	n, size := l.rows.count(), 0
	toAdjoint := modeSearch{Steps: toMode.Steps, Tolerance: 1e-6, Near: math.Inf(1), unsettled: toMode.unsettled}
	for _, param := range l.params {
		size += param.Shape().Size()
	}
	forward := l.op(n+1, l.forward, func(b *graph.Binding, out []float64, in []graph.Array) error {
		s, scale := toMode, in[1].Data[0]
		s.Near, s.Rough = s.Near*scale, s.Rough*scale
		copy(out, in[0].Data)
		err := s.run(b, l.anchor, out[:n])
		out[n] = b.Output(1).Scalar()
		return err
	})
	backward := l.op(size, l.backward, func(b *graph.Binding, out []float64, in []graph.Array) error {
		if err := b.Set(l.anchor.To(graph.Vector(in[0].Data))); err != nil {
			return err
		}
		lambda := make([]float64, n)
		err := toAdjoint.run(b, graph.Expr{}, lambda)
		if err == nil && !l.settled.IsZero() {
			err = errors.Join(b.Set(l.settled.To(graph.Vector(lambda))), b.Run(lambda))
		}
		copy(out, b.Output(1).Data)
		return err
	})
	forward.Gradient = func(in []graph.Expr, out, g graph.Expr) (adjoints []graph.Expr) {
		in = in[:len(l.params)]
		packed, from := backward.Apply(append(slices.Clone(in), out.Slice(0, n))...).Mul(g.At(n)), 0
		for _, param := range in {
			to := from + param.Shape().Size()
			adjoints, from = append(adjoints, packed.Slice(from, to).Reshape(param.Shape()...)), to
		}
		return adjoints
	}
	from := l.rows.y
	if l.rows.nearMode != nil {
		from = l.rows.nearMode
	}
	scale := graph.Const(1)
	if l.Likelihood.hasNoise() {
		scale = graph.Sqrt(graph.Mean(perRow(l.rowNoise(), l.rows.Weights)))
	}
	out := forward.Apply(append(slices.Clone(l.params), graph.Vector(from), scale)...)
	return out.At(n), out.Slice(0, n)
}

// warmedAt has each search for the mode start from that at the given parameters, which halves its steps nearby.
// Under StudentT there may be several modes, and all must start alike.
func (t task) warmedAt(at start) task {
	if !t.Likelihood.hasNoise() {
		_, mode := t.newLaplace().solve(t.nearMode())
		if function, err := graph.Eval(mode, at...); err == nil { // The fit will meet any error again.
			t.rows.nearMode = function.Data
		}
	}
	return t
}

// atMode is the Gaussian task of the pseudo-observations at the mode, for the given parameters. There it has
// the same loss and the same posterior as t.
func (t task) atMode(at start, toMode modeSearch) (task, error) {
	_, mode := t.newLaplace().solve(toMode)
	function, err := graph.Eval(mode, at...)
	if err != nil {
		return t, err
	}
	f := function.Expr()
	e := t.expand(f, f)
	values, err := graph.EvalAll([]graph.Expr{t.expanded(e).Columns, e.pseudo, graph.Mean(t.rowNoise()).Div(e.noise), e.correction, t.rowNoise()}, at...)
	if err != nil {
		return t, err
	}
	t.trend = new(*t.trend)
	t.trend.constant += 2 * values[3].Scalar()
	t.rows.Columns, t.rows.y, t.rows.Weights = values[0], values[1].Data, values[2].Data
	t.Likelihood, t.Noise, t.rows.noise = Gaussian, graph.Const(stat.Mean(values[4].Data, nil)), values[4]
	return t, nil
}
