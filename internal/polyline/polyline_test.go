package polyline

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A problem is a random fit: often with ties, empty segments and too few points.
type problem struct {
	Points
	knots  []float64
	prices []Price
}

func randomProblem(seed uint64) problem {
	r := rand.New(rand.NewPCG(seed, 1))
	p := problem{knots: []float64{0}}
	lambda := []float64{0, 0.01, 1, 100, math.Inf(1)}[r.IntN(5)]
	price := []Price{{0, lambda}, {-lambda, 0}, {-min(lambda, 3), lambda}}[r.IntN(3)]
	for range 1 + r.IntN(40) {
		width := 0.1 + r.Float64()
		p.knots = append(p.knots, p.knots[len(p.knots)-1]+width)
		p.prices = append(p.prices, price.Times(1/width))
	}
	trend, noise, whole, weighted := r.NormFloat64(), math.Exp(2*r.NormFloat64()), r.IntN(4) == 0, r.IntN(2) == 0
	for range 2 + r.IntN(1<<(2+r.IntN(8))) {
		x := r.Float64() * p.knots[len(p.knots)-1]
		y := trend*x + 3*math.Sin(x) + noise*r.NormFloat64()
		if whole {
			x, y = p.knots[r.IntN(len(p.knots))], math.Round(y)
		}
		p.X, p.Y = append(p.X, x), append(p.Y, y)
		if weighted {
			p.W = append(p.W, math.Exp(r.NormFloat64()))
		}
	}
	return p
}

// terms states the problem row by row, with any loss for the rows.
func (p problem) terms(shape Shape) (terms []Term) {
	for i, x := range p.X {
		j, share := NewLocator(p.knots).Locate(x)
		terms = append(terms, Term{Segment: j, X: share, Target: p.Y[i], Shape: shape.Times(p.Weight(i))})
	}
	for j, price := range p.prices {
		if price != (Price{}) {
			terms = append(terms, Term{Segment: j, Rise: true, Shape: Shape{price, math.Inf(1)}})
		}
	}
	return terms
}

var squared = Shape{Price{math.Inf(-1), math.Inf(1)}, 2}

func lossOf(terms []Term, heights []float64) (loss float64) {
	for _, t := range terms {
		loss += t.loss(t.reads(heights) - t.Target)
	}
	return loss
}

func TestActiveSetMeetsTheOptimalityConditions(t *testing.T) {
	for seed := range uint64(5000) {
		p := randomProblem(seed)
		heights, loss := Minimise(p.BySegment(p.knots), p.prices)
		gradient := make([]float64, len(heights))
		var size float64
		for i, x := range p.X {
			j, share := NewLocator(p.knots).Locate(x)
			pull := 2 * p.Weight(i) * (NewLocator(p.knots).At(x, heights) - p.Y[i])
			gradient[j] += (1 - share) * pull
			gradient[j+1] += share * pull
			size += p.Weight(i) * (1 + math.Abs(p.Y[i]) + math.Abs(heights[j]) + math.Abs(heights[j+1]))
		}
		slack, multiplier := 1e-10*size, 0.0
		for j, price := range append(p.prices, Price{}) {
			multiplier += gradient[j]
			if j < len(p.prices) && heights[j+1] != heights[j] {
				price.Below = price.At(heights[j+1] - heights[j])
				price.Above = price.Below
			}
			if !(price.Below-slack <= multiplier && multiplier <= price.Above+slack) {
				t.Fatalf("seed %d: segment %d has multiplier %g, outside %v", seed, j, multiplier, price)
			}
		}
		if direct := lossOf(p.terms(squared), heights); math.Abs(loss-direct) > 1e-9*direct+slack {
			t.Fatalf("seed %d: loss is %g, but the rows add up to %g", seed, loss, direct)
		}
	}
}

func descend(t *testing.T, seed uint64, terms []Term, knots int) *Interior {
	p := NewInterior(terms, make([]float64, knots))
	steps := 0
	for steps < 200 && p.Step() {
		steps++
	}
	if !p.Optimal() || steps == 200 {
		t.Errorf("seed %d: after %d steps the gap is %g at loss %g, with %g unmet", seed, steps, p.gap, p.loss, p.infeasibility)
	}
	return p
}

func TestInteriorAgreesWithActiveSet(t *testing.T) {
	for seed := range uint64(500) {
		p := randomProblem(seed)
		_, want := Minimise(p.BySegment(p.knots), p.prices)
		wideHuber := Shape{Price{-1e6, 1e6}, 2}
		if got := descend(t, seed, p.terms(wideHuber), len(p.knots)).loss; math.Abs(got-want) > 1e-7*(want+1) {
			t.Errorf("seed %d: loss is %.12g, want %.12g", seed, got, want)
		}
	}
}

// Moving a run of knots together is the kind of move that a kink hides from a gradient.
func TestNoRunOfKnotsImprovesOnInterior(t *testing.T) {
	for seed := range uint64(600) {
		p, r := randomProblem(seed), rand.New(rand.NewPCG(seed, 2))
		terms := p.terms([]Shape{{Price{-1, 1}, 1}, {Price{-0.5, 0.5}, math.Inf(1)}, {Price{-0.9, 0.1}, math.Inf(1)}}[seed%3])
		best := descend(t, seed, terms, len(p.knots))
		for range 50 {
			moved, from, by := slices.Clone(best.Heights()), r.IntN(len(p.knots)), 1e-3*r.NormFloat64()
			for j := range moved[from : from+1+r.IntN(len(moved)-from)] {
				moved[from+j] += by
			}
			if loss := lossOf(terms, moved); loss < best.loss-1e-7*(1+best.loss) {
				t.Fatalf("seed %d: %.12g is below the minimum %.12g", seed, loss, best.loss)
			}
		}
	}
}

func TestSummariesDoNotDependOnOrderOrOrigin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	var near, far Points
	for i := range 3 * chunkRows {
		x, y := float64(i)/64, float64(r.IntN(1000))
		near.X, near.Y = append(near.X, x), append(near.Y, y)
	}
	for _, i := range r.Perm(len(near.X)) {
		far.X, far.Y = append(far.X, near.X[i]+1e12), append(far.Y, near.Y[i]+1e12)
	}
	got := far.BySegment([]float64{1e12, 1e12 + 10, 1e12 + 3072})[1]
	want := near.Slice(640, len(near.X)).Summary().Within(10, 3062)
	for i, pair := range [][2]float64{{got.Weight, want.Weight}, {got.X, want.X}, {got.Spread, want.Spread}, {got.Residual, want.Residual}} {
		if math.Abs(pair[0]/pair[1]-1) > 1e-8 {
			t.Errorf("field %d is %.15g, want %.15g", i, pair[0], pair[1])
		}
	}
}
