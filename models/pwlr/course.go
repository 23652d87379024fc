package pwlr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/pwlr/internal/front"
	"github.com/gradfit/gradfit/optim"
)

// A TimeCourse fits one model to several curves, such as a gene's read coverage at several times.
type TimeCourse struct {
	Model
	Names []string  // Of the curves, for messages and estimates. It may be nil.
	Times []float64 // Of the curves. Nil means that no rate is wanted.

	// CurveOf is for a long table, which has one y: it gives the curve of each row, counted from 0.
	CurveOf []int
	// Cumulative fits running sums: each curve is its own y plus those of the curves before it.
	Cumulative bool
	// Reverse says that x runs backwards, as on a gene's minus strand. Directions, distances, rates
	// and trailing zeros then follow the strand. Knots, slopes and fronts stay those of x.
	Reverse bool

	Levels []float64 // The heights at which distances are measured, as for [Distances].
	Level  float64   // Of the intervals. Zero means 0.95.
}

// A CourseFit is the curves of a [TimeCourse], and how they move.
type CourseFit struct {
	Curves    []*Curve
	Distances []Distance    // From each curve to the next.
	Rate      *Rate         // Nil without times.
	Fit       *optim.Result // The curves' fits, as one of their sum.
	Warnings  []string      // Those of each curve, and that two curves have no distance.

	course TimeCourse
}

// A Rate is the speed of the front that the curves share, from all their times together.
// It is NaN where the data give none.
type Rate struct {
	optim.Estimate
	Note   string    // Why there is no rate, or that some curves gave nothing to it.
	Shape  string    // "step" or "pulse", whose front is its middle, or "ramp", whose front is its foot.
	Fronts []float64 // The x of each curve's front, or NaN.
}

// Fit fits a curve to each y at x.
func (tc TimeCourse) Fit(ctx context.Context, x graph.Expr, ys []graph.Expr, opts optim.Options) (*CourseFit, error) {
	samples, err := tc.samples(x, ys)
	if err != nil {
		return nil, err
	}
	fit, m, sign := &CourseFit{course: tc}, tc.Model, 1.0
	if tc.Times != nil {
		var rising bool
		if fit.Rate, rising, err = tc.rate(samples); err != nil {
			return nil, err
		}
		if m.Monotone && m.Direction == "" && !math.IsNaN(fit.Rate.Value) { // A promoter's peak cannot mislead this.
			m.Direction = map[bool]Direction{false: Decreasing, true: Increasing}[rising]
		}
	}
	followsData := m.Monotone && m.Direction == ""
	if m.Direction = m.direction(samples...); tc.Reverse {
		if sign = -1; !followsData {
			m.Direction = map[Direction]Direction{Decreasing: Increasing, Increasing: Decreasing, Either: Either}[m.Direction]
		}
	}
	m.DropTrailingZeros = false
	var results []*optim.Result
	for i, data := range samples {
		if tc.DropTrailingZeros {
			data, err = data.withoutTrailingZeros(sign)
		}
		var c *Curve
		if err == nil {
			c, err = m.fit(ctx, data, opts)
		}
		if err != nil {
			return nil, tc.named(i, err)
		}
		if fit.Curves, results = append(fit.Curves, c), append(results, c.Fit); i > 0 {
			d := distances(fit.Curves[i-1], c, tc.Levels, sign)
			if fit.Rate != nil && tc.Times[i] != tc.Times[i-1] {
				d.Rate = sign * (fit.Rate.Fronts[i] - fit.Rate.Fronts[i-1]) / (tc.Times[i] - tc.Times[i-1])
			}
			if fit.Distances = append(fit.Distances, d); d.Count == 0 {
				fit.Warnings = append(fit.Warnings, fmt.Sprintf("%s and %s have no distance: at no level does each have one x on a sloping segment", tc.name(i-1), tc.name(i)))
			}
		}
		for _, warning := range c.Warnings {
			fit.Warnings = append(fit.Warnings, tc.name(i)+": "+warning)
		}
	}
	fit.Fit = optim.Sum(results...)
	return fit, nil
}

// Estimates lists the rate, if there are times, and then each curve's [Curve.Estimates] after its name, as in min5.slopes[0].
func (f *CourseFit) Estimates() (all optim.Estimates, err error) {
	if f.Rate != nil {
		all = append(all, f.Rate.Estimate)
	}
	for i, c := range f.Curves {
		own, err := c.Estimates(f.course.level())
		if err != nil {
			return nil, err
		}
		for _, e := range own {
			e.Name = f.course.name(i) + "." + e.Name
			all = append(all, e)
		}
	}
	return all, nil
}

func (tc TimeCourse) level() float64 { return cmp.Or(tc.Level, 0.95) }

func (tc TimeCourse) name(curve int) string {
	if curve < len(tc.Names) {
		return tc.Names[curve]
	}
	return fmt.Sprint("curve ", curve+1)
}

func (tc TimeCourse) named(curve int, err error) error {
	if curve < len(tc.Names) {
		return fmt.Errorf("the curve of %s: %w", tc.Names[curve], err)
	}
	return fmt.Errorf("curve %d: %w", curve+1, err)
}

// samples returns the rows of each curve.
func (tc TimeCourse) samples(x graph.Expr, ys []graph.Expr) (samples []*sample, err error) {
	if len(ys) == 0 || tc.CurveOf != nil && len(ys) > 1 {
		return nil, fmt.Errorf("pwlr: a time course needs a y for each curve, or one y and CurveOf, but it has %d", len(ys))
	}
	for i, y := range ys {
		data, err := tc.newSample(x, y)
		if err != nil {
			return nil, tc.named(i, err)
		}
		samples = append(samples, data)
	}
	if tc.CurveOf != nil {
		if samples, err = tc.split(samples[0]); err != nil {
			return nil, err
		}
	}
	for i := 1; i < len(samples) && tc.Cumulative; i++ {
		if !slices.Equal(samples[i].X, samples[0].X) {
			return nil, tc.named(i, errors.New("pwlr: running sums need every curve to have the same x"))
		}
		samples[i].Y = floats.AddTo(make([]float64, len(samples[i].Y)), samples[i].Y, samples[i-1].Y)
	}
	return samples, nil
}

// split sorts a long table's rows into curves.
func (tc TimeCourse) split(all *sample) (samples []*sample, err error) {
	if len(tc.CurveOf) != len(all.X) || slices.Min(tc.CurveOf) < 0 || slices.Max(tc.CurveOf) >= len(all.X) {
		return nil, fmt.Errorf("pwlr: CurveOf must give each of the %d rows a curve, counted from 0", len(all.X))
	}
	rows := make([][]int, slices.Max(tc.CurveOf)+1)
	for _, i := range all.order() {
		rows[tc.CurveOf[i]] = append(rows[tc.CurveOf[i]], i)
	}
	samples = make([]*sample, len(rows))
	for i := range samples {
		if samples[i], err = all.take(rows[i]); err != nil {
			return nil, tc.named(i, err)
		}
	}
	return samples, nil
}

// rate also reports whether the curves rise along the strand.
func (tc TimeCourse) rate(samples []*sample) (_ *Rate, rising bool, err error) {
	level := tc.level()
	switch {
	case len(tc.Times) != len(samples) || slices.ContainsFunc(tc.Times, func(t float64) bool { return !vec.Finite(t) }):
		return nil, false, fmt.Errorf("pwlr: there must be one finite time for each of the %d curves, but the times are %v", len(samples), tc.Times)
	case tc.Covariates != nil || !tc.Offset.IsZero():
		return nil, false, errors.New("pwlr: a rate is measured on y itself, so times do not work with covariates or an offset")
	case confidence.Check("pwlr", level) != nil:
		return nil, false, confidence.Check("pwlr", level)
	}
	series := make([]front.Series, len(samples))
	for i, data := range samples {
		if !vec.Finite(floats.Dot(data.Y, data.Y)) {
			return nil, false, tc.named(i, notFinite("y", data.Y))
		}
		if series[i] = (front.Series{Points: data.sorted().Points, Time: tc.Times[i]}); tc.Reverse {
			p := series[i].Points
			series[i].Points = polyline.Points{X: floats.ScaleTo(make([]float64, len(p.X)), -1, p.X), Y: slices.Clone(p.Y), W: slices.Clone(p.W)}
			slices.Reverse(series[i].X)
			slices.Reverse(series[i].Y)
			slices.Reverse(series[i].W)
		}
	}
	w := front.Track(series, level)
	if tc.Reverse {
		floats.Scale(-1, w.Fronts)
	}
	rate := optim.Estimate{Name: "rate", Value: w.Rate, StdError: w.StdError, Lower: w.Lower, Upper: w.Upper}
	return &Rate{rate, w.Note, w.Shape, w.Fronts}, w.Rising, nil
}

// Observed returns the rows that the curve was fitted to, those without weight among them.
// The slices are the fit's own, and must not be changed. They are nil if it did not come from a fit.
func (c *Curve) Observed() (rows Rows, y []float64) {
	if c.fitted == nil {
		return Rows{}, nil
	}
	return c.fitted.data.rows(), c.fitted.data.Y
}
