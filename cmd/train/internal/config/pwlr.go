package config

import (
	"slices"

	"github.com/gradfit/gradfit/models/pwlr"
)

// PWLR holds the keys of type pwlr.
type PWLR struct {
	Gap               float64   `key:"gap" above:"0" doc:"Put knots this far apart."`
	Knots             []float64 `key:"knots" doc:"Put knots at these x."`
	Segments          int       `key:"segments" min:"1" doc:"Learn the breaks of this many segments."`
	MaxSegments       int       `key:"max_segments" min:"1" doc:"Learn the breaks, and their number by BIC."`
	Direction         string    `key:"direction" oneof:"decreasing increasing none" doc:"Slopes against it are penalised, and masked in lookups. Default: decreasing with penalty or monotone, else none."`
	Penalty           float64   `key:"penalty" min:"0" default:"1" doc:"The weight of the slope penalty."`
	Monotone          bool      `key:"monotone" doc:"Forbid slopes against the direction."`
	Loss              Formula   `key:"loss" default:"squared" doc:"squared, absolute, huber(delta=...), quantile(tau=0.5) or cauchy(scale=...)."`
	FlatSlope         float64   `key:"flat_slope" min:"0" doc:"Lookups treat slopes no steeper than this as flat."`
	DropTrailingZeros bool      `key:"drop_trailing_zeros" doc:"Drop the rows after the last y that is not zero."`
	MinWidth          float64   `key:"min_width" above:"0" doc:"The least width of a learned segment."`
	Times             []float64 `key:"times" doc:"The time of each curve, which turns distances into rates."`
	Levels            []float64 `key:"levels" doc:"The heights at which distances are measured."`
}

func (p *PWLR) validate(v *validator) {
	v.require("data.x", "data.y")
	if len(v.Data.X) > 1 {
		v.errorf("data.x", "type pwlr takes one data.x, not %d", len(v.Data.X))
	}
	p.validateKnots(v)
	p.validateDistances(v)
	if p.Direction == string(pwlr.Either) && p.Monotone {
		v.errorf("model.direction", "model.monotone needs model.direction to be decreasing or increasing")
	}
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
	if len(p.Knots) == 1 || !rising(p.Knots) {
		v.errorf("model.knots", "model.knots must be two or more numbers, each above the last")
	}
	if most := max(p.Segments, p.MaxSegments); most > pwlr.SegmentLimit {
		v.errorf(ways[len(ways)-1], "%d segments are above the limit of %d for learned breaks; model.gap allows more", most, pwlr.SegmentLimit)
	}
}

func (p *PWLR) validateDistances(v *validator) {
	switch curves := len(v.Data.Y); {
	case curves == 1:
		v.forbid("needs two or more curves in data.y", "model.times", "model.levels")
	case curves > 1 && p.Times != nil && len(p.Times) != curves:
		v.errorf("model.times", "model.times must have one time for each of the %d curves in data.y, but it has %d", curves, len(p.Times))
	case len(slices.Compact(slices.Clone(p.Times))) < len(p.Times):
		v.errorf("model.times", "model.times gives two successive curves the same time")
	}
}

func rising(values []float64) bool {
	return slices.IsSorted(values) && len(slices.Compact(slices.Clone(values))) == len(values)
}
