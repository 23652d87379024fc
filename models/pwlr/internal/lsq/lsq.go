// Package lsq solves weighted least squares in lines between given knots, with covariates, fixed slopes and a fixed point.
package lsq

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/polyline"
)

// A Point is a place on the curve.
type Point struct{ X, Y float64 }

// Constraints are the fixed slopes and the fixed point. Least squares meets them by the method of
// weighting, as heavy observations, to about six digits. The last stage of a fit meets them exactly.
type Constraints struct {
	Slopes  []float64 // For each segment, or nil. NaN is free.
	Through *Point    // On the link's scale.
	Weight  float64   // Of all the rows.
}

// heavy is a constraint's weight over that of all the rows.
const heavy = 1e6

// Rescaled returns the constraints on (y - yOrigin) / yUnit, against (x - xOrigin) / xUnit.
func (c Constraints) Rescaled(xOrigin, xUnit, yOrigin, yUnit float64) Constraints {
	if c.Slopes != nil {
		c.Slopes = floats.ScaleTo(make([]float64, len(c.Slopes)), xUnit/yUnit, c.Slopes)
	}
	if c.Through != nil {
		c.Through = &Point{(c.Through.X - xOrigin) / xUnit, (c.Through.Y - yOrigin) / yUnit}
	}
	return c
}

// Fixes reports whether a segment's slope is given.
func (c *Constraints) Fixes(segment int) bool {
	return c.Slopes != nil && !math.IsNaN(c.Slopes[segment])
}

// WithSlope adds a segment's fixed slope, if it has one, to its summary in its own coordinate.
func (c *Constraints) WithSlope(s polyline.Summary, segment int, width float64) polyline.Summary {
	if c.Fixes(segment) {
		s.Add(polyline.Summary{Spread: heavy * c.Weight, Slope: c.Slopes[segment] * width})
	}
	return s
}

// PointWithin is the fixed point in the coordinate (x - left) / width.
func (c *Constraints) PointWithin(left, width float64) polyline.Summary {
	return polyline.Summary{Weight: heavy * c.Weight, X: (c.Through.X - left) / width, Y: c.Through.Y}
}

// Constrain adds them all to the summaries of the segments, in place.
func (c *Constraints) Constrain(segments []polyline.Summary, knots []float64) []polyline.Summary {
	for j := range c.Slopes {
		segments[j] = c.WithSlope(segments[j], j, knots[j+1]-knots[j])
	}
	if c.Through != nil {
		j := polyline.NewLocator(knots).Segment(c.Through.X)
		segments[j].Add(c.PointWithin(knots[j], knots[j+1]-knots[j]))
	}
	return segments
}

// PricesOfRises turns the price of a unit of slope into that of a unit of rise, for each segment.
func PricesOfRises(price polyline.Price, knots []float64) []polyline.Price {
	prices := make([]polyline.Price, len(knots)-1)
	for j := range prices {
		prices[j] = price.Times(1 / (knots[j+1] - knots[j]))
	}
	return prices
}

// A Design is a weighted least squares problem in lines between given knots, and covariates.
// The rows are sorted. The covariates are partialled out, by the Frisch-Waugh-Lovell theorem,
// so that the lines keep their tridiagonal solver.
type Design struct {
	X, W       []float64
	Covariates [][]float64
	Knots      []float64
	Detached   []bool // As for polyline.Lines.
	Constraints
}

// A Solution is the lines and the coefficients of the covariates.
type Solution struct {
	Lines        []polyline.Line
	Coefficients []float64
	Aliased      []bool // The covariates that the lines and the earlier covariates determine. Their coefficients are 0.
}

// Summaries are those of a response in each segment, with the constraints.
func (d Design) Summaries(y []float64) []polyline.Summary {
	return d.Constrain(polyline.Points{X: d.X, Y: y, W: d.W}.BySegment(d.Knots), d.Knots)
}

// AddLines adds a multiple of the curve's heights at the rows to a column.
func (d Design) AddLines(column []float64, factor float64, lines []polyline.Line) []float64 {
	i := 0
	for j, line := range lines {
		left, slope := d.Knots[j], line.Rise()/(d.Knots[j+1]-d.Knots[j])
		for ; i < len(d.X) && (d.X[i] < d.Knots[j+1] || j == len(lines)-1); i++ {
			column[i] += factor * (line.Left + slope*(d.X[i]-left))
		}
	}
	return column
}

// AddCovariates adds a multiple of the covariates' terms to a column.
func (d Design) AddCovariates(column []float64, factor float64, coefficients []float64) []float64 {
	for k, c := range coefficients {
		floats.AddScaled(column, factor*c, d.Covariates[k])
	}
	return column
}

func (d Design) dot(a, b []float64) (sum float64) {
	if d.W == nil {
		return floats.Dot(a, b)
	}
	for i, w := range d.W {
		sum += w * a[i] * b[i]
	}
	return sum
}

// Solve fits a response, with a price on the slopes. Each round is a Newton step in the coefficients,
// which is exact if the same segments stay level.
func (d Design) Solve(y []float64, price polyline.Price) Solution {
	const maxRounds = 20
	prices := PricesOfRises(price, d.Knots)
	s := Solution{Coefficients: make([]float64, len(d.Covariates))}
	s.Lines, _ = polyline.Lines(d.Summaries(y), prices, d.Detached)
	var last []polyline.Price
	for round := 0; round < maxRounds && d.Covariates != nil; round++ {
		level := make([]polyline.Price, len(prices))
		for j, line := range s.Lines {
			if price != (polyline.Price{}) && line.Rise() == 0 {
				level[j] = polyline.Price{Below: math.Inf(-1), Above: math.Inf(1)}
			}
		}
		if slices.Equal(level, last) {
			break
		}
		residuals := d.AddLines(d.AddCovariates(slices.Clone(y), -1, s.Coefficients), -1, s.Lines)
		gradient := make([]float64, len(d.Covariates))
		for k, column := range d.Covariates {
			gradient[k] = d.dot(column, residuals)
		}
		p := d.PartialOut(level)
		for _, direction := range p.Factor {
			floats.AddScaled(s.Coefficients, floats.Dot(direction, gradient), direction)
		}
		s.Lines, _ = polyline.Lines(d.Summaries(d.AddCovariates(slices.Clone(y), -1, s.Coefficients)), prices, d.Detached)
		s.Aliased, last = p.Aliased, level
	}
	return s
}

// Partialled is the covariates, less what the lines explain of them.
type Partialled struct {
	Lines     [][]polyline.Line // The fit to each covariate.
	Residuals [][]float64       // Each covariate less that fit.
	Factor    [][]float64       // The sum of the outer products of these is the inverse of the residuals' Gram matrix.
	Aliased   []bool
}

// PartialOut orthogonalises by the modified Gram-Schmidt method. An infinite price holds a segment level.
func (d Design) PartialOut(prices []polyline.Price) (p Partialled) {
	// A covariate is aliased if no more is left of it than these shares of its variance and of its square.
	const ofVariance, ofSquare = 1e-10, 1e-24
	d.Constraints = d.Rescaled(0, 1, 0, math.Inf(1))
	var basis [][]float64
	for k, column := range d.Covariates {
		lines, _ := polyline.Lines(d.Summaries(column), prices, d.Detached)
		residuals := d.AddLines(slices.Clone(column), -1, lines)
		left, direction := slices.Clone(residuals), make([]float64, len(d.Covariates))
		direction[k] = 1
		for l, earlier := range basis {
			along := d.dot(left, earlier)
			floats.AddScaled(left, -along, earlier)
			floats.AddScaled(direction, -along, p.Factor[l])
		}
		all, square := polyline.Points{X: d.X, Y: column, W: d.W}.Summary(), d.dot(left, left)
		aliased := !(square > ofVariance*all.Error(all.Y, all.Y)+ofSquare*all.Error(0, 0))
		if p.Lines, p.Residuals, p.Aliased = append(p.Lines, lines), append(p.Residuals, residuals), append(p.Aliased, aliased); !aliased {
			floats.Scale(1/math.Sqrt(square), left)
			floats.Scale(1/math.Sqrt(square), direction)
			basis, p.Factor = append(basis, left), append(p.Factor, direction)
		}
	}
	return p
}

// QuadraticForm is the variance that the coefficients give to a sum of them with the given multiples.
func QuadraticForm(factor [][]float64, multiples []float64) (variance float64) {
	for _, direction := range factor {
		along := floats.Dot(direction, multiples)
		variance += along * along
	}
	return variance
}
