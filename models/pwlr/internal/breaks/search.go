// Package breaks searches for the breaks of a piecewise linear curve under weighted squared error.
//
// An [Index] holds the sorted x, and a [Search] adds a response. Inside the package both are scaled, so that nothing
// depends on their units. Whatever is exported takes and gives the data's own.
package breaks

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/models/pwlr/internal/lsq"
)

const (
	gridPlaces       = 200 // In the first round's grid, at least;
	placesPerSegment = 8   // and for each segment.
	// The programme is exact for two breaks, and a grid of this many finds them about as often as the full one.
	placesForTwoBreaks = 48
	nearPlaces         = 400 // Around the breaks found, at most.
	startsPerRound     = 6
	maxRounds          = 12
	// LeastGain is the share of the loss that a round must gain for a search to go on.
	LeastGain = 1e-8
	// PerfectFit is the share of y's variance below which errors cannot be told apart.
	PerfectFit = 1e-13
	// FewestBetweenJumps is the number of different x in a segment that need not meet its neighbours. Any two would fit exactly.
	FewestBetweenJumps = 3
)

// A Search looks for the best breaks under squared error.
//
// Each round runs the dynamic programme on a grid and polishes its best paths. The
// next grid adds places near the breaks found, so that a round can move a break past
// a row, move it anywhere else, or combine parts of several paths.
type Search struct {
	Index
	constraints lsq.Constraints
	price       polyline.Price
	detached    []bool // For jumps.
}

// Rules are what a curve must obey.
type Rules struct {
	lsq.Constraints
	Price    polyline.Price // Of a unit of slope.
	Detached []bool         // As for polyline.Lines: all true or nil.
}

// NewSearch prepares a search in a weighted response at the rows of an index.
func NewSearch(x Index, y, weights []float64, rules Rules) *Search {
	t := x.of(y, weights)
	return &Search{
		Index: t, constraints: rules.Rescaled(t.least, t.span(), t.yCentre, t.yScale),
		price: rules.Price.Times(1 / t.yScale / t.span()), detached: rules.Detached,
	}
}

// A candidate is a set of knots, with the best lines for them.
type candidate struct {
	knots []float64
	lines []polyline.Line
	loss  float64
}

func byLoss(a, b candidate) int { return cmp.Compare(a.loss, b.loss) }

// segments summarises each segment in its own coordinate, with the constraints.
func (s *Search) segments(knots []float64) []polyline.Summary {
	segments := s.cells(knots)
	for j, cell := range segments {
		segments[j] = cell.Within(knots[j], knots[j+1]-knots[j])
	}
	return s.constraints.Constrain(segments, knots)
}

// scoreDetached is score for a curve that need not meet at some of the breaks.
func (s *Search) scoreDetached(knots []float64, detached []bool) candidate {
	lines, loss := polyline.Lines(s.segments(knots), lsq.PricesOfRises(s.price, knots), detached)
	return candidate{knots, lines, loss}
}

func (s *Search) score(knots []float64) candidate { return s.scoreDetached(knots, s.detached) }

// gains reports whether a candidate is better than another by enough to go on.
func (s *Search) gains(next, last candidate) bool {
	return next.loss < last.loss*(1-LeastGain)-PerfectFit*s.weight
}

// Best returns the best knots found for a number of segments. If ctx ends, those are the best so far.
func (s *Search) Best(ctx context.Context, segments int) []float64 {
	even := make([]float64, segments+1)
	for j := range even {
		even[j] = float64(j) / float64(segments)
	}
	start := s.score(even)
	if s.detached != nil { // These may leave a segment too few rows.
		start.loss = math.Inf(1)
	}
	return s.unscaled(s.improve(ctx, start, 0)[0].knots...)
}

// Polish moves some knots to the nearest minimum.
func (s *Search) Polish(knots []float64) []float64 {
	return s.unscaled(s.polish(s.score(s.scaled(knots...))).knots...)
}

// Rivals lists the local minima, other than the one nearest some knots, that are lower than it or worse by less
// than one row's variance. The best is first.
func (s *Search) Rivals(ctx context.Context, knots []float64) (rivals [][]float64) {
	held := s.polish(s.score(s.scaled(knots...)))
	differ := func(a, b candidate) bool { return s.gains(a, b) || s.gains(b, a) }
	others := slices.DeleteFunc(s.improve(ctx, held, 1), func(c candidate) bool {
		return !differ(c, held) || c.loss > held.loss*(1+1/float64(len(s.X)))
	})
	for _, c := range slices.CompactFunc(others, func(a, b candidate) bool { return !differ(a, b) }) {
		rivals = append(rivals, s.unscaled(c.knots...))
	}
	return rivals
}

// improve runs the rounds from a given one on. All but round 0 look closely around the best breaks so far.
// It returns all the local minima found, the best first.
func (s *Search) improve(ctx context.Context, start candidate, round int) []candidate {
	found, segments := []candidate{start}, len(start.knots)-1
	var tried [][]float64
	for ; round < maxRounds && segments > 1 && ctx.Err() == nil; round++ {
		starts := slices.DeleteFunc(s.grid(s.places(found, round), segments).paths(startsPerRound), func(path []float64) bool {
			return slices.ContainsFunc(tried, func(old []float64) bool { return slices.Equal(old, path) })
		})
		polished := make([]candidate, len(starts))
		parallel.Run(parallel.Workers(), len(starts), func(_, i int) { polished[i] = s.polish(s.score(starts[i])) })
		before := found[0]
		tried, found = append(tried, starts...), append(found, polished...)
		slices.SortStableFunc(found, byLoss)
		if round > 0 && !s.gains(found[0], before) {
			break
		}
	}
	return found
}

func (s *Search) grid(places []float64, segments int) grid {
	g := grid{
		places: places, cells: s.cells(places), segments: segments, constraints: s.constraints,
		price: s.price, minWidth: s.minWidth, weight: s.weight / float64(len(s.X)),
	}
	if s.constraints.Through != nil {
		g.cells[polyline.NewLocator(places).Segment(s.constraints.Through.X)].Add(s.constraints.PointWithin(0, 1))
	}
	if s.detached != nil {
		for _, place := range places[:len(places)-1] {
			g.ranks = append(g.ranks, s.rank(place))
		}
		g.ranks = append(g.ranks, len(s.distinct))
	}
	return g
}

// places returns a round's grid, given the candidates so far with the best first.
func (s *Search) places(found []candidate, round int) []float64 {
	best, segments := found[0], len(found[0].knots)-1
	count := max(gridPlaces, placesPerSegment*segments)
	if segments == 3 {
		count = placesForTwoBreaks
	}
	places := s.evenPlaces(count, round)
	for _, c := range found[:min(len(found), startsPerRound)] {
		places = append(places, c.knots...)
	}
	if round > 0 {
		for _, knot := range best.knots[1:segments] {
			places = append(places, s.around(knot, float64(len(s.distinct))/float64(count), nearPlaces/segments)...)
		}
		for _, x := range append(s.outliers(best), 0, 1) {
			rank := float64(s.rank(x))
			places = append(places, s.at(rank-1), x, s.at(rank+1))
		}
	}
	places = slices.DeleteFunc(places, func(x float64) bool { return x < 0 || x > 1 })
	for i, place := range places {
		if s.detached != nil && 0 < place && place < 1 { // A jump fits alike anywhere between two rows.
			low, high := s.gap(place, false)
			places[i] = (low + high) / 2
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// evenPlaces returns about count places, evenly among the rows, and other ones for each round.
func (s *Search) evenPlaces(count, round int) []float64 {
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
func (s *Search) around(knot, stride float64, count int) []float64 {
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
func (s *Search) outliers(c candidate) []float64 {
	xs, i := make([]float64, len(c.knots)-1), 0
	for j := range xs {
		worst, slope := 0.0, c.lines[j].Rise()/(c.knots[j+1]-c.knots[j])
		for ; i < len(s.X) && s.X[i] <= c.knots[j+1]; i++ {
			if r := s.Y[i] - c.lines[j].Left - slope*(s.X[i]-c.knots[j]); s.Weight(i)*r*r > worst {
				worst, xs[j] = s.Weight(i)*r*r, s.X[i]
			}
		}
	}
	return xs
}
