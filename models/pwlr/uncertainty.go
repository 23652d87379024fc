package pwlr

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/polyline"
)

// noise is the residual variance at weight 1, once so many parameters are fitted.
func (c *Curve) noise(parameters int) float64 {
	if c.DegreesOfFreedom = max(c.Rows-parameters, 0); c.DegreesOfFreedom == 0 {
		return math.NaN()
	}
	return c.SSE / float64(c.DegreesOfFreedom)
}

// setErrors sets the standard errors of the slopes between fixed knots.
func (c *Curve) setErrors(p *problem, m Model) {
	noise := c.noise(len(p.knots))
	c.SlopeSE = make([]float64, len(c.Knots)-1)
	for j := range c.SlopeSE {
		c.SlopeSE[j] = math.NaN()
	}
	for i, variance := range polyline.RiseVariances(p.segments) {
		for j := p.kept[i]; j < p.kept[i+1]; j++ {
			if !m.ties(c, j) {
				c.SlopeSE[j] = math.Sqrt(noise*variance) / (p.knots[i+1] - p.knots[i])
			}
		}
	}
}

// ties reports whether a segment is held level by the direction, and not by the data.
func (m Model) ties(c *Curve, j int) bool {
	return m.price() != polyline.Price{} && c.Heights[j] == c.Heights[j+1]
}

// setBreakErrors sets the standard errors of learned breaks and slopes, given the
// summary of each segment in its own coordinate. With the breaks free, each segment's
// line is free too, so JᵀJ falls into one block for each, and a break is where two
// independent lines cross.
func (c *Curve) setBreakErrors(segments []polyline.Summary, m Model) {
	noise, slopes := c.noise(2*len(segments)), c.Slopes()
	c.SlopeSE, c.BreakSE = make([]float64, len(segments)), make([]float64, len(segments)-1)
	heightVariance := func(s polyline.Summary, x float64) float64 { return 1/s.Weight + (x-s.X)*(x-s.X)/s.Spread }
	defined := func(se float64) float64 {
		if !finite(se) {
			return math.NaN()
		}
		return se
	}
	for j, s := range segments {
		if c.SlopeSE[j] = defined(math.Sqrt(noise/s.Spread) / (c.Knots[j+1] - c.Knots[j])); m.ties(c, j) {
			c.SlopeSE[j] = math.NaN()
		}
		if j > 0 {
			variance := noise * (heightVariance(segments[j-1], 1) + heightVariance(s, 0))
			c.BreakSE[j-1] = defined(math.Sqrt(variance) / math.Abs(slopes[j]-slopes[j-1]))
		}
	}
}

// BreakIntervals returns a confidence interval for each learned break, at a level such as 0.95.
func (c *Curve) BreakIntervals(level float64) (lower, upper []float64) {
	return c.intervals(c.Knots[1:], c.BreakSE, level)
}

// SlopeIntervals returns a confidence interval for each slope, at a level such as 0.95.
func (c *Curve) SlopeIntervals(level float64) (lower, upper []float64) {
	return c.intervals(c.Slopes(), c.SlopeSE, level)
}

func (c *Curve) intervals(estimates, stdErrors []float64, level float64) (lower, upper []float64) {
	reach := math.NaN()
	if c.DegreesOfFreedom > 0 && 0 < level && level < 1 {
		reach = distuv.StudentsT{Sigma: 1, Nu: float64(c.DegreesOfFreedom)}.Quantile((1 + level) / 2)
	}
	lower, upper = make([]float64, len(stdErrors)), make([]float64, len(stdErrors))
	for j, se := range stdErrors {
		lower[j], upper[j] = estimates[j]-reach*se, estimates[j]+reach*se
	}
	return lower, upper
}
