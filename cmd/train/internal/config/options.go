package config

import (
	"github.com/gradfit/gradfit/optim"
)

// FitOptions is the optimizer section as the library takes it.
func (c *Config) FitOptions() optim.Options {
	o := c.Optimizer
	if o.MaxIterations == 0 && c.Has("optimizer.max_iterations") {
		o.MaxIterations = optim.NoSteps
	}
	return optim.Options{
		Method: c.method(), NoSearch: o.Search != nil && !*o.Search,
		MaxIterations: o.MaxIterations, Tolerance: o.Tolerance, GradientTolerance: o.GradientTolerance,
		Restarts: o.Restarts, Seed: c.Seed, Batch: o.Batch, Holdout: o.Holdout, Patience: o.Patience,
	}
}

func (c *Config) method() optim.Method {
	o := c.Optimizer
	// A zero that is written out means zero, not the default.
	setting := func(key string, value float64) float64 {
		if value == 0 && c.Has("optimizer."+key) {
			return optim.Off
		}
		return value
	}
	switch o.Type {
	case "lbfgs":
		return optim.LBFGS{Memory: o.Memory}
	case "lm":
		return optim.LevenbergMarquardt{}
	case "adam", "adamw":
		return optim.Adam{
			Rate: o.Rate, Beta1: setting("beta1", o.Beta1), Beta2: setting("beta2", o.Beta2), Epsilon: o.Epsilon, AMSGrad: o.AMSGrad,
			WeightDecay: setting("weight_decay", o.WeightDecay), Decoupled: o.Type == "adamw", Schedule: scheduleOf(o), Clip: o.Clip,
		}
	case "sgd":
		return optim.SGD{Rate: o.Rate, Momentum: o.Momentum, Nesterov: o.Nesterov, WeightDecay: o.WeightDecay, Schedule: scheduleOf(o), Clip: o.Clip}
	}
	return nil
}

func scheduleOf(o Optimizer) (schedule optim.Schedule) {
	switch o.Schedule {
	case "constant":
		schedule = optim.Exponential(1)
	case "cosine":
		schedule = optim.Cosine
	case "exponential":
		schedule = optim.Exponential(o.Decay)
	case "step":
		schedule = optim.StepDecay(o.DecayEvery, o.Decay)
	}
	if o.Warmup > 0 {
		return optim.Warmup(o.Warmup, schedule)
	}
	return schedule
}
