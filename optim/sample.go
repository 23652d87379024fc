package optim

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/confidence"
)

// A Sample is the independent numbers that an estimate rests on, such as the levels of a random effect. Its
// intervals are those that would be exact for a normal sample of that size whose variance was fitted by maximum likelihood.
type Sample struct {
	Size float64 `json:"size"`
	// DegreesOfFreedom are those that the fitted means leave.
	DegreesOfFreedom float64 `json:"degrees_of_freedom"`
	// OfSpread says that the estimate is a standard deviation, whose interval is by χ² where a mean's is by Student's t.
	OfSpread bool `json:"of_spread,omitempty"`
}

// Multiple is how many standard errors a mean's interval reaches to either side. The zero Sample is endless.
func (s Sample) Multiple(level float64) float64 {
	if !(s.DegreesOfFreedom > 0) {
		return confidence.Normal(level)
	}
	return confidence.Student(level, s.DegreesOfFreedom) * math.Sqrt(s.Size/s.DegreesOfFreedom)
}

// varianceRatios gives the fitted variance over that at each end of its interval, which is made to hold it.
func (s Sample) varianceRatios(level float64) [2]float64 {
	chi := distuv.ChiSquared{K: s.DegreesOfFreedom}
	leastRatio := 1 + level/math.Sqrt(s.Size)
	return [2]float64{max(chi.Quantile((1+level)/2)/s.Size, leastRatio), chi.Quantile((1-level)/2) / s.Size}
}

// rises gives how far the negative log likelihood has climbed at each end.
func (s Sample) rises(level float64) (rises [2]float64) {
	if !s.OfSpread {
		rise := s.Size * math.Log1p(math.Pow(s.Multiple(level), 2)/s.Size) / 2
		return [2]float64{rise, rise}
	}
	for k, ratio := range s.varianceRatios(level) {
		rises[k] = s.Size * (ratio - 1 - math.Log(ratio)) / 2
	}
	return rises
}

// spreadInterval allows for noise in each of the sample's numbers: what varies as χ² is the spread's square
// plus that of the noise, and the standard error tells how large that sum is.
func (s Sample) spreadInterval(spread, stdError, level float64) (lower, upper float64) {
	total, ratios := spread*stdError*math.Sqrt(2*s.Size), s.varianceRatios(level)
	end := func(ratio float64) float64 { return math.Sqrt(max(spread*spread+total*(1/ratio-1), 0)) }
	return end(ratios[0]), end(ratios[1])
}
