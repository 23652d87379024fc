package config

// Custom holds the keys of type custom.
type Custom struct {
	Let         Mapping[Formula]    `key:"let" doc:"Named terms, each of which may use the earlier ones."`
	ODE         *ODE                `key:"ode" doc:"Differential equations, whose states the other formulas may use."`
	Recur       Mapping[Recurrence] `key:"recur" doc:"States that are carried down the rows."`
	Series      Formula             `key:"series" doc:"A column, for each level of which ode and recur start afresh."`
	Predict     []Formula           `key:"predict" doc:"A formula for data.y. A list, if data.y is one, or of each class's logit for softmax."`
	Loss        Formula             `key:"loss" doc:"With predict: squared, huber(delta=...), quantile(tau=0.5), ... Or a formula for one row's loss."`
	Penalty     Formula             `key:"penalty" doc:"A formula of the parameters, added to the loss."`
	Constraints []Formula           `key:"constraints" empty:"true" doc:"Comparisons that the fit must meet, such as a + b == 1 or ka >= ke."`
	Correlated  bool                `key:"correlated" doc:"Random deviations that share a column may be correlated."`
	Likelihood  bool                `key:"likelihood" doc:"The loss formula is a negative log likelihood, which gives standard errors."`
	Derived     Mapping[Formula]    `key:"derived" doc:"Named formulas of the parameters, which get errors and intervals too."`
	StdErrors   *bool               `key:"std_errors" doc:"Whether to work out standard errors. Default: for up to 200 parameters, not counting levels."`
	Intervals   string              `key:"intervals" oneof:"profile wald sandwich bootstrap" doc:"Default: sandwich for a robust loss, and otherwise profile where that is cheap."`
	Resamples   int                 `key:"resamples" min:"20" default:"1999" doc:"The bootstrap's number of refits."`
	Level       float64             `key:"level" above:"0" below:"1" default:"0.95" doc:"The coverage of intervals and bands."`
}

// ODE is model.ode.
type ODE struct {
	Time   Formula        `key:"time" required:"true" doc:"The column of times."`
	From   Formula        `key:"from" doc:"The time of the initial values. Default: each series' least time."`
	States Mapping[State] `key:"states" required:"true" doc:"Each state's initial value and rate of change."`
}

// State is an entry of model.ode.states.
type State struct {
	Initial Formula `key:"initial" required:"true" doc:"The value at the start. Of a column, the series' first row counts."`
	Rate    Formula `key:"rate" required:"true" doc:"The derivative in time."`
}

// Recurrence is an entry of model.recur.
type Recurrence struct {
	Initial Formula `key:"initial" required:"true" doc:"The value on the first row."`
	Next    Formula `key:"next" required:"true" doc:"The value on the following row."`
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
