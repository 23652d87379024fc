package search

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/multistart"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/vec"
)

// resolution is the share of a sum of squares that tells two minima apart.
const resolution = 2e-5

// A point is a start or a minimum. Until it is screened it is only an order to draw one, so that drawing is parallel too.
type point struct {
	x      []float64
	redraw set    // the entries to draw anew
	move   move   // what to make of the draw
	stream uint64 // of random numbers
}

// A move is a way to get a start from a minimum and a draw.
type move uint8

const (
	replace  move = iota // take the draw
	some                 // take one or two of its entries
	twoTerms             // take two of its terms, which parts a pair that cancel each other
	nudge                // go a random share of the way to it, which finds the way over small ripples and steps
)

type scored = multistart.Scored[point]

// A space is a search's view of a model and its data. It implements [multistart.Space].
type space struct {
	*Model
	Request
	sample  *sample
	workers []*worker
	guide   *guide
	ignored []int // rows

	bySquares bool    // the loss is the sum of squared residuals, even if that is only a surrogate
	lenient   bool    // a descent counts even if it does not end at a minimum
	effort    float64 // the number of draws, relative to the usual
	floor     float64 // a sum of squares that is only rounding
	drawn     set     // the entries that may be drawn
	terms     []set   // those that are drawn by themselves
	streams   uint64  // used so far
	screened  int
}

type worker struct {
	*drawer
	projector   *projector // nil if there are no residuals, or if they have no Jacobian
	loss        *graph.Binding
	evaluations int
}

func (s *space) newWorker() (w *worker, err error) {
	w = &worker{drawer: s.sample.newDrawer()}
	if s.residuals != nil {
		if w.projector, err = s.newProjector(s.With); err != nil {
			w.projector = nil // The caller's descent will do, or else report the fault.
		}
	}
	if !s.exact || w.projector == nil {
		w.loss, err = bind(s.value, s.With)
	}
	return w, err
}

// score evaluates x as it stands, but that under least squares it solves for the linear entries.
func (s *space) score(w *worker, x []float64) float64 {
	if s.bySquares {
		return w.projector.project(x)
	}
	if w.evaluations++; w.loss.Run(x) != nil {
		return math.Inf(1)
	}
	return w.loss.Output(0).Scalar()
}

// proposals orders count starts from x.
func (s *space) proposals(count int, x []float64, redraw set, how move) []point {
	if redraw == 0 {
		count = 1
	}
	points, values := make([]point, count), slices.Repeat(x, count)
	for i := range points {
		s.streams++
		points[i] = point{values[i*len(x):][:len(x):len(x)], redraw, how, s.streams}
	}
	return points
}

func (s *space) Screen(ctx context.Context, points []point) ([]float64, error) {
	const perTask = 8
	losses := make([]float64, len(points))
	parallel.Run(len(s.workers), (len(points)+perTask-1)/perTask, func(worker, task int) {
		for i := task * perTask; i < min((task+1)*perTask, len(points)); i++ {
			if losses[i] = math.Inf(1); ctx.Err() == nil || task == 0 { // so that there is always a point to return
				s.realise(s.workers[worker], points[i])
				losses[i] = s.score(s.workers[worker], points[i].x)
			}
		}
	})
	s.screened += len(points)
	return losses, nil
}

// realise draws a point.
func (s *space) realise(w *worker, p point) {
	if p.redraw == 0 {
		return
	}
	w.source.Seed(s.Seed, p.stream*0x9e3779b97f4a7c15) // Fibonacci hashing spreads consecutive streams apart.
	w.guide = s.guide
	entries, from := p.redraw, append(w.from[:0], p.x...)
	switch w.from = from; p.move {
	case twoTerms:
		term := func() set { return s.terms[w.IntN(len(s.terms))] }
		entries = term()
		entries |= term()
	case some, nudge:
		list := entries.list()
		entries = 1 << list[w.IntN(len(list))]
		entries |= 1 << list[w.IntN(len(list))]
	}
	w.draw(p.x, entries)
	if p.move == nudge {
		share := w.logUniform(1e-4, 0.3)
		for i := range p.x {
			p.x[i] = from[i] + share*(p.x[i]-from[i])
		}
	}
	if !s.bySquares && w.projector != nil && p.move != nudge && entries&s.uses[s.residuals] != 0 {
		w.projector.project(p.x)
		w.draw(p.x, entries&^s.uses[s.residuals])
	}
}

func (s *space) Polish(ctx context.Context, worker int, from scored, known []scored) (scored, error) {
	w, x := s.workers[worker], slices.Clone(from.Point.x)
	if s.bySquares {
		least := math.Inf(1)
		if len(known) > 0 {
			least = known[0].Loss
		}
		loss := w.projector.descend(ctx, x, from.Loss, least)
		if s.aliased(w, x) {
			loss += 2 * s.Resolution(loss)
		}
		return scored{Point: point{x: x}, Loss: loss}, nil
	}
	end, err := s.Descend(ctx, s.admissible(w, x))
	if w.evaluations += end.Evaluations; !end.Minimum && !s.lenient {
		end.Loss = math.Inf(1)
	}
	return scored{Point: point{x: end.X}, Loss: end.Loss}, err
}

// admissible lifts a positive parameter that projection has left at 0 to where it has a very small effect.
func (s *space) admissible(w *worker, x []float64) []float64 {
	if w.projector == nil || !slices.Contains(x, 0) || !w.projector.basis.factor(x) {
		return x
	}
	basis := &w.projector.basis
	misfit := floats.Norm(basis.triangle[len(basis.entries)], 2)
	for j, i := range basis.entries {
		if x[i] == 0 && s.owners[i].Positive {
			if x[i] = 1e-6 * misfit / floats.Norm(basis.triangle[j], 2) / basis.scales[j]; !(x[i] > 0 && vec.Finite(x[i])) {
				x[i] = 1
			}
		}
	}
	return x
}

// Neighbours draws each term anew while the others stay, then single entries, then small changes, and then everything.
func (s *space) Neighbours(best scored, _ int) ([][]point, error) {
	const drawsPerEntry = 30
	x := best.Point.x
	if s.Report != nil {
		s.Report(s.screened, x)
	}
	if best.Loss <= s.floor && s.bySquares {
		return nil, nil
	}
	if p := s.workers[0].projector; p != nil && s.predicted != nil {
		residuals := p.residuals(x)
		s.guideBy(residuals[:min(len(residuals), s.sample.allRows)])
	}
	searched := s.searched()
	groups := [][]point{s.proposals(1, x, 0, replace)} // Its descent may have been cut short.
	add := func(entries set, how move) {
		if entries != 0 {
			groups = append(groups, s.proposals(s.draws(drawsPerEntry, entries), x, entries, how))
		}
	}
	s.terms = nil
	for _, term := range s.sample.terms() {
		if term &= searched; term != searched && term != 0 && !slices.Contains(s.terms, term) {
			add(term, replace)
			s.terms = append(s.terms, term)
		}
	}
	if len(s.terms) > 2 {
		add(searched, twoTerms)
	}
	if searched.size() > 1 {
		add(searched, some)
	}
	add(searched, nudge)
	add(searched, replace)
	return groups, nil
}

// searched is the entries that the draws choose.
func (s *space) searched() set {
	switch {
	case s.bySquares:
		return s.drawn & s.nonlinear()
	case s.workers[0].projector != nil:
		return s.drawn &^ s.linear
	}
	return s.drawn
}

// draws is how many to make of some entries. Each wave among them narrows the best minimum, and so calls for more.
func (s *space) draws(perEntry int, entries set) int {
	waves := 0
	for _, n := range s.sample.nodes {
		if n.role == wave && n.vector && s.sample.uses[n.id]&entries != 0 {
			waves++
		}
	}
	return s.scaled(perEntry * entries.size() * (1 + min(waves, 3)))
}

func (s *space) scaled(count int) int { return int(math.Ceil(s.effort * float64(count))) }

func (s *space) Resolution(loss float64) float64 {
	const nats = 2e-4
	switch {
	case s.bySquares:
		return resolution*loss + s.floor
	case s.exact || s.unscaled:
		return resolution * math.Abs(loss)
	}
	return nats
}

// terms lists the sets of entries that act together: those of each function of the data, and of each term of a sum.
func (s *sample) terms() (terms []set) {
	add := func(n *node) {
		if n.vector && n.uses != 0 {
			vec.IndexOrAdd(&terms, s.uses[n.id])
		}
	}
	for _, n := range s.nodes {
		switch n.role {
		case sum:
			for _, term := range n.args {
				if len(n.args) > 1 && term.role != sum {
					add(term)
				}
			}
		case exponential, wave, smooth:
			add(n)
		}
	}
	return terms
}
