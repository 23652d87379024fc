package config

// Custom holds the keys of type custom.
type Custom struct {
	Predict    Formula `key:"predict" doc:"A formula for data.y."`
	Loss       Formula `key:"loss" doc:"With predict: squared, huber(delta=...), quantile(tau=0.5), ... Or a formula for one row's loss."`
	Penalty    Formula `key:"penalty" doc:"A formula of the parameters, added to the loss."`
	Likelihood bool    `key:"likelihood" doc:"The loss formula is a negative log likelihood, which gives standard errors."`
	StdErrors  *bool   `key:"std_errors" doc:"Whether to work out standard errors. Default: for up to 200 parameters."`
	Level      float64 `key:"level" above:"0" below:"1" default:"0.95" doc:"The coverage of intervals and bands."`
}

func (*Custom) validate(v *validator) {
	switch {
	case v.has("model.predict"):
		v.require("data.y")
	case !v.has("model.loss") && !v.misspelt["model.predict"] && !v.misspelt["model.loss"]:
		v.errorf("model", "type custom needs model.predict, a formula for data.y, or model.loss, a formula for one row's loss")
	}
	if len(v.Data.Y) > 1 {
		v.errorf("data.y", "type custom takes one data.y; a loss formula can name any number of columns")
	}
}
