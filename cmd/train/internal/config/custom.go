package config

// Custom holds the keys of type custom.
type Custom struct {
	Let        Mapping[Formula] `key:"let" doc:"Named terms, each of which may use the earlier ones."`
	Predict    []Formula        `key:"predict" doc:"A formula for data.y. A list, if data.y is one, or of each class's logit for softmax."`
	Loss       Formula          `key:"loss" doc:"With predict: squared, huber(delta=...), quantile(tau=0.5), ... Or a formula for one row's loss."`
	Penalty    Formula          `key:"penalty" doc:"A formula of the parameters, added to the loss."`
	Likelihood bool             `key:"likelihood" doc:"The loss formula is a negative log likelihood, which gives standard errors."`
	Derived    Mapping[Formula] `key:"derived" doc:"Named formulas of the parameters, which get errors and intervals too."`
	StdErrors  *bool            `key:"std_errors" doc:"Whether to work out standard errors. Default: for up to 200 parameters, not counting levels."`
	Intervals  string           `key:"intervals" oneof:"profile wald sandwich bootstrap" doc:"Default: sandwich for a robust loss, and otherwise profile where that is cheap."`
	Resamples  int              `key:"resamples" min:"20" default:"1999" doc:"The bootstrap's number of refits."`
	Level      float64          `key:"level" above:"0" below:"1" default:"0.95" doc:"The coverage of intervals and bands."`
}

func (c *Custom) validate(v *validator) {
	switch {
	case v.has("model.predict"):
		v.require("data.y")
	case !v.has("model.loss") && !v.misspelt["model.predict"] && !v.misspelt["model.loss"]:
		v.errorf("model", "type custom needs model.predict, a formula for data.y, or model.loss, a formula for one row's loss")
	}
	if c.Intervals != "bootstrap" {
		v.forbid("needs model.intervals: bootstrap", "model.resamples")
	}
}
