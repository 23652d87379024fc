package config

// Custom holds the keys of type custom.
type Custom struct {
	Predict    Formula `key:"predict" doc:"A formula for data.y."`
	Loss       Formula `key:"loss" doc:"With predict: squared, huber(delta=...), quantile(tau=0.5), ... Alone: a formula for one row's loss."`
	Penalty    Formula `key:"penalty" doc:"A formula of the parameters, added to the loss."`
	Likelihood bool    `key:"likelihood" doc:"The loss is a negative log likelihood, which gives standard errors."`
}

func (*Custom) validate(v *validator) {
	if v.has("model.predict") {
		v.require("data.y")
	} else {
		v.require("model.loss")
	}
}
