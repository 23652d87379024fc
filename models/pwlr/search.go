package pwlr

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/optim"
)

const (
	gridPlaces       = 200 // In the first round's grid, at least;
	placesPerSegment = 8   // and for each segment.
	nearPlaces       = 400 // Around the breaks found, at most.
	startsPerRound   = 6
	maxRounds        = 12
	// A round that gains less than this share of the loss ends the search.
	leastGain = 1e-8
	// perfectFit is the share of y's variance below which errors cannot be told apart.
	perfectFit = 1e-13
)

// A search looks for the best breaks under squared error, in the index's units.
//
// Each round runs the dynamic programme on a grid and polishes its best paths. The
// next grid adds places near the breaks found, so that a round can move a break past
// a row, move it anywhere else, or combine parts of several paths.
type search struct {
	*index
	price    polyline.Price
	minWidth float64
	profile  *profile
}

func (m Model) newSearch(data *sample) (*search, error) {
	t, err := newIndex(data)
	if err != nil {
		return nil, err
	}
	span := data.most - data.least
	s := &search{index: t, price: m.price().Times(1 / t.yScale / span), minWidth: m.MinWidth / span}
	if m.MinWidth == 0 {
		s.minWidth = 1
		for i, x := range t.distinct[1:] {
			s.minWidth = min(s.minWidth, (x-t.distinct[i])/2)
		}
	}
	// Knots must stay apart in the data's units too.
	s.minWidth = max(s.minWidth, 2*resolution(data.least, data.most)/span, 2*resolution(0, 1))
	s.profile = newProfile(s)
	return s, nil
}

// A candidate is a set of knots, with the best heights for them.
type candidate struct {
	knots, heights []float64
	loss           float64
}

func byLoss(a, b candidate) int { return cmp.Compare(a.loss, b.loss) }

func (s *search) prices(knots []float64) []polyline.Price {
	prices := make([]polyline.Price, len(knots)-1)
	for j := range prices {
		prices[j] = s.price.Times(1 / (knots[j+1] - knots[j]))
	}
	return prices
}

func (s *search) score(knots []float64) candidate {
	heights, loss := polyline.Minimise(s.segments(knots), s.prices(knots))
	return candidate{knots, heights, loss}
}

// gains reports whether a candidate is better than another by enough to go on.
func (s *search) gains(next, last candidate) bool {
	return next.loss < last.loss*(1-leastGain)-perfectFit*s.weight
}

// best returns the best knots found for a number of segments. If ctx ends, those are the best so far.
func (s *search) best(ctx context.Context, segments int) (candidate, error) {
	even := make([]float64, segments+1)
	for j := range even {
		even[j] = float64(j) / float64(segments)
	}
	found := []candidate{s.score(even)}
	var tried [][]float64
	for round := 0; round < maxRounds && segments > 1 && ctx.Err() == nil; round++ {
		places := s.places(found, round)
		g := grid{places, s.cells(places), segments, s.price, s.minWidth, s.weight / float64(len(s.X))}
		starts := slices.DeleteFunc(g.paths(startsPerRound), func(path []float64) bool {
			return slices.ContainsFunc(tried, func(old []float64) bool { return slices.Equal(old, path) })
		})
		polished, errs := make([]candidate, len(starts)), make([]error, len(starts))
		parallel.Run(parallel.Workers(), len(starts), func(_, i int) {
			polished[i], errs[i] = s.polish(ctx, s.score(starts[i]))
		})
		if err := errors.Join(errs...); err != nil {
			return candidate{}, err
		}
		before := found[0]
		tried, found = append(tried, starts...), append(found, polished...)
		slices.SortStableFunc(found, byLoss)
		if round > 0 && !s.gains(found[0], before) {
			break
		}
	}
	return found[0], nil
}

// places returns a round's grid, given the candidates so far with the best first.
func (s *search) places(found []candidate, round int) []float64 {
	best, segments := found[0], len(found[0].knots)-1
	count := max(gridPlaces, placesPerSegment*segments)
	places := s.spread(count, round)
	for _, c := range found[:min(len(found), startsPerRound)] {
		places = append(places, c.knots...)
	}
	if round > 0 {
		for _, knot := range best.knots {
			places = append(places, s.around(knot, float64(len(s.distinct))/float64(count), nearPlaces/segments)...)
		}
		for _, x := range s.outliers(best) {
			rank := float64(s.rank(x))
			places = append(places, s.at(rank-1), x, s.at(rank+1))
		}
	}
	places = slices.DeleteFunc(places, func(x float64) bool { return x < 0 || x > 1 })
	slices.Sort(places)
	return slices.Compact(places)
}

// spread returns about count places, evenly among the rows, and other ones for each round.
func (s *search) spread(count, round int) []float64 {
	steps := float64(len(s.distinct) - 1)
	stride := steps / float64(count)
	if stride < 1.5 { // Then every row, and a few places between rows if there is room.
		const mostBetweenRows = 4
		stride = 1 / min(math.Ceil(1/stride/2), mostBetweenRows)
	}
	_, phase := math.Modf(float64(round) * math.Phi)
	var places []float64
	for i := 0.0; i*stride <= steps; i++ {
		if stride > 1 {
			places = append(places, s.at(math.Round((i+phase)*stride)))
		} else {
			places = append(places, s.at(i*stride))
		}
	}
	return places
}

// around returns at most about count places near a knot: its neighbouring rows, then rows
// ever further off until the grid's stride is passed, and those a least width away.
func (s *search) around(knot, stride float64, count int) []float64 {
	const nearRows = 2
	rank, reach := float64(s.rank(knot)), 2*stride+nearRows
	growth := max(2, math.Pow(reach, 4/float64(count)))
	places := []float64{knot - s.minWidth, knot + s.minWidth, s.at(rank), s.at(rank - 0.5), s.at(rank + 0.5)}
	for offset := 1.0; offset <= reach; offset = math.Round(offset * growth) {
		places = append(places, s.at(rank-offset), s.at(rank+offset))
	}
	return places
}

// outliers returns the x of the worst-fitted row in each segment. A spike that reaches
// one can be the best use of three breaks, and is too narrow for the grid to see.
func (s *search) outliers(c candidate) []float64 {
	xs, i := make([]float64, len(c.knots)-1), 0
	for j := range xs {
		worst, slope := 0.0, (c.heights[j+1]-c.heights[j])/(c.knots[j+1]-c.knots[j])
		for ; i < len(s.X) && s.X[i] <= c.knots[j+1]; i++ {
			if r := s.Y[i] - c.heights[j] - slope*(s.X[i]-c.knots[j]); s.Weight(i)*r*r > worst {
				worst, xs[j] = s.Weight(i)*r*r, s.X[i]
			}
		}
	}
	return xs
}

// polishing stops early: the kinks at the rows stall it, and later passes go on from there.
var polishing = optim.Options{Method: optim.LBFGS{}, MaxIterations: 30, Tolerance: leastGain / 100}
