package config

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/models/pwlr"
)

// PWLR holds the keys of type pwlr.
type PWLR struct {
	Gap         float64          `key:"gap" above:"0" doc:"Put knots this far apart."`
	Knots       Places           `key:"knots" doc:"Put knots at these x, which may be dates, and at the ends of the data."`
	Segments    int              `key:"segments" min:"1" doc:"Learn the breaks of this many segments."`
	MaxSegments int              `key:"max_segments" min:"1" doc:"Learn the breaks, and keep those that are significant."`
	MinWidth    float64          `key:"min_width" above:"0" doc:"The least width of a learned segment."`
	Jumps       bool             `key:"jumps" doc:"Let the curve jump at each break."`
	FixedSlopes Mapping[float64] `key:"fixed_slopes" doc:"Hold slopes at given values, by segment: first, last, or its number from 1."`
	Through     Places           `key:"through" doc:"An x and a y that the curve must pass through."`

	Direction string  `key:"direction" oneof:"decreasing increasing none" doc:"Slopes against it are penalised, and masked in lookups. Default: the data's with monotone, else decreasing with penalty, else none."`
	Penalty   float64 `key:"penalty" min:"0" default:"1" doc:"The weight of the slope penalty."`
	Monotone  bool    `key:"monotone" doc:"Forbid slopes against the direction."`
	FlatSlope float64 `key:"flat_slope" min:"0" doc:"Lookups treat slopes no steeper than this as flat."`

	Loss              Formula   `key:"loss" default:"squared" doc:"squared, absolute, huber, quantile, cauchy, poisson, negative_binomial, gamma or logistic."`
	Covariates        []Formula `key:"covariates" doc:"Columns or formulas that each add a multiple of themselves. Text gives an indicator for each level after the first."`
	Offset            Formula   `key:"offset" doc:"A column or a formula that is added as it is, such as log(exposure)."`
	DropTrailingZeros bool      `key:"drop_trailing_zeros" doc:"Drop the rows after the last y that is not zero."`
	Level             float64   `key:"level" above:"0" below:"1" default:"0.95" doc:"The level of the intervals."`
	Correlation       string    `key:"correlation" oneof:"auto none" default:"auto" doc:"auto allows for serial correlation along x where the residuals show it."`

	Names      []string  `key:"names" doc:"A name for each curve in data.y."`
	Cumulative bool      `key:"cumulative" doc:"Fit running sums: each curve is its own y plus those before it."`
	Times      []float64 `key:"times" doc:"The time of each curve, which gives the rate of their front."`
	Strand     Formula   `key:"strand" doc:"A column of + and -. On - rows, x runs backwards."`
	Levels     []float64 `key:"levels" doc:"The heights at which distances are measured."`
}

// Places are numbers or dates.
type Places []string

// Values has the dates as days. It stops at the first entry that is neither.
func (p Places) Values() (values []float64) {
	for _, text := range p {
		var value float64
		err := setNumber(text, reflect.ValueOf(&value).Elem(), "")
		if err != nil {
			value, err = epoch.ParseDays(text)
		}
		if err != nil {
			break
		}
		values = append(values, value)
	}
	return values
}

func (p Places) validate(v *validator, key string) (values []float64, ok bool) {
	if values = p.Values(); len(values) < len(p) {
		v.errorf(key, "%s has %q; each entry must be a finite number or a date, such as 2024-01-31", key, p[len(values)])
	}
	return values, len(values) == len(p)
}

// Slopes is FixedSlopes by index, as pwlr.Model takes it. It leaves out a name that is no segment's.
func (p *PWLR) Slopes() map[int]float64 {
	slopes := map[int]float64{}
	for _, entry := range p.FixedSlopes {
		if index, named := map[string]int{"first": 0, "last": -1}[entry.Name]; named {
			slopes[index] = entry.Value
		} else if number, _ := strconv.Atoi(entry.Name); number > 0 {
			slopes[number-1] = entry.Value
		}
	}
	return slopes
}

func (p *PWLR) validate(v *validator) {
	v.require("data.x", "data.y")
	if len(v.Data.X) > 1 {
		v.errorf("data.x", "type pwlr takes one data.x, not %d; others go in model.covariates", len(v.Data.X))
	}
	p.validateKnots(v)
	p.validateConstraints(v)
	p.validateCurves(v)
	v.forbid("does not work with type pwlr, whose knots and errors come from all the rows", "optimizer.holdout")
}

func (p *PWLR) validateKnots(v *validator) {
	ways := []string{"model.gap", "model.knots", "model.segments", "model.max_segments"}
	ways = slices.DeleteFunc(ways, func(key string) bool { return !v.has(key) })
	if len(ways) > 0 {
		v.forbid("cannot be given together with "+ways[0], ways[1:]...)
	} else if len(*v.faults) == 0 { // One of them may be misspelt.
		v.errorf("model", "type pwlr needs one of model.gap, model.knots, model.segments and model.max_segments")
	}
	if v.has("model.gap") || v.has("model.knots") {
		v.forbid("applies only to learned breaks", "model.min_width")
	}
	if knots, ok := p.Knots.validate(v, "model.knots"); ok && !rising(knots) {
		v.errorf("model.knots", "each of model.knots must be above the last")
	}
	if most := max(p.Segments, p.MaxSegments); most > pwlr.SegmentLimit {
		v.errorf(ways[len(ways)-1], "%d segments are above the limit of %d for learned breaks; model.gap allows more", most, pwlr.SegmentLimit)
	}
}

func (p *PWLR) validateConstraints(v *validator) {
	if p.Direction == string(pwlr.Either) && p.Monotone {
		v.errorf("model.direction", "model.monotone needs model.direction to be decreasing or increasing, or left out")
	}
	if p.Jumps && (p.Monotone || v.has("model.penalty") && p.Penalty > 0) {
		v.errorf("model.jumps", "model.jumps does not work with model.monotone or model.penalty, which govern only the slopes")
	}
	if _, ok := p.Through.validate(v, "model.through"); ok && p.Through != nil && len(p.Through) != 2 {
		v.errorf("model.through", "model.through must be an x and a y, such as [0, 0]")
	}
	if len(p.Slopes()) < len(p.FixedSlopes) {
		v.errorf("model.fixed_slopes", "each key of model.fixed_slopes must be another segment: first, last, or its number from 1")
	}
	if v.has("model.max_segments") {
		v.forbid("names segments, so it needs model.segments in place of model.max_segments", "model.fixed_slopes")
	}
}

func (p *PWLR) validateCurves(v *validator) {
	curves, long := len(v.Data.Y), v.has("data.curve_by")
	switch {
	case long && curves > 1:
		v.errorf("data.curve_by", "data.curve_by tells the curves of one data.y apart, but there are %d", curves)
	case long:
		v.forbid("cannot be given together with data.curve_by, whose values name the curves", "model.names")
	case curves == 1:
		v.forbid("needs two or more curves, in data.y or by data.curve_by", "model.times", "model.levels", "model.cumulative")
	case curves > 1 && p.Times != nil && len(p.Times) != curves:
		v.errorf("model.times", "model.times must have one time for each of the %d curves in data.y, but it has %d", curves, len(p.Times))
	}
	if len(p.Times) > 0 && slices.Min(p.Times) == slices.Max(p.Times) && (long || curves > 1) {
		v.errorf("model.times", "model.times gives all the curves the same time")
	}
	if names := slices.Compact(slices.Sorted(slices.Values(p.Names))); p.Names != nil && !long && (len(p.Names) != curves || len(names) != curves) {
		v.errorf("model.names", "model.names must have a different name for each of the %d curves in data.y", curves)
	}
	if p.Times != nil {
		v.forbid("does not work with model.times, since a rate is measured on y itself", "model.covariates", "model.offset")
	}
	if v.has("data.regions") {
		v.forbid("is not needed with data.regions, whose x already runs along each strand", "model.strand")
	}
}

func rising(values []float64) bool {
	return slices.IsSorted(values) && len(slices.Compact(slices.Clone(values))) == len(values)
}
