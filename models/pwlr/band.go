package pwlr

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/models/pwlr/internal/lsq"
)

// A Band gives a confidence interval for a curve's mean at any x. It round-trips through encoding/json.
type Band struct {
	Level float64 `json:"level"`
	// Segments has three numbers for each: where the band is narrowest, as a share of the segment;
	// its half-width there; and how much it widens over the segment's length. All are 0 where the data
	// leave the curve free, and the first is then -1.
	Segments [][3]float64 `json:"segments"`

	// Trends has each covariate's own fit on each segment, at the two knots. The sum of the outer
	// products of Factor is the covariance of the coefficients, scaled to the level.
	Trends [][][2]float64 `json:"trends,omitempty"`
	Factor [][]float64    `json:"factor,omitempty"`
}

var undetermined = [3]float64{-1, 0, 0}

func (in *inference) band() *Band {
	// A level draws on a whole segment, which is a wave twice as long as its slope's.
	variance, reach := in.noiseOver(2 * floats.Sum(in.positions) / float64(len(in.positions)))
	if reach *= math.Sqrt(variance * in.weakness); math.IsNaN(reach) {
		return nil
	}
	b := &Band{Level: in.level, Segments: slices.Repeat([][3]float64{undetermined}, len(in.information))}
	for j, s := range in.information {
		if s.Determined() {
			b.Segments[j] = [3]float64{s.X, reach / math.Sqrt(s.Weight), reach / math.Sqrt(s.Spread)}
		}
	}
	for _, lines := range in.covariates.Lines {
		trend := make([][2]float64, len(lines))
		for j, line := range lines {
			trend[j] = [2]float64{line.Left, line.Right}
		}
		b.Trends = append(b.Trends, trend)
	}
	for _, direction := range in.covariates.Factor {
		b.Factor = append(b.Factor, floats.ScaleTo(make([]float64, len(direction)), reach, direction))
	}
	return b
}

// Interval returns the band about its curve at some rows, in y's units. It is NaN where the data leave the curve free.
func (b *Band) Interval(c *Curve, rows Rows) (lower, upper []float64, err error) {
	if err := c.check(rows); err != nil {
		return nil, nil, err
	}
	if len(b.Segments) != len(c.Knots)-1 || len(b.Trends) != len(c.Coefficients) ||
		slices.ContainsFunc(b.Trends, func(trend [][2]float64) bool { return len(trend) != len(b.Segments) }) ||
		slices.ContainsFunc(b.Factor, func(direction []float64) bool { return len(direction) != len(b.Trends) }) {
		return nil, nil, errors.New("pwlr: this band is not that curve's")
	}
	lower, locator, unusual := c.linear(rows), polyline.NewLocator(c.Knots), make([]float64, len(b.Trends))
	upper = slices.Clone(lower)
	for i, x := range rows.X {
		j, share := locator.Locate(x)
		for k, trend := range b.Trends {
			unusual[k] = rows.Covariates[k][i] - polyline.Line{Left: trend[j][0], Right: trend[j][1]}.At(share)
		}
		s := b.Segments[j]
		widening := s[2] * (share - s[0])
		reach := math.Sqrt(s[1]*s[1] + widening*widening + lsq.QuadraticForm(b.Factor, unusual))
		if s == undetermined {
			reach = math.NaN()
		}
		lower[i], upper[i] = lower[i]-reach, upper[i]+reach
	}
	return c.means(lower), c.means(upper), nil
}
