package pwlr

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/optim"
)

// A Curve joins the points (Knots[j], Heights[j]) with straight lines. The fields that
// its lookups need can be set by hand, and round-trip through encoding/json.
type Curve struct {
	Knots     []float64 `json:"knots"` // Two or more, rising.
	Heights   []float64 `json:"heights"`
	Direction Direction `json:"direction"`  // Lookups mask slopes against it,
	FlatSlope float64   `json:"flat_slope"` // and those no steeper than this.

	Fit       *optim.Result `json:"-"` // The fit of the heights.
	Rows      int           `json:"-"` // How many rows had weight.
	SSE       float64       `json:"-"` // The weighted sum of squared residuals.
	Objective float64       `json:"-"` // The loss, with the penalty.

	// The standard errors of the learned breaks, which are the knots but the two ends,
	// and of the slopes. They are NaN where the data or the direction leave them
	// undefined, and nil for a loss other than squared error.
	BreakSE, SlopeSE []float64 `json:"-"`
	DegreesOfFreedom int       `json:"-"`

	// BIC holds the score of each number of segments that MaxSegments tried, from 1.
	BIC []float64 `json:"-"`
}

// UnmarshalJSON reads a curve, and refuses one that its lookups could not use.
func (c *Curve) UnmarshalJSON(text []byte) error {
	type fields Curve
	if err := json.Unmarshal(text, (*fields)(c)); err != nil {
		return err
	}
	if len(c.Heights) != len(c.Knots) {
		return fmt.Errorf("pwlr: there are %d knots but %d heights", len(c.Knots), len(c.Heights))
	}
	return checkKnots(c.Knots)
}

// Slopes returns the slope of each segment.
func (c *Curve) Slopes() []float64 {
	slopes := make([]float64, len(c.Knots)-1)
	for j := range slopes {
		slopes[j] = (c.Heights[j+1] - c.Heights[j]) / (c.Knots[j+1] - c.Knots[j])
	}
	return slopes
}

// Predict returns the curve's height at each x. The end segments go on beyond the knots.
func (c *Curve) Predict(xs []float64) []float64 {
	ys, locator := make([]float64, len(xs)), polyline.NewLocator(c.Knots)
	for i, x := range xs {
		ys[i] = locator.At(x, c.Heights)
	}
	return ys
}

// XToY is Predict, but NaN outside the knots and on masked segments.
// A knot belongs to the segment on its right.
func (c *Curve) XToY(xs []float64) []float64 {
	ys, masked, locator := c.Predict(xs), c.Masked(), polyline.NewLocator(c.Knots)
	for i, x := range xs {
		if x < c.Knots[0] || x > c.Knots[len(c.Knots)-1] || masked[locator.Segment(x)] {
			ys[i] = math.NaN()
		}
	}
	return ys
}

// YToX returns the x at which the curve has each height. It is NaN where there is no
// such x within the knots, where there is more than one, and on masked segments.
// A knot belongs to the segment on its left.
func (c *Curve) YToX(ys []float64) []float64 {
	// A height that is reached only once is crossed in the direction of the whole curve.
	// With that turned downwards, all knots before the crossing lie above it, and all after below.
	h, masked := c.Heights, c.Masked()
	sign := math.Copysign(1, h[0]-h[len(h)-1])
	lowestUpTo, highestAfter := make([]float64, len(h)), make([]float64, len(h))
	low, high := math.Inf(1), math.Inf(-1)
	for j := range h {
		back := len(h) - 1 - j
		low = min(low, sign*h[j])
		lowestUpTo[j], highestAfter[back] = low, high
		high = max(high, sign*h[back])
	}
	xs := make([]float64, len(ys))
	for i, y := range ys {
		j := sort.Search(len(h)-1, func(j int) bool { return lowestUpTo[j+1] <= sign*y })
		xs[i] = math.NaN()
		if j < len(masked) && !masked[j] && sign*y <= lowestUpTo[j] && highestAfter[j+1] < sign*y && sign*h[j+1] <= sign*y {
			xs[i] = c.Knots[j] + (y-h[j])/(h[j+1]-h[j])*(c.Knots[j+1]-c.Knots[j])
		}
	}
	return xs
}

// levelShare is the share of the curve's range within which two heights count as level.
const levelShare = 1e-9

// Masked reports which segments are flat or run against the direction.
func (c *Curve) Masked() []bool {
	level := levelShare * (slices.Max(c.Heights) - slices.Min(c.Heights))
	masked := make([]bool, len(c.Knots)-1)
	for j, slope := range c.Slopes() {
		against := c.Direction == Decreasing && slope > 0 || c.Direction == Increasing && slope < 0
		masked[j] = against || math.Abs(slope) <= c.FlatSlope || math.Abs(c.Heights[j+1]-c.Heights[j]) <= level
	}
	return masked
}
