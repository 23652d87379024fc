// Command gpstudy checks Gaussian processes against simulated truths.
//
//	go run ./bench/gpstudy coverage    # the intervals of functions and of hyperparameters, on few rows
//	go run ./bench/gpstudy -fits 1000 hyperparameters   # their intervals, on more rows
//	go run ./bench/gpstudy emulators   # functions with no noise
//	go run ./bench/gpstudy solvers     # the automatic solver against the exact one
//	go run ./bench/gpstudy -rows 1000000 large
//	go run ./bench/gpstudy -fits 60 calibration   # classes, counts and heavy tails
//	go run ./bench/gpstudy -rows 100000 likelihoods
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

var (
	fits = flag.Int("fits", 200, "the number of data sets for each line of coverage")
	rows = flag.Int("rows", 4000, "the number of rows, for solvers, large and likelihoods")
	seed = flag.Uint64("seed", 1, "fixes the data")
)

func main() {
	flag.Parse()
	study, ok := map[string]func(*rand.Rand){
		"coverage": coverage, "hyperparameters": hyperparameters, "emulators": emulators, "solvers": solvers, "large": large, "calibration": calibration, "likelihoods": largeLikelihoods,
	}[flag.Arg(0)]
	if !ok {
		log.Fatal("name a study: coverage, hyperparameters, emulators, solvers, large, calibration or likelihoods")
	}
	study(rand.New(rand.NewPCG(*seed, 0)))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

type function func(x []float64) float64

// process draws a function of variance 1 by random Fourier features. Its kernel is Matérn with the given
// smoothness, or RBF for 0.
func process(random *rand.Rand, columns int, smoothness, lengthscale float64) function {
	const waves = 200
	frequencies, phases := make([][]float64, waves), make([]float64, waves)
	for k := range frequencies {
		scale := 1 / lengthscale
		if smoothness > 0 {
			scale /= math.Sqrt(distuv.Gamma{Alpha: smoothness, Beta: smoothness, Src: random}.Rand())
		}
		for range columns {
			frequencies[k] = append(frequencies[k], scale*random.NormFloat64())
		}
		phases[k] = 2 * math.Pi * random.Float64()
	}
	return func(x []float64) (sum float64) {
		for k, frequency := range frequencies {
			sum += math.Cos(floats.Dot(frequency, x) + phases[k])
		}
		return sum * math.Sqrt(2.0/waves)
	}
}

// sample draws rows from the unit cube.
func sample(random *rand.Rand, n, columns int, f function, noise func() float64) (x graph.Expr, y []float64) {
	points := graph.Array{Shape: graph.Shape{n, columns}, Data: make([]float64, n*columns)}
	for i := range points.Data {
		points.Data[i] = random.Float64()
	}
	for i := range n {
		y = append(y, f(points.Row(i))+noise())
	}
	return points.Expr(), y
}

func square(v float64) float64 { return v * v }

func none() float64 { return 0 }

func fit(m gp.Model, x graph.Expr, y []float64) *gp.Posterior {
	return must(m.Fit(context.Background(), x, graph.Vector(y), optim.Options{}))
}

// A tally counts how often intervals hold the truth.
type tally struct{ held, count float64 }

func (t *tally) add(lower, upper, truth []float64) {
	for i, v := range truth {
		if math.IsNaN(lower[i]) {
			continue
		}
		if t.count++; lower[i] <= v && v <= upper[i] {
			t.held++
		}
	}
}

func (t *tally) addEstimate(e optim.Estimate, truth float64) {
	t.add([]float64{e.Lower}, []float64{e.Upper}, []float64{truth})
}

func (t tally) String() string { return fmt.Sprintf("%5.1f%%", 100*t.held/t.count) }

func coverage(random *rand.Rand) {
	const lengthscale, sd, fresh = 0.2, 0.2, 10
	normal := func() float64 { return sd * random.NormFloat64() }
	fmt.Println("rows  data            function  plug-in  observation  lengthscale  noise")
	for _, c := range []struct {
		name          string
		rows, columns int
		noise         func() float64
		unit          float64
	}{
		{"one input", 8, 1, normal, 1}, {"one input", 15, 1, normal, 1}, {"one input", 30, 1, normal, 1}, {"one input", 120, 1, normal, 1},
		{"skewed noise", 15, 1, func() float64 { return sd * (random.ExpFloat64() - 1) }, 1},
		{"in millionths", 15, 1, normal, 1e6}, {"two inputs", 30, 2, normal, 1},
	} {
		var averaged, plugIn, observed, length, noise tally
		for range *fits {
			f := process(random, c.columns, 0, lengthscale)
			x, y := sample(random, c.rows, c.columns, f, c.noise)
			at, truth := sample(random, fresh, c.columns, f, none)
			next := slices.Clone(truth)
			for i := range next {
				next[i] += c.noise()
			}
			for _, v := range [][]float64{y, truth, next} {
				floats.Scale(c.unit, v)
			}
			post := fit(gp.Model{Kernel: kernel.RBF{}}, x.Times(c.unit), y)
			band := must(post.Intervals(at.Times(c.unit), graph.Expr{}, 0.95))
			averaged.add(band.Lower, band.Upper, truth)
			observed.add(band.LowerObserved, band.UpperObserved, next)
			band = must(fit(gp.Model{Kernel: kernel.RBF{}, PlugIn: true}, x.Times(c.unit), y).Intervals(at.Times(c.unit), graph.Expr{}, 0.95))
			plugIn.add(band.Lower, band.Upper, truth)
			estimates := must(post.Estimates(0.95))
			length.addEstimate(estimates[1], lengthscale*c.unit)
			noise.addEstimate(must(estimates.Named("noise")), square(sd*c.unit))
		}
		fmt.Printf("%4d  %-14s  %s    %s   %s       %s       %s\n", c.rows, c.name, averaged, plugIn, observed, length, noise)
	}
}

// hyperparameters has too many rows for averaging. Each function has only a few rises and falls, so its lengthscale stays in doubt.
func hyperparameters(random *rand.Rand) {
	const sd = 0.2
	fmt.Println("rows  data              variance  lengthscale  noise")
	for _, c := range []struct {
		name          string
		kernel        kernel.Kernel
		rows, columns int
		width         float64 // In lengthscales.
	}{
		{"rbf", kernel.RBF{}, 120, 1, 5},
		{"rbf, two inputs", kernel.RBF{}, 160, 2, 2.5},
		{"matern52", kernel.Matern52{}, 120, 1, 5},
		{"matern32", kernel.Matern32{}, 400, 1, 2.5},
	} {
		var variance, length, noise tally
		for range *fits {
			x, errs := sample(random, c.rows, c.columns, func([]float64) float64 { return 0 }, random.NormFloat64)
			m := gp.Model{Kernel: c.kernel}
			y := must(m.SamplePrior(x.Times(c.width), 1, random.Uint64()))[0] // A sum of waves would lack the kernel's finest detail.
			floats.AddScaled(y, sd, errs)
			estimates := must(fit(m, x, y).Estimates(0.95))
			variance.addEstimate(estimates[0], 1)
			length.addEstimate(estimates[1], 1/c.width)
			noise.addEstimate(estimates[1+c.columns], sd*sd)
		}
		fmt.Printf("%4d  %-16s  %s    %s       %s\n", c.rows, c.name, variance, length, noise)
	}
}

func emulators(random *rand.Rand) {
	const designs, rowsPerColumn = 20, 15
	for _, c := range []struct {
		name    string
		columns int
		f       function
	}{
		{"a peak", 2, func(x []float64) float64 { return 1 / (1 + 25*(square(x[0]-0.5)+square(x[1]-0.4))) }},
		{"a crease", 2, func(x []float64) float64 { return math.Abs(x[0]-x[1]) + x[0] }},
		{"Friedman's", 5, func(x []float64) float64 {
			return 10*math.Sin(math.Pi*x[0]*x[1]) + 20*square(x[2]-0.5) + 10*x[3] + 5*x[4]
		}},
	} {
		var tallies [2]tally
		for range designs {
			x, y := sample(random, rowsPerColumn*c.columns, c.columns, c.f, none)
			at, truth := sample(random, 100, c.columns, c.f, none)
			for i, k := range []kernel.Kernel{kernel.Matern52{}, kernel.RBF{}} {
				band := must(fit(gp.Model{Kernel: k}, x, y).Intervals(at, graph.Expr{}, 0.95))
				tallies[i].add(band.Lower, band.Upper, truth)
			}
		}
		fmt.Printf("%-11s matern52 %s  rbf %s\n", c.name, tallies[0], tallies[1])
	}
}

// A surface is a truth for the solvers.
type surface struct {
	name                           string
	kernel                         kernel.Kernel
	columns                        int
	smoothness, lengthscale, noise float64
}

var surfaces = []surface{
	{"rough", kernel.Matern12{}, 2, 0.5, 0.1, 0.05},
	{"smooth and noisy", kernel.RBF{}, 2, 0, 0.2, 0.5},
	{"in between", kernel.Matern52{}, 2, 2.5, 0.1, 0.3},
	{"six inputs", kernel.Matern52{}, 6, 2.5, 1, 0.1},
}

// report fits the surface with each solver, and scores it on new points.
func (s surface) report(random *rand.Rand, solvers ...gp.Solver) {
	f := process(random, s.columns, s.smoothness, s.lengthscale)
	x, y := sample(random, *rows, s.columns, f, func() float64 { return s.noise * random.NormFloat64() })
	at, truth := sample(random, 2000, s.columns, f, none)
	for _, solver := range solvers {
		s.score(gp.Model{Kernel: s.kernel, Solver: solver}, x, y, at, truth)
	}
}

func (s surface) score(m gp.Model, x graph.Expr, y []float64, at graph.Expr, truth []float64) {
	began := time.Now()
	post := fit(m, x, y)
	band, held := must(post.Intervals(at, graph.Expr{}, 0.95)), tally{}
	held.add(band.Lower, band.Upper, truth)
	fmt.Printf("%-17s %-5s → %-7s (%4d) %-9s error %.4f  coverage %s  %.1f s\n", s.name, cmp.Or(m.Solver, "auto"), post.Solver, post.Neighbours+len(post.Inducing.Data)/s.columns,
		post.Fit.Status, floats.Distance(band.Mean, truth, 2)/math.Sqrt(float64(len(truth))), held, time.Since(began).Seconds())
}

func solvers(random *rand.Rand) {
	for _, s := range surfaces {
		s.report(random, gp.Auto, gp.Exact)
	}
}

func large(random *rand.Rand) {
	for _, s := range surfaces[:3] {
		s.report(random, gp.Auto)
	}
}
