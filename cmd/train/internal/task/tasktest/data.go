package tasktest

import (
	"math"
	"math/rand/v2"
	"testing"
)

// Line writes a file that has y = 1 + 2x with noise and outliers, a count and a label that follow x, and a class.
func Line(t *testing.T) string {
	random := rand.New(rand.NewPCG(2, 0))
	return TableFile(t, "x,y,count,label", 2000, func(i int) []float64 {
		x := 2*random.Float64() - 1
		y, count, label := 1+2*x+0.2*random.NormFloat64(), 0.0, 0.0
		if i%40 == 0 {
			y += 50
		}
		for wait := random.ExpFloat64(); wait < math.Exp(1+2*x); wait += random.ExpFloat64() {
			count++
		}
		if random.Float64() < 1/(1+math.Exp(-1-2*x)) {
			label = 1
		}
		return []float64{x, y, count, label}
	})
}
