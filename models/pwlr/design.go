package pwlr

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/polyline"
)

// constraints are the fixed slopes and the fixed point. Least squares meets them by the method of
// weighting, as heavy observations, to about six digits. The last stage of a fit meets them exactly.
type constraints struct {
	slopes  []float64 // For each segment, or nil. NaN is free.
	through *Point    // On the link's scale.
	heavy   float64
}

// constraints returns those on some number of segments, whose rows have the given weight in all.
func (r *solver) constraints(segments int, weight float64) constraints {
	c := constraints{through: r.through, heavy: 1e6 * weight}
	if len(r.FixedSlopes) > 0 {
		c.slopes = slices.Repeat([]float64{math.NaN()}, segments)
	}
	for j, slope := range r.FixedSlopes {
		c.slopes[(j%segments+segments)%segments] = slope // A single line takes any of them.
	}
	return c
}

// rescaled returns the constraints on (y - yOrigin) / yUnit, against (x - xOrigin) / xUnit.
func (c constraints) rescaled(xOrigin, xUnit, yOrigin, yUnit float64) constraints {
	if c.slopes != nil {
		c.slopes = floats.ScaleTo(make([]float64, len(c.slopes)), xUnit/yUnit, c.slopes)
	}
	if c.through != nil {
		c.through = &Point{(c.through.X - xOrigin) / xUnit, (c.through.Y - yOrigin) / yUnit}
	}
	return c
}

func (c *constraints) fixes(segment int) bool {
	return c.slopes != nil && !math.IsNaN(c.slopes[segment])
}

// withSlope adds a segment's fixed slope, if it has one, to its summary in its own coordinate.
func (c *constraints) withSlope(s polyline.Summary, segment int, width float64) polyline.Summary {
	if c.fixes(segment) {
		s.Add(polyline.Summary{Spread: c.heavy, Slope: c.slopes[segment] * width})
	}
	return s
}

// point is the fixed point in the coordinate (x - left) / width.
func (c *constraints) point(left, width float64) polyline.Summary {
	return polyline.Summary{Weight: c.heavy, X: (c.through.X - left) / width, Y: c.through.Y}
}

// constrain adds them all to the summaries of the segments, in place.
func (c *constraints) constrain(segments []polyline.Summary, knots []float64) []polyline.Summary {
	for j := range c.slopes {
		segments[j] = c.withSlope(segments[j], j, knots[j+1]-knots[j])
	}
	if c.through != nil {
		j := polyline.NewLocator(knots).Segment(c.through.X)
		segments[j].Add(c.point(knots[j], knots[j+1]-knots[j]))
	}
	return segments
}

// pricesOfRises turns the price of a unit of slope into that of a unit of rise, for each segment.
func pricesOfRises(price polyline.Price, knots []float64) []polyline.Price {
	prices := make([]polyline.Price, len(knots)-1)
	for j := range prices {
		prices[j] = price.Times(1 / (knots[j+1] - knots[j]))
	}
	return prices
}

// A design is a weighted least squares problem in lines between given knots, and covariates.
// The rows are sorted. The covariates are partialled out, by the Frisch-Waugh-Lovell theorem,
// so that the lines keep their tridiagonal solver.
type design struct {
	x, w       []float64
	covariates [][]float64
	knots      []float64
	detached   []bool // As for polyline.Lines.
	constraints
}

// A solution is the lines and the coefficients of the covariates.
type solution struct {
	lines        []polyline.Line
	coefficients []float64
	aliased      []bool // The covariates that the lines and the earlier covariates determine. Their coefficients are 0.
}

func (d design) summaries(y []float64) []polyline.Summary {
	return d.constrain(polyline.Points{X: d.x, Y: y, W: d.w}.BySegment(d.knots), d.knots)
}

// addLines adds a multiple of the curve's heights at the rows to a column.
func (d design) addLines(column []float64, factor float64, lines []polyline.Line) []float64 {
	i := 0
	for j, line := range lines {
		left, slope := d.knots[j], line.Rise()/(d.knots[j+1]-d.knots[j])
		for ; i < len(d.x) && (d.x[i] < d.knots[j+1] || j == len(lines)-1); i++ {
			column[i] += factor * (line.Left + slope*(d.x[i]-left))
		}
	}
	return column
}

// addCovariates adds a multiple of the covariates' terms to a column.
func (d design) addCovariates(column []float64, factor float64, coefficients []float64) []float64 {
	for k, c := range coefficients {
		floats.AddScaled(column, factor*c, d.covariates[k])
	}
	return column
}

func (d design) dot(a, b []float64) (sum float64) {
	if d.w == nil {
		return floats.Dot(a, b)
	}
	for i, w := range d.w {
		sum += w * a[i] * b[i]
	}
	return sum
}

// solve fits a response, with a price on the slopes. Each round is a Newton step in the coefficients,
// which is exact if the same segments stay level.
func (d design) solve(y []float64, price polyline.Price) solution {
	const maxRounds = 20
	prices := pricesOfRises(price, d.knots)
	s := solution{coefficients: make([]float64, len(d.covariates))}
	s.lines, _ = polyline.Lines(d.summaries(y), prices, d.detached)
	var last []polyline.Price
	for round := 0; round < maxRounds && d.covariates != nil; round++ {
		level := make([]polyline.Price, len(prices))
		for j, line := range s.lines {
			if price != (polyline.Price{}) && line.Rise() == 0 {
				level[j] = polyline.Price{Below: math.Inf(-1), Above: math.Inf(1)}
			}
		}
		if slices.Equal(level, last) {
			break
		}
		residuals := d.addLines(d.addCovariates(slices.Clone(y), -1, s.coefficients), -1, s.lines)
		gradient := make([]float64, len(d.covariates))
		for k, column := range d.covariates {
			gradient[k] = d.dot(column, residuals)
		}
		p := d.partialOut(level)
		for _, direction := range p.factor {
			floats.AddScaled(s.coefficients, floats.Dot(direction, gradient), direction)
		}
		s.lines, _ = polyline.Lines(d.summaries(d.addCovariates(slices.Clone(y), -1, s.coefficients)), prices, d.detached)
		s.aliased, last = p.aliased, level
	}
	return s
}

// partialled is the covariates, less what the lines explain of them.
type partialled struct {
	lines     [][]polyline.Line // The fit to each covariate.
	residuals [][]float64       // Each covariate less that fit.
	factor    [][]float64       // The sum of the outer products of these is the inverse of the residuals' Gram matrix.
	aliased   []bool
}

// partialOut orthogonalises by the modified Gram-Schmidt method. An infinite price holds a segment level.
func (d design) partialOut(prices []polyline.Price) (p partialled) {
	// A covariate is aliased if no more is left of it than these shares of its variance and of its square.
	const ofVariance, ofSquare = 1e-10, 1e-24
	d.constraints = d.rescaled(0, 1, 0, math.Inf(1))
	var basis [][]float64
	for k, column := range d.covariates {
		lines, _ := polyline.Lines(d.summaries(column), prices, d.detached)
		residuals := d.addLines(slices.Clone(column), -1, lines)
		left, direction := slices.Clone(residuals), make([]float64, len(d.covariates))
		direction[k] = 1
		for l, earlier := range basis {
			along := d.dot(left, earlier)
			floats.AddScaled(left, -along, earlier)
			floats.AddScaled(direction, -along, p.factor[l])
		}
		all, square := polyline.Points{X: d.x, Y: column, W: d.w}.Summary(), d.dot(left, left)
		aliased := !(square > ofVariance*all.Error(all.Y, all.Y)+ofSquare*all.Error(0, 0))
		if p.lines, p.residuals, p.aliased = append(p.lines, lines), append(p.residuals, residuals), append(p.aliased, aliased); !aliased {
			floats.Scale(1/math.Sqrt(square), left)
			floats.Scale(1/math.Sqrt(square), direction)
			basis, p.factor = append(basis, left), append(p.factor, direction)
		}
	}
	return p
}

// quadraticForm is the variance that the coefficients give to a sum of them with the given multiples.
func quadraticForm(factor [][]float64, multiples []float64) (variance float64) {
	for _, direction := range factor {
		along := floats.Dot(direction, multiples)
		variance += along * along
	}
	return variance
}

func (d design) weight(row int) float64 {
	if d.w == nil {
		return 1
	}
	return d.w[row]
}
