// Mmdshift estimates MMD² between two Gaussians as they move apart, and draws the estimates'
// mean and spread over the exact curve.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
	"github.com/gradfit/gradfit/models/kernel"
)

const columns, rows, shifts, repeats = 10, 2000, 30, 20

// exact is MMD² under a unit RBF kernel, between unit Gaussians whose means are shift apart.
func exact(shift float64) float64 {
	return 2 * math.Pow(3, -columns/2) * -math.Expm1(-shift*shift/6)
}

func sample(random *rand.Rand, shift float64) graph.Expr {
	a := graph.Array{Shape: graph.Shape{rows, columns}, Data: make([]float64, rows*columns)}
	for i := range a.Data {
		a.Data[i] = shift/math.Sqrt(columns) + random.NormFloat64()
	}
	return a.Expr()
}

type errorBars struct {
	plotter.XYs
	plotter.YErrors
}

func main() {
	out := flag.String("out", "out/mmdshift.svg", "where to write the plot")
	flag.Parse()
	random, bars, worst := rand.New(rand.NewPCG(1, 0)), errorBars{}, 0.0
	for i := range shifts {
		shift, estimates := float64(i)/(shifts-1), make([]float64, repeats)
		for r := range estimates {
			estimate, err := loss.MMD(kernel.RBF{}, sample(random, 0), sample(random, shift)).Value()
			if err != nil {
				log.Fatal(err)
			}
			estimates[r] = estimate.Scalar()
		}
		mean, sd := stat.MeanStdDev(estimates, nil)
		bars.XYs, bars.YErrors = append(bars.XYs, plotter.XY{X: shift, Y: mean}), append(bars.YErrors, struct{ Low, High float64 }{sd, sd})
		worst = max(worst, math.Abs(mean-exact(shift))/stat.StdErr(sd, repeats))
	}
	if err := draw(bars, *out); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("the means lie within %.1f standard errors of the exact curve\n", worst)
}

func draw(bars errorBars, path string) error {
	spread, err := plotter.NewYErrorBars(bars)
	if err != nil {
		return err
	}
	means, err := plotter.NewScatter(bars)
	if err != nil {
		return err
	}
	p, curve := plot.New(), plotter.NewFunction(exact)
	p.X.Label.Text, p.Y.Label.Text, p.Legend.Top, p.Legend.Left = "distance between the means", "MMD²", true, true
	p.Add(curve, spread, means)
	p.Legend.Add("exact", curve)
	p.Legend.Add("estimates: mean and standard deviation", means)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return p.Save(16*vg.Centimeter, 10*vg.Centimeter, path)
}
