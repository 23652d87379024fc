package optim

import "math"

// A Schedule gives the factor on the rate at each step, counted from 0, of a run that plans so many steps.
type Schedule func(step, steps int) float64

// Cosine is the schedule that falls from 1 to 0 along half a cosine wave.
func Cosine(step, steps int) float64 {
	return (1 + math.Cos(math.Pi*float64(step)/float64(steps))) / 2
}

// Exponential falls geometrically from 1 to final over the run.
func Exponential(final float64) Schedule {
	return func(step, steps int) float64 { return math.Pow(final, float64(step)/float64(steps)) }
}

// StepDecay multiplies the rate by factor after every so many steps.
func StepDecay(every int, factor float64) Schedule {
	return func(step, _ int) float64 { return math.Pow(factor, float64(step/max(every, 1))) }
}

// Warmup rises evenly to 1 over the first steps. The schedule then covers the rest; nil stays at 1.
func Warmup(length int, then Schedule) Schedule {
	return func(step, steps int) float64 {
		switch {
		case step < length:
			return float64(step+1) / float64(length)
		case then == nil:
			return 1
		}
		return then(step-length, steps-length)
	}
}
