package periodogram_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gradfit/gradfit/models/gp/internal/periodogram"
)

func TestPeriodsAreFoundUnderASteepTrendAtUnevenTimes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var times, values []float64
	for range 300 {
		at := 100 * random.Float64()
		times, values = append(times, 1e6+at), append(values, at*at*at+2*math.Sin(2*math.Pi*at/3)+math.Sin(2*math.Pi*at/7))
	}
	if got := periodogram.Periods(times, values, 0.3); math.Abs(got[0]-3) > 0.01 || math.Abs(got[1]-7) > 0.05 {
		t.Errorf("the periods are %.4g", got)
	}
	if got := periodogram.Periods([]float64{2, 2, 2}, []float64{1, 0, -1}, 1); got != nil {
		t.Errorf("one time has the periods %v", got)
	}
}
