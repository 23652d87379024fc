package pwlr_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
)

func TestPlotSaysThatAnOffsetMovedThePoints(t *testing.T) {
	data := tasktest.TableFile(t, "age,births,cases", 20, func(i int) []float64 {
		births := float64(100 + 50*(i%3))
		return []float64{float64(i), births, math.Round(births * math.Exp(float64(max(i, 10))/5-4))}
	})
	const config = "data: {path: %s, x: age, y: cases}\nmodel: {type: pwlr, segments: 2, loss: poisson, offset: log(births), correlation: none}"
	plot := tasktest.Train(t, fmt.Sprintf(config, data)).File("plot.svg")
	if tasktest.Mentions(t, plot, "cases, adjusted", "At the mean of the offset"); strings.Contains(plot, "covariates") {
		t.Error("the plot mentions covariates")
	}
}
