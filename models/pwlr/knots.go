package pwlr

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/vec"
)

// startingKnots returns the fixed knots, or even ones in place of those to be learned.
func (r regression) startingKnots() ([]float64, error) {
	knots, err := r.knotsFor(r.data)
	if err != nil {
		return nil, err
	}
	given := map[int]bool{}
	for j, slope := range r.FixedSlopes {
		segments := len(knots) - 1
		if j < -segments || j >= segments || !vec.Finite(slope) || given[(j+segments)%segments] {
			return nil, fmt.Errorf("pwlr: the fixed slopes must be finite, and name different ones of the %d segments", segments)
		}
		given[(j+segments)%segments] = true
	}
	return knots, nil
}

// withEnds adds a knot at each end of the data that lies beyond the others by more than rounding.
func withEnds(knots []float64, data *sample) []float64 {
	near := max(polyline.OnKnot*(data.most-data.least), polyline.Resolution(data.least, data.most))
	if knots = slices.Clone(knots); len(knots) == 0 || data.least < knots[0]-near {
		knots = slices.Insert(knots, 0, data.least)
	}
	if data.most > knots[len(knots)-1]+near {
		knots = append(knots, data.most)
	}
	return knots
}

func (m Model) knotsFor(data *sample) ([]float64, error) {
	if m.Knots != nil {
		knots := withEnds(m.Knots, data)
		return knots, cmp.Or(checkRising(m.Knots), checkKnots(knots))
	}
	span, gap := data.most-data.least, m.Gap
	if span == 0 {
		return nil, fmt.Errorf("pwlr: every x is %g; a line needs two different values", data.least)
	}
	if m.learns() {
		gap = span / float64(m.Segments+m.MaxSegments)
	}
	segments := max(1, math.Ceil((span-polyline.Resolution(data.least, data.most))/gap-polyline.OnKnot))
	if segments >= knotLimit {
		return nil, fmt.Errorf("pwlr: a gap of %g puts %.4g knots between %g and %g; the limit is %d", gap, segments+1, data.least, data.most, knotLimit)
	}
	knots := make([]float64, int(segments)+1)
	for j := range knots {
		knots[j] = data.least + float64(float64(j)*gap) // The conversion forbids a fused multiply-add.
	}
	knots[len(knots)-1] = max(knots[len(knots)-1], data.most)
	if checkKnots(knots) != nil {
		return nil, fmt.Errorf("pwlr: knots %g apart cannot be told apart near %g", gap, data.most)
	}
	return knots, nil
}

func checkKnots(knots []float64) error {
	if len(knots) < 2 || len(knots) > knotLimit {
		return fmt.Errorf("pwlr: there must be from 2 to %d knots, not %d", knotLimit, len(knots))
	}
	return checkRising(knots)
}

func checkRising(knots []float64) error {
	for j := 1; j < len(knots); j++ {
		if !(knots[j] > knots[j-1]) || !vec.Finite(knots[j]-knots[j-1]) {
			return fmt.Errorf("pwlr: the knots must be finite and rise, but %g follows %g", knots[j], knots[j-1])
		}
	}
	return nil
}
