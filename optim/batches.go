package optim

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
)

// batches deals out rows in a new random order on each pass. The batch depends
// only on the seed and the step, so a checkpoint need not keep it.
type batches struct {
	o       *Objective
	decks   []deck
	perPass int
}

type deck struct {
	table
	size  int // of a batch
	pass  int // that order belongs to
	order []int
}

// newBatches makes o evaluate an unbiased estimate of the loss, from the first batch.
func newBatches(o *Objective) (*batches, error) {
	tables, err := o.tables()
	if err != nil {
		return nil, err
	}
	b := &batches{o: o}
	for _, t := range tables {
		size := min(o.opts.Batch, t.rows)
		b.decks = append(b.decks, deck{table: t, size: size, pass: -1})
		b.perPass = max(b.perPass, (t.rows+size-1)/size)
	}
	terms := graph.Terms(o.problem.loss)
	weights, err := b.weights(terms)
	if err != nil {
		return nil, err
	}
	estimate := graph.Const(0)
	for k, term := range terms {
		estimate = estimate.Add(term.Times(weights[k]))
	}
	o.standIn, err = o.bindProgram(fmt.Sprint("batch", weights), func() []graph.Expr { return o.problem.withGradient(estimate) }, b.deal(0)...)
	return b, err
}

// weights scales each term up to all rows. Giving a batch twice over shows what
// a term is: a sum doubles, while a mean or a penalty stays as it is.
func (b *batches) weights(terms []graph.Expr) ([]float64, error) {
	o := b.o
	// The point is off the start, where a term may happen to be zero.
	with := slices.Concat(o.with, b.deal(0), assign(o.params, o.valuesAt(o.nearStart())))
	once, err := graph.EvalAll(terms, with...)
	if err != nil {
		return nil, err
	}
	weights := slices.Repeat([]float64{1}, len(terms))
	for _, d := range b.decks {
		twice, err := graph.EvalAll(terms, slices.Concat(with, d.take(slices.Repeat(d.order[:d.size], 2)))...)
		if err != nil {
			return nil, err
		}
		for k, term := range terms {
			ratio := twice[k].Scalar() / once[k].Scalar()
			if math.IsNaN(ratio) && d.feeds(term) {
				ratio = 2
			}
			if degree := math.Round(2*math.Log2(ratio)) / 2; math.Abs(ratio-math.Exp2(degree)) < flat {
				weights[k] *= math.Pow(float64(d.rows)/float64(d.size), degree)
			}
		}
	}
	return weights, nil
}

// defaultSteps is 100 passes, but enough steps to settle on little data, and fewer passes over much.
func (b *batches) defaultSteps() int {
	return max(clamp(100*b.perPass, defaultSteps/5, 2*defaultSteps), 3*b.perPass)
}

func (b *batches) choose(step int) error { return b.o.standIn.Set(b.deal(step)...) }

// deal gives a step's batch. One that ends a pass is filled up from the next.
func (b *batches) deal(step int) (batch []graph.Assignment) {
	for i := range b.decks {
		d := &b.decks[i]
		rows := make([]int, d.size)
		for k := range rows {
			position := step*d.size + k
			if pass := position / d.rows; pass != d.pass {
				stream := batchStreams + uint64(pass*len(b.decks)+i)
				d.pass, d.order = pass, rand.New(rand.NewPCG(b.o.opts.Seed, stream)).Perm(d.rows)
			}
			rows[k] = d.order[position%d.rows]
		}
		batch = append(batch, d.take(rows)...)
	}
	return batch
}
