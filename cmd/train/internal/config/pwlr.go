package config

// PWLR holds the keys of type pwlr.
type PWLR struct {
	Gap               float64   `key:"gap" above:"0" doc:"Put knots this far apart."`
	Knots             []float64 `key:"knots" doc:"Put knots at these x."`
	Segments          int       `key:"segments" min:"1" doc:"Learn the breaks of this many segments."`
	MaxSegments       int       `key:"max_segments" min:"1" doc:"Learn the breaks, and their number by BIC."`
	Direction         string    `key:"direction" oneof:"decreasing increasing none" doc:"Slopes against it are penalised."`
	Penalty           float64   `key:"penalty" min:"0" default:"1" doc:"The weight of the slope penalty."`
	Monotone          bool      `key:"monotone" doc:"Forbid slopes against the direction."`
	Loss              Formula   `key:"loss" default:"squared" doc:"squared, huber(delta=...), quantile(tau=0.5), ..."`
	FlatSlope         *float64  `key:"flat_slope" min:"0" doc:"Slopes smaller than this count as flat."`
	DropTrailingZeros bool      `key:"drop_trailing_zeros" doc:"Drop the rows after the last y that is not zero."`
	MinWidth          float64   `key:"min_width" above:"0" doc:"The least width of a learned segment."`
	Times             []float64 `key:"times" doc:"The time of each curve, which turns distances into rates."`
	Levels            []float64 `key:"levels" doc:"The heights at which distances are measured."`
}

func (*PWLR) validate(v *validator) {
	v.require("data.x", "data.y")
}
