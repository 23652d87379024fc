package job_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
)

func TestPredictKnowsALevelInAnotherSpelling(t *testing.T) {
	data := tasktest.TableFile(t, "k,x,y", 36, func(i int) []float64 {
		k, x := float64(i%3), float64(i)/6
		return []float64{k, x, 3*k + min(x, 3) + math.Sin(float64(i*i))/10}
	})
	probe := tasktest.WriteFile(t, "probe.csv", "k,x,y\n2,4,7\n2.0,4,7\n")
	for _, config := range []string{
		"data: {path: %s, y: y, group_by: k}\nmodel: {type: custom, predict: a*x}\nparams: [a]",
		"data: {path: %s, y: y}\nmodel: {type: custom, predict: a*x}\nparams: {a: {per: k}}",
		"data: {path: %s, y: y}\nmodel: {type: custom, predict: a + b*x}\nparams: {a: {start: 1, random: k}, b: 1}",
		"data: {path: %s, y: y}\nmodel: {type: custom, predict: u, series: k, ode: {time: x, states: {u: {initial: 1, rate: a}}}}\nparams: {a: 1}",
		"data: {path: %s, x: x, y: y}\nmodel: {type: gp, kernel: rbf() + group(k)}",
		"data: {path: %s, x: x, y: y, curve_by: k}\nmodel: {type: pwlr, segments: 2}",
	} {
		answers := tasktest.Train(t, fmt.Sprintf(config, data)).Predict(probe, false)
		if got := tasktest.FloatsOf(t, slices.Concat(answers["fit"], answers["mean"])); got[0] != got[1] {
			t.Errorf("%s: 2 and 2.0 give %v", config, got)
		}
	}
}
