package config

import (
	"reflect"
	"slices"
	"strings"
)

// Optimizer chooses and tunes the method that lowers the loss. A zero stands for the
// method's default, and the tag "for" lists the methods that a key applies to.
type Optimizer struct {
	Type              string  `key:"type" form:"scalar" oneof:"auto lbfgs lm adam adamw sgd" default:"auto" doc:"The method; auto chooses from the form of the loss."`
	MaxIterations     int     `key:"max_iterations" min:"0" doc:"Stop after this many steps; 0 evaluates the start."`
	Tolerance         float64 `key:"tolerance" min:"0" doc:"Stop when the gain still expected is below this share of the loss."`
	GradientTolerance float64 `key:"gradient_tolerance" min:"0" doc:"Stop when no entry of the gradient is larger."`
	Restarts          int     `key:"restarts" min:"0" max:"100000" doc:"Further seeded starts; the lowest loss wins."`
	Search            *bool   `key:"search" doc:"False keeps the minimum nearest the starts, even if the fit looks wrong."`
	Holdout           float64 `key:"holdout" min:"0" below:"1" doc:"The share of rows held out for early stopping."`
	Patience          int     `key:"patience" min:"1" doc:"How long to wait for the held-out loss to improve."`

	Memory int `key:"memory" for:"lbfgs" min:"1" max:"1000" doc:"The steps that L-BFGS remembers."`

	Rate        float64 `key:"rate" for:"adam adamw sgd" above:"0" doc:"The step size, in the parameters' own units; for a positive one, in its logarithm."`
	Batch       int     `key:"batch" for:"adam adamw sgd" min:"1" doc:"Rows in each minibatch."`
	WeightDecay float64 `key:"weight_decay" for:"adam adamw sgd" min:"0" doc:"Shrinks the parameters towards zero at each step; 0.01 by default for adamw."`
	Clip        float64 `key:"clip" for:"adam adamw sgd" above:"0" doc:"The largest norm of the gradient."`
	Schedule    string  `key:"schedule" for:"adam adamw sgd" oneof:"constant cosine exponential step" doc:"How the rate falls."`
	Decay       float64 `key:"decay" for:"adam adamw sgd" above:"0" max:"1" default:"0.1" doc:"The rate's factor: at the end for exponential, at each drop for step."`
	DecayEvery  int     `key:"decay_every" for:"adam adamw sgd" min:"1" doc:"Steps between the drops of the step schedule."`
	Warmup      int     `key:"warmup" for:"adam adamw sgd" min:"0" doc:"Steps over which the rate first rises."`
	Beta1       float64 `key:"beta1" for:"adam adamw" min:"0" below:"1" doc:"The memory of the mean gradient."`
	Beta2       float64 `key:"beta2" for:"adam adamw" min:"0" below:"1" doc:"The memory of the mean squared gradient."`
	Epsilon     float64 `key:"epsilon" for:"adam adamw" above:"0" doc:"Added to the divisor of a step."`
	AMSGrad     bool    `key:"amsgrad" for:"adam adamw" doc:"Keep the largest mean squared gradient so far."`
	Momentum    float64 `key:"momentum" for:"sgd" min:"0" below:"1" doc:"The share of the last step that is kept."`
	Nesterov    bool    `key:"nesterov" for:"sgd" doc:"Use Nesterov's momentum."`
}

func (o *Optimizer) validate(v *validator) {
	if o.Type == "auto" && (o.Batch > 0 || o.Schedule != "" || o.Clip > 0) {
		o.Type = "adam" // As the library chooses.
	}
	for f := range reflect.TypeFor[Optimizer]().Fields() {
		if methods := strings.Fields(f.Tag.Get("for")); len(methods) > 0 && o.Type != "" && !slices.Contains(methods, o.Type) {
			v.forbid("belongs to optimizer.type "+either(methods)+", not "+o.Type, "optimizer."+f.Tag.Get("key"))
		}
	}
	if o.Schedule == "step" {
		v.require("optimizer.decay_every")
	} else {
		v.forbid("needs schedule: step", "optimizer.decay_every")
		if o.Schedule != "exponential" {
			v.forbid("needs schedule: exponential or step", "optimizer.decay")
		}
	}
	if o.Holdout == 0 {
		v.forbid("needs optimizer.holdout", "optimizer.patience")
	}
}
