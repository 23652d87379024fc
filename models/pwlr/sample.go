package pwlr

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/polyline"
)

// A sample is the data of one fit. It shares the caller's memory.
type sample struct {
	polyline.Points
	least, most float64 // Of x.
	count       int     // The rows that have weight.
}

// newSample checks all but the values of y, which the first sum over them does for free.
func newSample(x, y, weights graph.Expr) (*sample, error) {
	var s sample
	var err error
	if s.X, err = column("x", x, -1); err != nil {
		return nil, err
	}
	if s.Y, err = column("y", y, len(s.X)); err != nil {
		return nil, err
	}
	if s.count = len(s.X); !weights.IsZero() {
		if s.W, err = column("Weights", weights, len(s.X)); err != nil {
			return nil, err
		}
	}
	for i, w := range s.W {
		if !finite(w) || w < 0 {
			return nil, fmt.Errorf("pwlr: the weight at index %d is %g; it must be finite and not negative", i, w)
		}
		if w == 0 {
			s.count--
		}
	}
	if s.count == 0 {
		return nil, errors.New("pwlr: there are no rows with weight to fit")
	}
	if s.least, s.most = extent(s.X); !finite(s.most - s.least) {
		return nil, notFinite("x", s.X)
	}
	return &s, nil
}

// column evaluates a vector of the given length, or of any if that is negative.
func column(name string, e graph.Expr, length int) ([]float64, error) {
	array, err := e.Value()
	switch {
	case err != nil:
		return nil, fmt.Errorf("pwlr: %s: %w", name, err)
	case array.Shape.Cols() != 1:
		return nil, fmt.Errorf("pwlr: %s has %d columns; it must have one", name, array.Shape.Cols())
	case length >= 0 && len(array.Data) != length:
		return nil, fmt.Errorf("pwlr: x has %d rows but %s has %d", length, name, len(array.Data))
	}
	return array.Data, nil
}

// notFinite explains why a sum over the values is not finite.
func notFinite(name string, values []float64) error {
	if i := slices.IndexFunc(values, func(v float64) bool { return !finite(v) }); i >= 0 {
		return fmt.Errorf("pwlr: %s at index %d is %g; it must be finite", name, i, values[i])
	}
	return fmt.Errorf("pwlr: %s is so large that its error overflows; change its units", name)
}

// extentRows is enough rows to repay waking another core.
const extentRows = 1 << 17

// extent returns the least and the greatest value, or NaN if one of the values is.
func extent(values []float64) (least, most float64) {
	chunks := slices.Collect(slices.Chunk(values, extentRows))
	ends := make([]float64, 2*len(chunks))
	parallel.Run(parallel.Workers(), len(chunks), func(_, c int) {
		low, high := math.Inf(1), math.Inf(-1)
		for _, v := range chunks[c] { // Branches, being well predicted, are faster here than min and max.
			if v > high {
				high = v
			}
			if !(v >= low) {
				if low = v; math.IsNaN(v) {
					break
				}
			}
		}
		ends[2*c], ends[2*c+1] = low, high
	})
	return slices.Min(ends), slices.Max(ends)
}

// resolution is how far rounding may have moved a number of this size.
func resolution(a, b float64) float64 {
	const epsilon = 0x1p-52
	return 2 * epsilon * max(math.Abs(a), math.Abs(b))
}

// onKnot is the share of a segment within which a point counts as lying on its knot.
const onKnot = 1e-9

// startingKnots returns the fixed knots, or even ones in place of those to be learned.
func (m Model) startingKnots(data *sample) ([]float64, error) {
	if m.Knots != nil {
		return slices.Clone(m.Knots), checkKnots(m.Knots)
	}
	span, gap := data.most-data.least, m.Gap
	if span == 0 {
		return nil, fmt.Errorf("pwlr: every x is %g; a line needs two different values", data.least)
	}
	if m.learns() {
		gap = span / float64(m.Segments+m.MaxSegments)
	}
	segments := max(1, math.Ceil((span-resolution(data.least, data.most))/gap-onKnot))
	if segments >= KnotLimit {
		return nil, fmt.Errorf("pwlr: a gap of %g puts %.4g knots between %g and %g; the limit is %d", gap, segments+1, data.least, data.most, KnotLimit)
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
	if len(knots) < 2 || len(knots) > KnotLimit {
		return fmt.Errorf("pwlr: there must be from 2 to %d knots, not %d", KnotLimit, len(knots))
	}
	for j, knot := range knots[1:] {
		if !(knot > knots[j]) || !finite(knot-knots[j]) {
			return fmt.Errorf("pwlr: the knots must be finite and rise, but %g follows %g", knot, knots[j])
		}
	}
	return nil
}
