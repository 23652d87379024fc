package vecchia

import (
	"cmp"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
)

// Innovations gives, for the last row of each block, what its neighbours leave unexplained of each of the
// columns, and the variance of that. The noise is a scalar or a vector over the rows of x. Both results have
// first derivatives, in the kernel's parameters, the noise and the columns.
func Innovations(k Kernel, x graph.Array, blocks Blocks, noise, columns graph.Expr) (residuals, variances graph.Expr) {
	s := &system{batch: newBatch(k, blocks.Size, x.Shape.Cols()), x: x, blocks: blocks}
	if err := cmp.Or(s.variance.Err(), noise.Err(), columns.Err()); err != nil {
		return graph.Invalid(err), graph.Invalid(err)
	}
	var results []graph.Expr
	for range columns.Shape().Cols() {
		column := input(s.rows())
		s.columns, results = append(s.columns, column), append(results, graph.ColSums(s.coefficients.Mul(column).Reshape(blocks.Size, lanes)))
	}
	s.results = graph.Columns(append(results, s.variance)...)
	for _, param := range graph.Params(s.results) {
		s.params = append(s.params, param.Expr)
	}
	width := len(s.columns)
	forward := &graph.Op{
		Name:     "vecchia.Innovations",
		Shape:    func([]graph.Shape) (graph.Shape, error) { return graph.Shape{blocks.Count(), width + 1}, nil },
		Kernel:   s.forwardKernel(),
		Gradient: s.gradient(),
	}
	out := forward.Apply(append([]graph.Expr{noise, columns.AsColumn()}, s.params...)...)
	return out.SelectCols(vec.Sequence(width)...), out.Col(width)
}

// A system is the batch that an op runs. The op's inputs are the noise, the columns, and the parameters.
type system struct {
	batch
	x       graph.Array
	blocks  Blocks
	columns []graph.Expr
	params  []graph.Expr
	results graph.Expr // A row for each lane: the residuals, and then the variance.
}

func (s *system) variables(more ...graph.Expr) []graph.Expr {
	return slices.Concat([]graph.Expr{s.points, s.noise}, s.columns, s.params, more)
}

// fill sets the columns and the parameters, and returns the rest of the variables.
func (s *system) fill(w *worker, others []float64, in []graph.Array) []float64 {
	width := len(s.columns)
	for i, row := range w.rows {
		for j, v := range in[1].Data[int(max(row, 0))*width:][:width] {
			others[j*len(w.rows)+i] = v
		}
	}
	others = others[width*len(w.rows):]
	for _, param := range in[2 : 2+len(s.params)] {
		others = others[copy(others, param.Data):]
	}
	return others
}

// kernel compiles a program once, and gives each binding of the op a runner of its own.
func (s *system) kernel(compile func() (*graph.Program, error), run func(r *runner, out graph.Array, in []graph.Array) error) func([]graph.Shape) graph.Kernel {
	compile = sync.OnceValues(compile)
	return func([]graph.Shape) graph.Kernel {
		program, err := compile()
		if err != nil {
			return func(graph.Array, []graph.Array) error { return err }
		}
		r := newRunner(s.blocks, program)
		return func(out graph.Array, in []graph.Array) error { return run(r, out, in) }
	}
}

func (s *system) forwardKernel() func([]graph.Shape) graph.Kernel {
	compile := func() (*graph.Program, error) { return graph.Compile(s.variables(), s.results) }
	return s.kernel(compile, func(r *runner, out graph.Array, in []graph.Array) error {
		return r.run(0, s.blocks.batches(), s.x, in[0].Data,
			func(w *worker, others []float64) { s.fill(w, others, in) },
			func(w *worker) { copy(out.Data[w.first*out.Shape.Cols():], w.Output(0).Data) })
	})
}

// gradient has an op for the noise and the parameters, and another for the columns, which a fit never runs.
func (s *system) gradient() graph.GradientFunc {
	byParams, byColumns := s.adjoint([]graph.Expr{s.noise}, s.params), s.adjoint(s.columns, nil)
	return func(in []graph.Expr, _, g graph.Expr) []graph.Expr {
		args, rows := append(slices.Clone(in), g), s.x.Shape.Rows()
		packed, from := byParams.Apply(args...), rows
		adjoints := []graph.Expr{packed.Slice(0, rows), byColumns.Apply(args...).Reshape(rows, -1)}
		if len(in[0].Shape()) == 0 {
			adjoints[0] = graph.Sum(adjoints[0])
		}
		for _, param := range in[2:] {
			to := from + param.Shape().Size()
			adjoints, from = append(adjoints, packed.Slice(from, to).Reshape(param.Shape()...)), to
		}
		return adjoints
	}
}

// adjoint makes the op that packs a row of the adjoints of perRow for each row of x, and then those of params.
// Its last input is the adjoint of the results.
func (s *system) adjoint(perRow, params []graph.Expr) *graph.Op {
	rows, shared := s.x.Shape.Rows()*len(perRow), 0
	for _, param := range params {
		shared += param.Shape().Size()
	}
	compile := func() (*graph.Program, error) {
		seed := input(s.results.Shape()...)
		adjoints := graph.Pullback(s.results, seed, slices.Concat(perRow, params)...)
		for i := range adjoints {
			adjoints[i] = adjoints[i].Flatten()
		}
		return graph.Compile(s.variables(seed), graph.Concat(adjoints...))
	}
	return &graph.Op{
		Name:  "vecchia.Innovations' gradient",
		Shape: func([]graph.Shape) (graph.Shape, error) { return graph.Shape{rows + shared}, nil },
		Kernel: s.kernel(compile, func(r *runner, out graph.Array, in []graph.Array) error {
			return s.pullBack(r, out.Data[:rows], out.Data[rows:], in)
		}),
	}
}

// pullBack takes the batches in waves, and adds up each wave in order, so that the sums do not depend on
// which core did which batch.
func (s *system) pullBack(r *runner, byRow, byParams []float64, in []graph.Array) error {
	const wave = 64
	clear(byRow)
	clear(byParams)
	width, seeds := len(byRow)/s.x.Shape.Rows(), in[len(in)-1]
	adjoints := make([][]float64, wave)
	for from := 0; from < s.blocks.batches(); from += wave {
		to := min(from+wave, s.blocks.batches())
		err := r.run(from, to, s.x, in[0].Data, func(w *worker, others []float64) {
			seed := s.fill(w, others, in)
			clear(seed[copy(seed, seeds.Data[w.first*seeds.Shape.Cols():]):])
		}, func(w *worker) {
			i := w.first/lanes - from
			adjoints[i] = append(adjoints[i][:0], w.Output(0).Data...)
		})
		if err != nil {
			return err
		}
		for block := from * lanes; block < min(to*lanes, s.blocks.Count()); block++ {
			own := adjoints[block/lanes-from][block%lanes:]
			for place, row := range s.blocks.At(block) {
				for j := 0; j < width && row != Absent; j++ {
					byRow[int(row)*width+j] += own[j*s.rows()+place*lanes]
				}
			}
		}
		for _, own := range adjoints[:to-from] {
			floats.Add(byParams, own[width*s.rows():])
		}
	}
	return nil
}
