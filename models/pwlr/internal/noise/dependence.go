package noise

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// A scenario is AR(1) noise along the different x, with its probability. The variance of its innovations has so many degrees of freedom.
type scenario struct{ correlation, innovation, freedom, probability float64 }

// density is the spectral density, which is the variance that matters to a feature that spans so many positions.
func (s scenario) density(positions float64) float64 {
	return s.innovation / (1 - 2*s.correlation*math.Cos(math.Pi/max(positions, 2)) + s.correlation*s.correlation)
}

// weigh sets the scenarios' probabilities from their logs, which are known up to a constant.
func weigh(scenarios []scenario, logs []float64) []scenario {
	total := floats.LogSumExp(logs)
	for i := range scenarios {
		scenarios[i].probability = math.Exp(logs[i] - total)
	}
	return scenarios
}

// A series sums up a fit's residuals, one for each different x. A fit of lines removes, nearly enough, the slowest
// cosines from the noise. The other cosines are independent, which gives the restricted likelihood in closed form.
type series struct {
	length, freedom      float64
	squares, differences float64   // The sum of the terms' squares, and that of their squared differences.
	cosines              []float64 // Of the frequencies that the fit has absorbed.
}

// leastSeriesFreedom is the fewest degrees of freedom that say anything of a correlation.
const leastSeriesFreedom = 4

func newSeries(terms []float64, absorbed int) series {
	s := series{length: float64(len(terms)), freedom: float64(len(terms) - absorbed), cosines: make([]float64, min(absorbed, len(terms)))}
	s.squares, s.differences = floats.Dot(terms, terms), math.Pow(floats.Distance(terms[1:], terms[:len(terms)-1], 2), 2)
	for j := range s.cosines {
		s.cosines[j] = math.Cos(math.Pi * float64(j) / s.length)
	}
	return s
}

// isCorrelated is the Durbin-Watson test.
func (s series) isCorrelated() bool {
	mean, meanSquare := (1-floats.Sum(s.cosines))/s.freedom, (s.length/2-floats.Dot(s.cosines, s.cosines))/s.freedom
	z := (1 - s.differences/(2*s.squares) - mean) / math.Sqrt(2*(meanSquare-mean*mean)/(s.freedom+2))
	return s.freedom >= leastSeriesFreedom && distuv.UnitNormal.Survival(z) < pretestLevel
}

// posterior is over a positive correlation ρ, or nil if the series is too short to say. Its prior has some mass on 0, and is otherwise
// in proportion to 1 - ρ. A few dozen rows cannot rule out a random walk, which can mimic any bend, so under a
// flat prior they could never show a break.
func (s series) posterior(atZero float64) []scenario {
	if s.freedom < leastSeriesFreedom || !(s.squares > 0) {
		return nil
	}
	// The grid is even in Fisher's z, and closes in while one point holds most of the probability.
	const points, zooms = 24, 5
	grid, logs := make([]scenario, points+1), make([]float64, points+1)
	set := func(i int, rho, prior float64) {
		grid[i] = scenario{correlation: rho, innovation: ((1-rho)*(1-rho)*s.squares + rho*s.differences) / s.freedom, freedom: s.freedom}
		logDeterminant := math.Log((1-math.Pow(rho, 2*s.length))/(1-rho*rho)) - logProduct(s.cosines[1:], rho)
		logs[i] = (logDeterminant-s.freedom*math.Log(grid[i].innovation))/2 + math.Log(prior)
	}
	set(points, 0, atZero)
	low, step := 0.0, 3.0/points
	for range zooms {
		for i := range points {
			rho := math.Tanh(low + (float64(i)+0.5)*step)
			set(i, rho, (1-atZero)*2*(1-rho)*(1-rho*rho)*step)
		}
		mode := floats.MaxIdx(logs[:points])
		if mode == points-1 {
			low += points / 2 * step
			continue
		}
		if math.Exp(logs[mode]-floats.LogSumExp(logs[:points])) < 0.8 {
			break
		}
		low, step = max(low+(float64(mode)-2.5)*step, 0), step/4
	}
	return weigh(grid, logs)
}

// logProduct is that of the inverse spectral density of AR(1) noise, at frequencies with the given cosines.
func logProduct(cosines []float64, rho float64) (sum float64) {
	for chunk := range slices.Chunk(cosines, 16) { // So few cannot underflow.
		product := 1.0
		for _, cosine := range chunk {
			product *= 1 - 2*rho*cosine + rho*rho
		}
		sum += math.Log(product)
	}
	return sum
}

// batches are the replicates at each x, which may share some of their noise. This is their analysis of variance.
type batches struct {
	between               series
	within, freedom, size float64 // The squares about each x's mean, their degrees of freedom, and the mean rows at an x.
}

func newBatches(between series, squares, observations float64) batches {
	return batches{between, squares - between.squares, observations - between.length, observations / between.length}
}

// vary is false for exact copies of a row, which are a frequency and no batch.
func (b batches) vary() bool {
	const copies = 1e-9 // Of the squares between the x.
	return b.freedom >= 1 && b.within > copies*b.between.squares
}

// shareNoise is the lack-of-fit F test.
func (b batches) shareNoise() bool {
	return b.vary() && b.between.freedom >= 1 && Survival(b.between.squares/(b.within/b.freedom), int(b.between.freedom), b.freedom) <= pretestLevel
}

// posterior is over the correlation ρ within a batch. Its prior has some mass on 0, and is otherwise in proportion to 1/√(1 - ρ).
// That tail is heavy enough for a test to keep its level however strong the batches are. If the fit passes through
// every batch's mean, the prior is all that there is, and no bend could overcome such a tail. It is then √(1 - ρ).
func (b batches) posterior(atZero float64) []scenario {
	const leastLogOdds, step, points = -8, 0.25, 120
	between, tail := max(b.between.freedom, 0), 0.5
	if between == 0 {
		tail = 1.5
	}
	grid, logs, freedom := make([]scenario, points), make([]float64, points), between+b.freedom
	for i := range grid {
		odds, prior := 0.0, atZero
		if i > 0 {
			odds = math.Exp(leastLogOdds + step*float64(i))
			prior = (1 - atZero) * tail * odds * math.Pow(1+odds, -tail-1) * step
		}
		inflation := 1 + b.size*odds
		variance := (b.within + b.between.squares/inflation) / freedom
		grid[i] = scenario{innovation: variance * inflation, freedom: freedom}
		logs[i] = math.Log(prior) - (between*math.Log(inflation)+freedom*math.Log(variance))/2
	}
	return weigh(grid, logs)
}
