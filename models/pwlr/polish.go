package pwlr

import (
	"context"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

// A room is where a polish may put the breaks. Break j lies at base[j] + reach[j]·z,
// for a parameter z from 0 to 1 that it shares with the other breaks of its group.
type room struct{ base, reach, group, start []float64 }

// newRoom lets each break move within its limits, and half of the way to where a
// neighbour would be too close. With glue, breaks that are already that close move as one.
func newRoom(knots []float64, minWidth float64, glue bool, limits func(knot float64) (low, high float64)) room {
	var r room
	last := len(knots) - 1
	slack := func(j int) float64 {
		if j == 0 || j == last-1 { // The end knots stay where they are.
			return max(knots[j+1]-knots[j]-minWidth, 0)
		}
		return max(knots[j+1]-knots[j]-minWidth, 0) / 2
	}
	for first, next := 1, 2; first < last; first, next = next, next+1 {
		for glue && next < last && slack(next-1) <= onKnot*minWidth {
			next++
		}
		left, right := slack(first-1), slack(next-1)
		for _, knot := range knots[first:next] {
			low, high := limits(knot)
			left, right = min(left, knot-low), min(right, high-knot)
		}
		reach := max(left+right, 0)
		for _, knot := range knots[first:next] {
			r.base, r.reach, r.group = append(r.base, knot-left), append(r.reach, reach), append(r.group, float64(len(r.start)))
		}
		r.start = append(r.start, min(max(left/max(reach, math.SmallestNonzeroFloat64), 0), 1))
	}
	return r
}

func anywhere(float64) (low, high float64) { return math.Inf(-1), math.Inf(1) }

// A layout is the knots as an expression, for any room that is bound to it.
type layout struct{ knots, z, base, reach, group graph.Expr }

func newLayout(r room) layout {
	l := layout{base: graph.Vector(r.base), reach: graph.Vector(r.reach), group: graph.Vector(r.group)}
	l.z = graph.NewArrayParam("breaks", graph.Vector(r.start), graph.Bounds(0, 1), graph.Scale(1))
	l.knots = graph.Concat(graph.Const(0), l.base.Add(l.reach.Mul(l.z.Gather(l.group))), graph.Const(1))
	return l
}

func (l layout) in(r room) []graph.Assignment {
	return []graph.Assignment{
		l.z.To(graph.Vector(r.start)), l.base.To(graph.Vector(r.base)),
		l.reach.To(graph.Vector(r.reach)), l.group.To(graph.Vector(r.group)),
	}
}

// knotsAt returns the knots for the fitted parameters.
func (r room) knotsAt(z []float64) []float64 {
	knots := []float64{0}
	for j, base := range r.base {
		knots = append(knots, base+r.reach[j]*z[int(r.group[j])])
	}
	return append(knots, 1)
}

// A profile is the least loss over the heights, as a function of the breaks.
type profile struct {
	layout
	problem *optim.Problem
}

// newProfile states the loss with the best heights and the segments' summaries held
// constant. That leaves its gradient right: the loss is stationary in the heights, and
// does not jump when a row passes from one segment to the next.
func newProfile(s *search) *profile {
	const fields = 8
	solve := &graph.Op{
		Name:  "best heights",
		Shape: func(in []graph.Shape) (graph.Shape, error) { return graph.Shape{in[0].Size(), fields}, nil },
		Kernel: func([]graph.Shape) graph.Kernel {
			return func(out graph.Array, in []graph.Array) error {
				knots := in[0].Data
				heights := s.score(knots).heights
				clear(out.Data)
				out.Row(len(knots) - 1)[0] = heights[len(knots)-1]
				for j, c := range s.cells(knots) {
					price := s.price.At(heights[j+1] - heights[j])
					copy(out.Row(j), []float64{heights[j], c.X, c.Y, c.Weight, c.Slope, c.Spread, c.Residual, price})
				}
				return nil
			}
		},
	}
	l := newLayout(newRoom([]float64{0, 0.5, 1}, 0, false, anywhere))
	table := graph.Constant(solve.Apply(l.knots))
	heights, field := table.Col(0), table.Slice(0, -1).Col
	total := summaryError(l.knots, heights, field(1), field(2), field(3), field(4), field(5)).
		Add(graph.Sum(field(6))).
		Add(graph.Dot(field(7), graph.Slopes(l.knots, heights)))
	return &profile{l, optim.NewProblem(total)}
}

// polish lowers a candidate's loss by its gradient. The loss has a kink wherever a break
// meets a row, and the minimum often lies on one. So after a free descent each break is
// kept between two rows, where the loss is smooth and the kinks are bounds. One that is
// on a row tries the gap on each side in turn.
func (s *search) polish(ctx context.Context, c candidate) (candidate, error) {
	var err error
	improve := func(glue bool, limits func(float64) (float64, float64)) (gained bool) {
		r := newRoom(c.knots, s.minWidth, glue, limits)
		if err != nil || glue && len(r.start) == len(r.base) {
			return false
		}
		var fit *optim.Result
		if fit, err = s.profile.problem.Fit(ctx, polishing, s.profile.in(r)...); err != nil {
			return false
		}
		next := s.score(s.snapped(r.knotsAt(fit.X)))
		if gained = s.gains(next, c); next.loss < c.loss {
			c = next
		}
		return gained
	}
	improve(false, anywhere)
	improve(true, anywhere)
	const maxPasses = 6
	for pass := range maxPasses {
		gap := func(knot float64) (low, high float64) { return s.gap(knot, pass%2 == 1) }
		gained := improve(false, gap)
		if gained = improve(true, gap) || gained; !gained && pass > 0 || !slices.ContainsFunc(c.knots[1:len(c.knots)-1], s.onRow) {
			break
		}
	}
	return c, err
}

func (s *search) onRow(knot float64) bool { return s.at(float64(s.rank(knot))) == knot }

// gap returns the rows on each side of a knot, a little inside them so that they keep
// their segments. A knot on a row has the gap to its left, or else to its right.
func (s *search) gap(knot float64, rightwards bool) (low, high float64) {
	rank := float64(s.rank(knot))
	if rightwards && s.onRow(knot) {
		rank++
	}
	low, high = s.at(rank-1), s.at(rank)
	margin := onKnot * (high - low)
	return low + margin, high - margin
}

// snapped moves the breaks that are all but on a row onto it.
func (s *search) snapped(knots []float64) []float64 {
	for j := 1; j < len(knots)-1; j++ {
		rank := float64(s.rank(knots[j]))
		low, high := s.at(rank-1), s.at(rank)
		for _, row := range [2]float64{low, high} {
			if math.Abs(knots[j]-row) <= 2*onKnot*(high-low) && !narrower(min(row-knots[j-1], knots[j+1]-row), s.minWidth) {
				knots[j] = row
			}
		}
	}
	return knots
}
