package rows

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// Batches deals out rows in a new random order on each pass. A batch depends only on the seed and the step.
type Batches struct {
	PerPass int  // The steps in a pass over the data.
	OfPairs bool // The loss is over pairs of rows, so that all rows cost far more than a pass of batches.
	// Tangents holds where each root or logarithm of a sum over rows is replaced by its tangent: that
	// sum, lately, on all rows. The fit is then a majorisation-minimisation, with the loss's own minimum.
	Tangents []float64

	split    *Split
	seed     uint64
	shuffles []shuffle
	touching []graph.Expr   // the inputs that take Tangents
	sums     *graph.Binding // what they are on all rows
}

type shuffle struct {
	*Table
	size  int // of a batch
	pass  int // that order belongs to
	order []int
}

// Batches makes the objective evaluate an estimate of the loss, from the first batch at x.
func (s *Split) Batches(size int, seed uint64, x []float64) (*Batches, error) {
	b := &Batches{split: s, seed: seed}
	for _, t := range s.Tables {
		size := min(size, t.Rows)
		b.shuffles = append(b.shuffles, shuffle{Table: t, size: size, pass: -1})
		b.PerPass = max(b.PerPass, (t.Rows+size-1)/size)
	}
	estimate, sums, err := b.estimator()
	if err != nil {
		return nil, err
	}
	o, with := s.o, b.draw(0)
	for _, d := range b.shuffles {
		with = append(with, d.ratio.To(graph.Const(float64(d.Rows)/float64(d.size))))
	}
	if o.Surrogate, err = bind(o, o.Problem.WithGradient(estimate), with); err != nil {
		return nil, fmt.Errorf("optim: Batch cannot split the rows of this loss: %w", err)
	}
	if len(sums) > 0 {
		if b.sums, err = bind(o, sums, nil); err != nil {
			return nil, err
		}
	}
	return b, b.Next(0, x)
}

func bind(o *objective.Objective, outputs []graph.Expr, with []graph.Assignment) (*graph.Binding, error) {
	program, err := graph.Compile(o.Problem.Leaves, outputs...)
	if err != nil {
		return nil, err
	}
	return program.Bind(slices.Concat(o.With, with)...)
}

// estimator writes the loss so that a batch gives its gradient without bias. It also lists the sums behind Tangents.
func (b *Batches) estimator() (estimate graph.Expr, sums []graph.Expr, err error) {
	all := b.split.usages()
	scaleUp := ir.Rewriter(func(old, n *ir.Node) *ir.Node {
		if !analysis.Concave(old) || !all.of(old).summed {
			return all.scaleUp(old, n)
		}
		at := newScalar()
		b.touching, sums = append(b.touching, at), append(sums, expr(old.Args[0]))
		value := expr(n.With(node(at)))
		return node(value.Add(graph.Gradient(value, at)[0].Mul(expr(n.Args[0]).Sub(at))))
	})
	estimate, b.OfPairs = graph.Const(0), all.of(node(b.split.o.Problem.Loss)).paired
	for _, term := range analysis.Terms(b.split.o.Problem.Loss) {
		switch u := all.of(node(term)); {
		case u.mixing != nil:
			term, err = b.additive(term, u.mixing)
		case u.uncut != nil:
			err = u.checkCut("Batch")
		case u.paired && u.counted: // a statistic of a sample, such as the MMD, is taken of each batch
		case u.nesting != nil:
			err = fmt.Errorf("optim: Batch cannot estimate this loss, because %s takes a sum over all rows that depends on a fitted parameter", u.nesting.Name())
		default:
			term = expr(scaleUp(node(term)))
		}
		if err != nil {
			return estimate, nil, err
		}
		estimate = estimate.Add(term)
	}
	return estimate, sums, nil
}

// additive scales up a term that holds an op of unknown form, such as a user's own,
// if its values on two sets of rows show it to be a sum or a mean over them.
func (b *Batches) additive(term graph.Expr, op *ir.Node) (graph.Expr, error) {
	const probeRows = 30 // Any two sets would do. Unequal ones tell a sum from a mean.
	for _, t := range b.split.Tables {
		rows := rand.New(rand.NewPCG(b.seed, batchStreams)).Perm(t.Rows)[:min(probeRows, t.Rows)]
		on := func(rows []int) float64 { return b.split.probe(term, t.Take(rows)...) }
		cut := (len(rows) + 2) / 3
		share, both, first, second := float64(cut)/float64(len(rows)), on(rows), on(rows[:cut]), on(rows[cut:])
		switch {
		case agree(both, first+second):
			term = term.Mul(t.ratio)
		case !agree(both, share*first+(1-share)*second):
			return term, fmt.Errorf("optim: Batch cannot split this loss, because %s depends on other rows or their order, and on a fitted parameter", op.Name())
		}
	}
	return term, nil
}

// Next moves on to a step's batch, with the fit at x. The tangents follow it
// once in each pass, and more often at first, when it moves fastest.
func (b *Batches) Next(step int, x []float64) error {
	if b.sums != nil && (step%b.PerPass == 0 || step&(step-1) == 0) {
		if _, err := b.split.o.Run(b.sums, x); err != nil {
			return err
		}
		b.Tangents = b.Tangents[:0]
		for k := range b.touching {
			b.Tangents = append(b.Tangents, b.sums.Output(k).Scalar())
		}
	}
	return b.Select(step)
}

// Select has the objective evaluate a step's batch.
func (b *Batches) Select(step int) error {
	with := b.draw(step)
	for k, at := range b.touching {
		with = append(with, at.To(graph.Const(b.Tangents[k])))
	}
	return b.split.o.Surrogate.Set(with...)
}

// draw gives a step's batch. One that ends a pass is filled up from the next.
func (b *Batches) draw(step int) (batch []graph.Assignment) {
	for i := range b.shuffles {
		d := &b.shuffles[i]
		rows := make([]int, d.size)
		for k := range rows {
			position := step*d.size + k
			if pass := position / d.Rows; pass != d.pass {
				stream := batchStreams + uint64(pass*len(b.shuffles)+i)
				d.pass, d.order = pass, rand.New(rand.NewPCG(b.seed, stream)).Perm(d.Rows)
			}
			rows[k] = d.order[position%d.Rows]
		}
		batch = append(batch, d.Take(rows)...)
	}
	return batch
}
