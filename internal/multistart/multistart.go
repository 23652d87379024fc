// Package multistart looks for the lowest of many local minima. It screens many starts by their loss, polishes a
// few by descent, and then tries the neighbours of the best minimum for as long as that helps (iterated local search).
//
// What a point is, and where to look, is left to a [Space]. The result does not depend on the number of cores.
package multistart

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/vec"
)

// Scored is a point with its loss, which is not finite if the point is of no use.
type Scored[P any] struct {
	Point P
	Loss  float64
}

// A Space is a loss, and what is known of where its minima lie.
type Space[P any] interface {
	// Screen gives the loss at each point. It may first improve the points in place, where that has a closed form.
	Screen(ctx context.Context, points []P) ([]float64, error)
	// Polish descends far enough to rank the minimum among those known, which come lowest first. Calls that overlap
	// have different workers, below [parallel.Workers].
	Polish(ctx context.Context, worker int, from Scored[P], known []Scored[P]) (Scored[P], error)
	// Neighbours proposes groups of starts, given the best minimum so far. Starts compete only within their
	// group, so that every kind of change gets polished. Rounds count from 1.
	Neighbours(best Scored[P], round int) ([][]P, error)
	// Resolution is the least difference from a loss that tells two minima apart.
	Resolution(loss float64) float64
}

// A Plan sets the size of a search.
type Plan struct {
	Polished, PolishedNeighbours int // Of each group of starts, and of each group of neighbours.
	// Depth is the share of a group's ranking that the polished starts are spread over, most of them near
	// its top. The best starts tend to share a basin. Zero polishes just the best.
	Depth    float64
	Rounds   int // The most rounds of neighbours.
	Leaders  int // So many of the best starts are polished first, to give the others minima to race against.
	Patience int // How many rounds in a row may find nothing better. Zero means 1.
}

// Run returns the distinct minima that it found from some groups of starts, lowest first. If ctx ends it returns
// those found so far, or else the best start, and no error. A polish that fails is an error only if all do.
func Run[P any](ctx context.Context, space Space[P], plan Plan, starts ...[]P) ([]Scored[P], error) {
	var minima []Scored[P]
	polished := plan.Polished
	for round, idle := 0, 0; ; round++ {
		chosen, err := screen(ctx, space, starts, polished, plan.Depth)
		if err != nil && ctx.Err() == nil {
			return nil, err
		}
		var found []Scored[P]
		if round == 0 && plan.Leaders > 0 {
			found, err = race(ctx, space, chosen, plan.Leaders)
		} else {
			found, err = polish(ctx, space, chosen, minima)
		}
		if len(minima)+len(found) == 0 {
			if ctx.Err() != nil {
				return Distinct(chosen, space.Resolution), nil
			}
			return nil, err
		}
		before := minima
		minima = Distinct(slices.Concat(minima, found), space.Resolution)
		if idle++; round == 0 || minima[0].Loss < before[0].Loss-space.Resolution(minima[0].Loss) {
			idle = 0
		}
		if round == plan.Rounds || idle >= max(plan.Patience, 1) || ctx.Err() != nil {
			return minima, nil
		}
		if starts, err = space.Neighbours(minima[0], round+1); err != nil && ctx.Err() == nil {
			return nil, err
		}
		polished = plan.PolishedNeighbours
	}
}

// screen chooses count starts from each group.
func screen[P any](ctx context.Context, space Space[P], groups [][]P, count int, depth float64) (chosen []Scored[P], err error) {
	points := slices.Concat(groups...)
	losses, err := space.Screen(ctx, points)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		scored := make([]Scored[P], len(group))
		for i := range group {
			scored[i] = Scored[P]{points[i], losses[i]}
		}
		points, losses = points[len(group):], losses[len(group):]
		scored = Distinct(scored, func(float64) float64 { return 0 })
		deepest := max(1, depth*float64(len(scored)))
		for i := range min(count, len(scored)) {
			geometric := int(math.Pow(deepest, float64(i)/float64(count))) - 1
			chosen = append(chosen, scored[min(i+geometric, len(scored)-1)])
		}
	}
	return chosen, nil
}

// race polishes the best few starts, and then the others against what those found.
func race[P any](ctx context.Context, space Space[P], starts []Scored[P], leaders int) ([]Scored[P], error) {
	slices.SortStableFunc(starts, byLoss)
	leaders = min(leaders, len(starts))
	found, err := polish(ctx, space, starts[:leaders], nil)
	found = Distinct(found, space.Resolution)
	more, later := polish(ctx, space, starts[leaders:], found)
	return append(found, more...), cmp.Or(err, later)
}

func polish[P any](ctx context.Context, space Space[P], starts, known []Scored[P]) ([]Scored[P], error) {
	found, errs := make([]Scored[P], len(starts)), make([]error, len(starts))
	parallel.Run(parallel.Workers(), len(starts), func(worker, i int) {
		if errs[i] = ctx.Err(); errs[i] == nil {
			found[i], errs[i] = space.Polish(ctx, worker, starts[i], known)
		}
		if errs[i] != nil {
			found[i].Loss = math.NaN()
		}
	})
	return slices.DeleteFunc(found, useless), cmp.Or(errs...)
}

func byLoss[P any](a, b Scored[P]) int { return cmp.Compare(a.Loss, b.Loss) }

func useless[P any](s Scored[P]) bool { return !vec.Finite(s.Loss) }

// Distinct sorts points by their loss in place, and drops those that are of no use or that repeat a lower one.
func Distinct[P any](points []Scored[P], resolution func(loss float64) float64) []Scored[P] {
	points = slices.DeleteFunc(points, useless)
	slices.SortStableFunc(points, byLoss)
	kept := points[:0]
	for _, p := range points {
		if last := len(kept) - 1; last < 0 || p.Loss-kept[last].Loss > resolution(kept[last].Loss) {
			kept = append(kept, p)
		}
	}
	return kept
}
