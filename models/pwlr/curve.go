package pwlr

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/family"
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

	// Jumps, if not nil, has the step at each break, which are the knots but the two ends.
	// The height at a break is that after its step.
	Jumps []float64 `json:"jumps,omitempty"`
	// Link is "log" or "logit" if the heights, slopes and jumps are those of that function of y's mean.
	Link         string    `json:"link,omitempty"`
	Coefficients []float64 `json:"coefficients,omitempty"` // Of the covariates.

	Fit       *optim.Result `json:"-"` // The last stage of the fit.
	Rows      int           `json:"-"` // How many rows had weight.
	SSE       float64       `json:"-"` // The weighted sum of squared residuals.
	Objective float64       `json:"-"` // The loss, with the penalty.
	Scale     float64       `json:"-"` // The loss's delta, scale or theta; NaN if it has none.

	// PValue is the chance that a straight line would show as much evidence of a break.
	// It is NaN unless breaks were learned.
	PValue float64 `json:"-"`
	// BIC holds Schwarz's criterion for each number of segments that MaxSegments tried, from 1.
	BIC []float64 `json:"-"`
	// Warnings say what may be wrong with the curve. They include those of Fit.
	Warnings []string `json:"-"`

	fitted *regression
}

func (r regression) newCurve(knots, heights []float64, fit *optim.Result) *Curve {
	c := &Curve{
		Knots: knots, Heights: heights, Direction: r.Direction, FlatSlope: r.FlatSlope, Link: string(r.family.Link),
		Fit: fit, Rows: r.data.count, Objective: fit.Loss, Scale: math.NaN(), PValue: math.NaN(), fitted: &r,
	}
	if !r.family.Scale.IsZero() && r.family.Name != "gamma" {
		c.Scale = fit.Scalar(r.family.Scale)
	}
	if len(r.Knots) > 0 && !slices.ContainsFunc(r.Knots, func(k float64) bool { return r.data.least <= k && k <= r.data.most }) {
		c.Warnings = []string{"no knot lies within the data, so the fit is one line"}
	}
	return c
}

// UnmarshalJSON reads a curve, and refuses one that its lookups could not use.
func (c *Curve) UnmarshalJSON(text []byte) error {
	type fields Curve
	if err := json.Unmarshal(text, (*fields)(c)); err != nil {
		return err
	}
	if len(c.Heights) != len(c.Knots) || c.Jumps != nil && len(c.Jumps) != len(c.Knots)-2 {
		return fmt.Errorf("pwlr: there are %d knots but %d heights and %d jumps", len(c.Knots), len(c.Heights), len(c.Jumps))
	}
	if link := family.Link(c.Link); link != family.Identity && link != family.Log && link != family.Logit {
		return fmt.Errorf("pwlr: unknown link %q", c.Link)
	}
	return checkKnots(c.Knots)
}

func (c *Curve) line(j int) polyline.Line {
	if j < len(c.Jumps) {
		return polyline.Line{Left: c.Heights[j], Right: c.Heights[j+1] - c.Jumps[j]}
	}
	return polyline.Line{Left: c.Heights[j], Right: c.Heights[j+1]}
}

// Slopes returns the slope of each segment.
func (c *Curve) Slopes() []float64 {
	slopes := make([]float64, len(c.Knots)-1)
	for j := range slopes {
		slopes[j] = c.line(j).Rise() / (c.Knots[j+1] - c.Knots[j])
	}
	return slopes
}

// Predict returns the curve's y at each x, when any covariates and offset are 0.
// The end segments go on beyond the knots.
func (c *Curve) Predict(xs []float64) []float64 { return c.means(c.linear(Rows{X: xs})) }

// Rows are the inputs of a model that has covariates or an offset.
type Rows struct {
	X          []float64
	Covariates [][]float64 // A column for each of the model's.
	Offset     []float64   // Nil means 0.
}

func (c *Curve) check(rows Rows) error {
	if len(rows.Covariates) != len(c.Coefficients) {
		return fmt.Errorf("pwlr: the curve has %d covariates, but the rows have %d", len(c.Coefficients), len(rows.Covariates))
	}
	differs := func(column []float64) bool { return len(column) != len(rows.X) }
	if slices.ContainsFunc(rows.Covariates, differs) || rows.Offset != nil && differs(rows.Offset) {
		return fmt.Errorf("pwlr: each covariate and the offset must have the %d rows that x has", len(rows.X))
	}
	return nil
}

// PredictRows is Predict with the covariates and the offset.
func (c *Curve) PredictRows(rows Rows) ([]float64, error) {
	if err := c.check(rows); err != nil {
		return nil, err
	}
	return c.means(c.linear(rows)), nil
}

// linear predicts on the link's scale.
func (c *Curve) linear(rows Rows) []float64 {
	ys, locator := make([]float64, len(rows.X)), polyline.NewLocator(c.Knots)
	for i, x := range rows.X {
		j, share := locator.Locate(x)
		ys[i] = c.line(j).At(share)
	}
	for k, column := range rows.Covariates {
		floats.AddScaled(ys, c.Coefficients[k], column)
	}
	if rows.Offset != nil {
		floats.Add(ys, rows.Offset)
	}
	return ys
}

// means undoes the link, in place.
func (c *Curve) means(linear []float64) []float64 {
	for i := 0; i < len(linear) && c.Link != ""; i++ {
		linear[i] = family.Link(c.Link).MeanAt(linear[i])
	}
	return linear
}

// outline returns the corners of the curve, on the link's scale. A jump is a masked segment of no width.
func (c *Curve) outline() (xs, heights []float64, masked []bool) {
	if c.Jumps == nil {
		return c.Knots, c.Heights, c.Masked()
	}
	for j, isMasked := range c.Masked() {
		xs, heights = append(xs, c.Knots[j], c.Knots[j+1]), append(heights, c.line(j).Left, c.line(j).Right)
		masked = append(masked, isMasked, true)
	}
	return xs, heights, masked[:len(masked)-1]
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
	knots, h, masked := c.outline()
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
	for i, y := range linked(family.Link(c.Link), ys...) {
		j := sort.Search(len(h)-1, func(j int) bool { return lowestUpTo[j+1] <= sign*y })
		xs[i] = math.NaN()
		if j < len(masked) && !masked[j] && sign*y <= lowestUpTo[j] && highestAfter[j+1] < sign*y && sign*h[j+1] <= sign*y {
			xs[i] = knots[j] + (y-h[j])/(h[j+1]-h[j])*(knots[j+1]-knots[j])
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
		masked[j] = against || math.Abs(slope) <= c.FlatSlope || math.Abs(c.line(j).Rise()) <= level
	}
	return masked
}
