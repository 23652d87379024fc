package pwlr_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

var times = []float64{5, 10, 15}

func stepFront(x, front float64) float64 { return math.Erfc((x-front)/2) / 2 }

// coverage has counts in bins of 0.25, with a promoter peak, unequal depths and shared lumps.
func coverage(seed uint64, length, rate float64, shape func(x, front float64) float64) (x []float64, ys [][]float64) {
	r := rand.New(rand.NewPCG(seed, 2))
	x, ys = floats.Span(make([]float64, int(4*length)+1), 0, length), make([][]float64, len(times))
	for _, at := range x {
		lump := distuv.Gamma{Alpha: 8, Beta: 8, Src: r}.Rand()
		for t, depth := range []float64{1.5, 1, 0.7} {
			mean := 1 + 30*shape(at, rate*times[t]) + 150*math.Exp(-at/0.3)
			ys[t] = append(ys[t], distuv.Poisson{Lambda: mean * depth * lump, Src: r}.Rand())
		}
	}
	return x, ys
}

func vectors(columns [][]float64) (exprs []graph.Expr) {
	for _, column := range columns {
		exprs = append(exprs, graph.Vector(column))
	}
	return exprs
}

func fitCourse(t *testing.T, course pwlr.TimeCourse, x []float64, ys ...[]float64) *pwlr.CourseFit {
	t.Helper()
	if course.Gap, course.Monotone = 2, true; course.Times == nil {
		course.Times = times
	}
	fit, err := course.Fit(t.Context(), graph.Vector(x), vectors(ys), optim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return fit
}

func TestRatesAreRightForEachShapeOfFront(t *testing.T) {
	const genes = 40
	for name, shape := range map[string]func(x, front float64) float64{
		"step":      stepFront,
		"ramp":      func(x, front float64) float64 { return max(front-x, 0) / 10 },
		"clearing":  func(x, front float64) float64 { return 1 - stepFront(x, front) },
		"spreading": func(x, front float64) float64 { return math.Erfc((x-front)/(0.4*front)) / 2 },
		"pulse":     func(x, front float64) float64 { return 2 * math.Exp(-(x-front)*(x-front)/8) },
	} {
		var ratios []float64
		var within, covered int
		for seed := range uint64(genes) {
			rate := 1.2 + 1.8*float64(seed)/genes
			x, ys := coverage(seed, 80, rate, shape)
			fit := fitCourse(t, pwlr.TimeCourse{}, x, ys...)
			if ratios = append(ratios, fit.Rate.Value/rate); math.Abs(fit.Rate.Value/rate-1) < 0.15 {
				within++
			}
			if covers(fit.Rate.Estimate, rate) {
				covered++
			}
			if name == "clearing" && fit.Curves[0].Direction != pwlr.Increasing {
				t.Errorf("seed %d: a clearing wave is fitted as %s", seed, fit.Curves[0].Direction)
			}
		}
		if slices.Sort(ratios); !(math.Abs(ratios[genes/2]-1) < 0.03) || within < 0.9*genes || covered < 0.85*genes {
			t.Errorf("%s: the median ratio is %.3f; of %d, %d are close and %d covered", name, ratios[genes/2], genes, within, covered)
		}
	}
}

func TestNoRateWithoutAMovingFront(t *testing.T) {
	for name, c := range map[string]struct {
		length float64
		shape  func(x, front float64) float64
	}{
		"silent":   {80, func(_, _ float64) float64 { return 0 }},
		"still":    {80, func(x, _ float64) float64 { return stepFront(x, 30) }},
		"left":     {14, stepFront},
		"few rows": {2, stepFront},
	} {
		for seed := range uint64(20) {
			x, ys := coverage(seed, c.length, 2, c.shape)
			if fit := fitCourse(t, pwlr.TimeCourse{}, x, ys...); !math.IsNaN(fit.Rate.Value) || !math.IsNaN(fit.Distances[0].Rate) || fit.Rate.Note == "" {
				t.Errorf("%s, seed %d: got %+v", name, seed, fit.Rate)
			}
		}
	}
	empty := make([]float64, 50)
	if rate := fitCourse(t, pwlr.TimeCourse{}, floats.Span(make([]float64, 50), 0, 49), empty, empty, empty).Rate; !math.IsNaN(rate.Value) {
		t.Errorf("no reads give %+v", rate)
	}
}

func TestAFrontThatHasLeftOrStoppedIsLeftOut(t *testing.T) {
	stopped := func(x, front float64) float64 { return stepFront(x, min(front, 25)) }
	for length, shape := range map[float64]func(x, front float64) float64{26: stepFront, 60: stopped} {
		x, ys := coverage(1, length, 2.1, shape)
		fit := fitCourse(t, pwlr.TimeCourse{}, x, ys...)
		near(t, "the pairs' rates", []float64{fit.Distances[0].Rate, fit.Distances[1].Rate}, 1e-9, fit.Rate.Value, nan)
		if !covers(fit.Rate.Estimate, 2.1) || !strings.Contains(fit.Rate.Note, "2 of the 3") {
			t.Errorf("got %+v", fit.Rate)
		}
	}
}

func TestEveryLayoutOfAGeneGivesTheSameRate(t *testing.T) {
	x, ys := coverage(3, 60, 2, stepFront)
	want := fitCourse(t, pwlr.TimeCourse{}, x, ys...)
	same := func(what string, got *pwlr.CourseFit) {
		t.Helper()
		near(t, what, []float64{got.Rate.Value, got.Rate.Upper, got.Distances[1].Rate, got.Distances[1].Median}, 1e-6,
			want.Rate.Value, want.Rate.Upper, want.Distances[1].Rate, want.Distances[1].Median)
	}
	backwards := affine(x, -1, 1e8)
	minus := fitCourse(t, pwlr.TimeCourse{Reverse: true}, backwards, ys...)
	same("the minus strand", minus)
	near(t, "its fronts", affine(minus.Rate.Fronts, -1, 1e8), 1e-5, want.Rate.Fronts...)
	same("the minus strand with a direction", fitCourse(t, pwlr.TimeCourse{Reverse: true, Direction: pwlr.Decreasing}, backwards, ys...))
	if rate := fitCourse(t, pwlr.TimeCourse{}, backwards, ys...).Rate; !math.IsNaN(rate.Value) || !strings.Contains(rate.Note, "strand") {
		t.Errorf("without its strand it has %+v", rate)
	}
	curveOf := slices.Concat(slices.Repeat([]int{2}, len(x)), slices.Repeat([]int{0}, len(x)), slices.Repeat([]int{1}, len(x)))
	same("a long table", fitCourse(t, pwlr.TimeCourse{CurveOf: curveOf}, slices.Repeat(x, 3), slices.Concat(ys[2], ys[0], ys[1])))
	added := func(i int) []float64 { return floats.SubTo(make([]float64, len(x)), ys[i], ys[i-1]) }
	same("running sums", fitCourse(t, pwlr.TimeCourse{Cumulative: true}, x, ys[0], added(1), added(2)))
	same("other units of y", fitCourse(t, pwlr.TimeCourse{}, x, affine(ys[0], 1e-9, 0), affine(ys[1], 1e-9, 0), affine(ys[2], 1e-9, 0)))
}

// Whatever the rows, a rate is a number inside its interval, or else has a note.
func TestRatesOfArbitraryRows(t *testing.T) {
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 3))
		n, curves := 4+r.IntN(1<<(2+r.IntN(7))), 2+r.IntN(3)
		course := pwlr.TimeCourse{Reverse: seed%2 == 0}
		var x, y, w []float64
		for curve := range curves {
			course.Times = append(course.Times, float64(r.IntN(4)+curve))
			front, height, noise := 50*r.Float64(), 10*r.NormFloat64(), float64(r.IntN(3))
			for i := range 2 + r.IntN(n) {
				at := math.Round(500*r.Float64()*r.Float64())/10 + float64(i%2)*51*float64(seed%3)
				x, w, course.CurveOf = append(x, at), append(w, float64(r.IntN(3)+max(2-i, 0))), append(course.CurveOf, curve)
				y = append(y, math.Round(height*stepFront(at, front)+noise*r.NormFloat64()))
			}
		}
		course.Weights, course.Gap = graph.Vector(w), 5
		fit, err := course.Fit(t.Context(), graph.Vector(x), vectors([][]float64{y}), optim.Options{})
		if err != nil && !strings.Contains(err.Error(), "every x is") {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if err == nil && !covers(fit.Rate.Estimate, fit.Rate.Value) && (fit.Rate.Note == "" || !math.IsNaN(fit.Rate.Value)) {
			t.Errorf("seed %d: %+v", seed, fit.Rate)
		}
	}
}

func TestSpikesDoNotHideTheFront(t *testing.T) {
	for seed := range uint64(8) {
		x, ys := coverage(seed, 80, 2, stepFront)
		for i, y := range ys {
			y[25+10*seed], y[26+10*seed], y[200+30*i] = 2000, 1000, 3000
		}
		near(t, "the rate", []float64{fitCourse(t, pwlr.TimeCourse{}, x, ys...).Rate.Value}, 0.2, 2)
	}
}

func TestACourseNamesItsEstimates(t *testing.T) {
	x, ys := coverage(3, 60, 2, stepFront)
	fit := fitCourse(t, pwlr.TimeCourse{Names: []string{"min5", "min10", "min15"}, Level: 0.8}, x, ys...)
	all := must(fit.Estimates())
	rate, slope := must(all.Named("rate")), must(all.Named("min10.slopes[9]"))
	near(t, "the upper ends", []float64{rate.Upper, slope.Upper}, 0, fit.Rate.Upper, uncertainty(t, fit.Curves[1], 0.8).Slopes[9].Upper)
}
