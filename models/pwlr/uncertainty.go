package pwlr

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/models/pwlr/internal/lsq"
	"github.com/gradfit/gradfit/models/pwlr/internal/noise"
	"github.com/gradfit/gradfit/optim"
)

// Uncertainty holds the errors of a fitted curve. They allow for serial correlation along x,
// and for counts that vary more than their family says, where the residuals show either. An error
// and its interval are NaN where the data do not determine the value, and where a constraint sets it.
type Uncertainty struct {
	// Breaks has the learned ones. Their intervals come from the profile of the loss, so they are not symmetric.
	Breaks                      optim.Estimates
	Slopes, Jumps, Coefficients optim.Estimates
	Band                        *Band // Nil if no degree of freedom is left.

	Correlation  float64  // Between the noise at neighbouring x; 0 if the rows pass for independent.
	Dispersion   float64  // Under a likelihood, the variance over that which the family gives; otherwise NaN.
	Unidentified []string // What the data do not determine, as in "break 2".

	Warnings []string // The curve's, and then that some things are not determined.
	Notes    []string // What the errors allow for.
}

// inference is what the errors of one curve are made from.
type inference struct {
	*solver
	trial
	linearised  noise.Residuals
	noise       noise.Noise
	level       float64
	design      lsq.Design         // With the learned breaks detached: to first order, that frees them.
	information []polyline.Summary // Of each segment.
	noisiness   []float64          // Each segment's variance over the mean one, at least 1. Its information is already divided by this.
	covariates  lsq.Partialled
	positions   []float64              // The number of different x in each segment.
	scales      map[float64][2]float64 // The answers of noiseOver.
	weakness    float64                // The factor on the weakest break's threshold, which the band takes too.
}

// Uncertainty gives standard errors, and intervals at a level such as 0.95.
func (c *Curve) Uncertainty(level float64) (*Uncertainty, error) {
	if c.fitted == nil {
		return nil, errors.New("pwlr: this curve did not come from a fit")
	}
	if err := confidence.Check("pwlr", level); err != nil {
		return nil, err
	}
	r, err := c.fitted.newSolver()
	if err != nil {
		return nil, err
	}
	in := r.infer(r.trialAt(c, nil), level)
	u := &Uncertainty{Correlation: in.noise.Correlation(), Dispersion: math.NaN(), Warnings: slices.Clone(c.Warnings)}
	if r.family.Kind == family.Likelihood {
		u.Dispersion = 2 * in.noise.Variance
	}
	unknown := func(what string, j int) { u.Unidentified = append(u.Unidentified, fmt.Sprintf("%s %d", what, j+1)) }
	u.Slopes = make(optim.Estimates, len(in.Lines))
	for j, slope := range c.Slopes() {
		held := in.design.Fixes(j) || r.price() != polyline.Price{} && slope == 0
		u.Slopes[j] = in.slope(j, slope, held)
		// Counts that are all 0 leave a log free to fall without end. This much is a factor of 10^17.
		const endless = 40
		if !held && !in.information[j].Determined() || c.Link != "" && u.Slopes[j].StdError*(c.Knots[j+1]-c.Knots[j]) > endless {
			unknown("slope", j)
		}
	}
	for j, jump := range c.Jumps {
		u.Jumps = append(u.Jumps, in.estimate(jump, in.jumpVariance(j, true), in.around(j)))
	}
	for k, aliased := range in.covariates.Aliased {
		u.Coefficients = append(u.Coefficients, in.coefficient(k))
		if u.Coefficients[k].Name = r.Covariates[k].Name; aliased {
			u.Unidentified = append(u.Unidentified, r.Covariates[k].Name)
		}
	}
	if r.learns() && len(in.Lines) > 1 {
		s := r.newSearch(in.partialResponse(), in.linearised.W, len(in.Lines))
		for j := range in.Lines[1:] {
			estimate, bounded := in.profile(s, j, u.Slopes)
			if u.Breaks = append(u.Breaks, estimate); !bounded {
				unknown("break", j)
			}
		}
	}
	for j := 0; j < len(u.Slopes) && r.Monotone; j++ {
		lower, upper := r.riseBounds()
		u.Slopes[j].Lower, u.Slopes[j].Upper = max(u.Slopes[j].Lower, lower), min(u.Slopes[j].Upper, upper)
	}
	u.Band = in.band()
	u.describe()
	return u, nil
}

// describe names the estimates, and puts into words what a user should know of them.
func (u *Uncertainty) describe() {
	for name, list := range map[string]optim.Estimates{"breaks": u.Breaks, "slopes": u.Slopes, "jumps": u.Jumps} {
		for j := range list {
			list[j].Name = name + "[" + strconv.Itoa(j) + "]"
		}
	}
	if u.Unidentified != nil {
		u.Warnings = append(u.Warnings, "the data do not determine "+suggest.List(u.Unidentified, 5))
	}
	if u.Correlation > 0 {
		u.Notes = append(u.Notes, fmt.Sprintf("the errors allow for a serial correlation of %.2f", u.Correlation))
	}
	if u.Dispersion != 1 && !math.IsNaN(u.Dispersion) {
		u.Notes = append(u.Notes, fmt.Sprintf("the errors allow for a dispersion of %.3g", u.Dispersion))
	}
}

// Estimates lists the learned breaks, the slopes, any jumps and the covariates' coefficients, with intervals at a level
// such as 0.95. Their names are breaks[0], slopes[0], jumps[0] and so on, and the covariates' own.
func (c *Curve) Estimates(level float64) (optim.Estimates, error) {
	u, err := c.Uncertainty(level)
	if err != nil {
		return nil, err
	}
	return slices.Concat(u.Breaks, u.Slopes, u.Jumps, u.Coefficients), nil
}

// within is a value whose interval reaches so many standard errors on each side.
func within(value, stdError, reach float64) optim.Estimate {
	return optim.Estimate{Value: value, StdError: stdError, Lower: value - reach*stdError, Upper: value + reach*stdError}
}

func (r *solver) infer(t trial, level float64) *inference {
	k := len(t.Lines)
	in := &inference{solver: r, trial: t, level: level, weakness: 1, positions: make([]float64, k), scales: map[float64][2]float64{}}
	parameters := r.parameters(k)
	in.linearised = r.linearise(t, parameters)
	if in.design = r.design(t.knots, in.linearised.W); r.learns() {
		in.design.Detached = slices.Repeat([]bool{true}, k-1)
	}
	segments := in.design.Summaries(in.linearised.Y)
	in.information, in.covariates = polyline.Information(segments, in.design.Detached), in.design.PartialOut(make([]polyline.Price, k))
	if in.design.Detached == nil && r.heightsAlone() {
		parameters -= k + 1 - len(supported(t.knots, segments))
	}
	parameters -= len(r.Covariates) - len(in.covariates.Factor)
	in.noise = noise.Estimate(in.linearised, parameters, len(in.covariates.Factor), r.assumptions())
	in.noisiness = r.trendOf(in.linearised, t.knots, parameters).BySegment(r.data.X, t.knots, segments)
	for j, factor := range in.noisiness {
		in.information[j].Weight /= factor
		in.information[j].Spread /= factor
	}
	locator := polyline.NewLocator(t.knots)
	for i := 0; i < len(r.data.X) && in.noise.Correlation() > 0; i++ {
		if i == 0 || r.data.X[i] != r.data.X[i-1] {
			in.positions[locator.Segment(r.data.X[i])]++
		}
	}
	return in
}

// partialResponse is the linearised response, less the covariates and the offset.
func (in *inference) partialResponse() []float64 {
	return in.design.AddLines(slices.Clone(in.linearised.Y), 1, in.Lines)
}

// noiseOver returns the noise's variance for a feature of so many positions, and the standard errors that its interval reaches.
func (in *inference) noiseOver(positions float64) (variance, reach float64) {
	known, ok := in.scales[positions]
	if !ok {
		variance, freedom := in.noise.Over(positions)
		known = [2]float64{variance, confidence.Student(in.level, freedom)}
		in.scales[positions] = known
	}
	return known[0], known[1]
}

// around is the number of positions that the lines on the two sides of a break draw on, each.
func (in *inference) around(j int) float64 { return (in.positions[j] + in.positions[j+1]) / 2 }

// estimate takes the variance that a value would have if the noise's were 1.
func (in *inference) estimate(value, variance, positions float64) optim.Estimate {
	scale, reach := in.noiseOver(positions)
	return within(value, math.Sqrt(scale*variance), reach)
}

// fromCovariates is the variance that the coefficients add to some linear function of the lines.
func (in *inference) fromCovariates(of func(lines []polyline.Line) float64) float64 {
	var multiples []float64
	for _, lines := range in.covariates.Lines {
		multiples = append(multiples, of(lines))
	}
	return lsq.QuadraticForm(in.covariates.Factor, multiples)
}

func (in *inference) slope(j int, value float64, held bool) optim.Estimate {
	variance, width := math.NaN(), in.knots[j+1]-in.knots[j]
	if s := in.information[j]; s.Determined() && !held {
		variance = (1/s.Spread + in.fromCovariates(func(lines []polyline.Line) float64 { return lines[j].Rise() })) / (width * width)
	}
	return in.estimate(value, variance, in.positions[j])
}

// jumpVariance is that of the difference between two detached lines, at break j.
func (in *inference) jumpVariance(j int, withCovariates bool) float64 {
	left, right := in.information[j], in.information[j+1]
	if !left.Determined() || !right.Determined() {
		return math.NaN()
	}
	variance := left.Variance(1) + right.Variance(0)
	if withCovariates {
		variance += in.fromCovariates(func(lines []polyline.Line) float64 { return lines[j+1].Left - lines[j].Right })
	}
	return variance
}

// coefficient allows for serial correlation as far as the covariate shares it, by Bartlett's formula.
func (in *inference) coefficient(k int) optim.Estimate {
	value, unit := in.Coefficients[k], make([]float64, len(in.Coefficients))
	if unit[k] = 1; in.covariates.Aliased[k] {
		return within(value, math.NaN(), math.NaN())
	}
	// The influence of each row on the coefficient.
	influence := make([]float64, len(in.linear))
	for _, direction := range in.covariates.Factor {
		for l, column := range in.covariates.Residuals {
			floats.AddScaled(influence, direction[k]*direction[l], column)
		}
	}
	variance := lsq.QuadraticForm(in.covariates.Factor, unit)
	own := noise.Autocorrelation(polyline.Points{X: in.design.X, Y: influence, W: in.design.W}, variance)
	shared := own * in.noise.Correlation()
	_, freedom := in.noise.Over(math.Pi / math.Acos(min(own, 1)))
	stdError := math.Sqrt(in.noise.Variance * variance * (1 + shared) / (1 - shared))
	return within(value, stdError, confidence.Student(in.level, freedom))
}
