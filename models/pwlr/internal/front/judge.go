package front

import (
	"math"

	"github.com/gradfit/gradfit/internal/vec"
)

// score ranks the shapes. A step that spreads as fast as it moves is a ramp in disguise, whose middle
// has half the speed of its foot. Unequal speeds spread a real step less, so the excess is charged for.
func (f *fit) score() float64 {
	const usual, deviation = 0.6, 0.2 // Of the blur's growth, over the distance moved. Speeds that vary by 30% give 0.8.
	if !vec.Finite(f.deviance) {
		return math.MaxFloat32
	}
	last := f.curves - 1
	moved := f.own(f.params, last)[place] - f.own(f.params, 0)[place]
	if f.form != step || !(moved > 0) {
		return f.deviance
	}
	narrowest, _ := f.blur(f.params, 0)
	widest, _ := f.blur(f.params, last)
	excess := max((widest-narrowest)/moved-usual, 0) / deviation
	return f.deviance + excess*excess
}

// lost returns a curve that does not show a whole front inside the gene, or -1 if all do. Of several it
// is the one whose change stands out least, since that one may have spoilt the fit of the others.
func (f *fit) lost() int {
	// significant is about the 99.9% point of the greatest such statistic in pure noise.
	const significant = 16
	n, worst, least, covariance := len(f.params), -1, math.Inf(1), f.covariance()
	for t := range f.curves {
		b, h := perCurve*t+background, perCurve*t+height
		cross := f.normal[h*n+b]
		strength, stdError := f.params[h]*f.params[h]*(f.normal[h*n+h]-cross*cross/f.normal[b*n+b]), 0.0
		if math.IsNaN(strength) {
			return t
		}
		if covariance != nil {
			stdError = math.Sqrt(covariance[t][t])
		}
		sound := strength > significant && f.inside(t, stdError) && f.params[h]*f.sign > 0
		if !sound && strength <= least {
			worst, least = t, strength
		}
	}
	return worst
}

// inside reports whether the data reach past a curve's front on both sides.
func (f *fit) inside(t int, stdError float64) bool {
	const (
		margin = 0.5  // Of the blur. By there a step has made nine tenths of its change.
		spent  = 0.03 // A falling ramp of counts that gets this near to 0 has shown its foot.
	)
	front, start, end := f.own(f.params, t)[place], f.edges[0], 0.0
	for i := range f.sizes {
		if f.bins.at(i)[t].weight > 0 {
			end = f.edges[i+1]
		}
	}
	blur, _ := f.blur(f.params, t)
	if f.form == ramp && !f.negative && f.means[len(f.means)-f.curves+t] < spent*f.means[t] {
		return start < front && front < end+spent
	}
	return start < front && front+max(margin*blur, 2*stdError) < end
}

// name is the shape's. A ramp that levels off within its own blur is a step to the eye.
func (f *fit) name() string {
	blur, _ := f.blur(f.params, 0)
	switch {
	case f.form == step || f.form == cappedRamp && math.Exp(f.common(f.params)[bend]) < blur:
		return "step"
	case f.form == pulse:
		return "pulse"
	}
	return "ramp"
}

// showsPlateau reports whether even the earliest of a falling step's curves is flat behind its front.
// If so, a capped ramp has nothing to add: a shape that is seen whole at every time moves as the step does.
func (f *fit) showsPlateau() bool {
	blur, _ := f.blur(f.params, 0)
	return blur < 0.4*f.own(f.params, 0)[place]
}
