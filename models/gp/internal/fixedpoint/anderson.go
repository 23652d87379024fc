package fixedpoint

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// anderson mixes the last few values of T so that their steps nearly cancel (Anderson 1965).
type anderson struct {
	reach   float64 // The most by which an entry may differ from a plain step's.
	last    pair
	changes []pair // From each call to the next, combined so that the steps are orthonormal.
}

type pair struct{ step, value []float64 }

func (p pair) addScaled(scale float64, q pair) {
	floats.AddScaled(p.step, scale, q.step)
	floats.AddScaled(p.value, scale, q.value)
}

// extrapolate gives the next point, after T has taken x to value.
func (a *anderson) extrapolate(x, value []float64) []float64 {
	here := pair{floats.SubTo(make([]float64, len(x)), value, x), slices.Clone(value)}
	change := a.last
	if a.last = here; change.step == nil {
		return value
	}
	change.addScaled(-1, here)
	a.add(change)
	leap := make([]float64, len(x))
	for _, c := range a.changes {
		floats.AddScaled(leap, -floats.Dot(c.step, here.step), c.value)
	}
	if floats.Dot(leap, here.step) < -floats.Dot(here.step, here.step) { // It leads back to a point that repels, such as a saddle.
		a.changes = nil
		return value
	}
	return floats.AddScaledTo(leap, value, min(1, a.reach/floats.Norm(leap, math.Inf(1))), leap)
}

func (a *anderson) add(change pair) {
	const memory, leastNews = 8, 1e-4 // The second is the share of a change that the earlier ones must not make up.
	if len(a.changes) == memory {
		a.changes = nil
	}
	size := floats.Norm(change.step, 2)
	for _, c := range a.changes {
		change.addScaled(-floats.Dot(c.step, change.step), c)
	}
	news := floats.Norm(change.step, 2)
	if news <= leastNews*size {
		a.changes = nil
		return
	}
	floats.Scale(1/news, change.step)
	floats.Scale(1/news, change.value)
	a.changes = append(a.changes, change)
}
