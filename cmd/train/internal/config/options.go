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
		Method: methodOf(o), MaxIterations: o.MaxIterations, Tolerance: o.Tolerance, GradientTolerance: o.GradientTolerance,
		Restarts: o.Restarts, Seed: c.Seed, Batch: o.Batch, Holdout: o.Holdout, Patience: o.Patience,
	}
}

func methodOf(o Optimizer) optim.Method {
	switch o.Type {
	case "lbfgs":
		return optim.LBFGS{Memory: o.Memory}
	case "lm":
		return optim.LevenbergMarquardt{}
	case "adam", "adamw":
		return optim.Adam{
			Rate: o.Rate, Beta1: o.Beta1, Beta2: o.Beta2, Epsilon: o.Epsilon, AMSGrad: o.AMSGrad,
			WeightDecay: o.WeightDecay, Decoupled: o.Type == "adamw", Schedule: scheduleOf(o), Clip: o.Clip,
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
