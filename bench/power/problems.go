package main

import (
	"math"
	"math/rand/v2"
)

// A problem draws two samples. Those named null_* draw both from one distribution.
type problem struct {
	name string
	m, n int
	x, y func(*rand.Rand) []float64 // Each draws one row.
}

// problems are drawn anew for each trial, since the perturbed ones have random signs.
func problems(random *rand.Rand) []problem {
	return []problem{
		// Biggs, Schrab and Gretton (2023), "MMD-FUSE".
		{"mixture", 500, 500, mixture(1), mixture(1.6)},
		{"perturbed_1d", 500, 500, perturbed(random, 1, 0.3), perturbed(random, 1, 0)},
		{"perturbed_2d", 500, 500, perturbed(random, 2, 0.6), perturbed(random, 2, 0)},
		// Liu et al. (2020), "Learning deep kernels for non-parametric two-sample tests".
		{"blobs", 360, 360, blobs(0), blobs(1)},
		{"hdgm", 500, 500, hdgm(0), hdgm(1)},
		{"hdgm_4000", 4000, 4000, hdgm(0), hdgm(1)},

		{"shift_10d", 100, 100, normal(10, 0, 1), normal(10, 0.6/math.Sqrt(10), 1)},
		{"shift_100d", 200, 200, normal(100, 0, 1), normal(100, 0.06, 1)},
		{"shift_small", 15, 25, normal(3, 0, 1), normal(3, 0.55, 1)},
		{"mixed_scales", 100, 100, mixedScales(0), mixedScales(0.6)},
		{"spread_20d", 100, 100, normal(20, 0, 1), normal(20, 0, 1.11)},
		{"one_column", 150, 150, normal(20, 0, 1), widerFirstColumn},
		{"correlation", 200, 200, normal(5, 0, 1), func(r *rand.Rand) []float64 { return correlated(r, 5, 0.55) }},
		{"outliers", 300, 300, normal(5, 0, 1), contaminated},
		{"shift_large", 20_000, 20_000, normal(10, 0, 1), normal(10, 0.013, 1)},

		{"null_unequal", 20, 150, mixedScales(0), mixedScales(0)},
		{"null_ties", 60, 140, mostlyZero, mostlyZero},
		{"null_large", 3000, 9000, mixture(1), mixture(1)},
	}
}

func normal(columns int, mean, sd float64) func(*rand.Rand) []float64 {
	return func(r *rand.Rand) []float64 {
		row := make([]float64, columns)
		for j := range row {
			row[j] = mean + sd*r.NormFloat64()
		}
		return row
	}
}

// correlated is a standard normal row but for the correlation of its first two columns.
func correlated(r *rand.Rand, columns int, correlation float64) []float64 {
	row := normal(columns, 0, 1)(r)
	row[1] = correlation*row[0] + math.Sqrt(1-correlation*correlation)*row[1]
	return row
}

// mixture has four unit Gaussians at (±20, ±20), one of which has the given spread.
func mixture(sd float64) func(*rand.Rand) []float64 {
	return func(r *rand.Rand) []float64 {
		c := r.IntN(4)
		row := normal(2, 0, []float64{1, 1, 1, sd}[c])(r)
		return []float64{row[0] + 20 - 40*float64(c%2), row[1] + 20 - 40*float64(c/2)}
	}
}

// perturbed is uniform on the unit cube but for a wave of random sign in each half-width cell.
func perturbed(random *rand.Rand, columns int, amplitude float64) func(*rand.Rand) []float64 {
	signs := make([]float64, 1<<columns)
	for i := range signs {
		signs[i] = float64(2*random.IntN(2) - 1)
	}
	return func(r *rand.Rand) []float64 {
		for row := make([]float64, columns); ; {
			wave, cell := amplitude, 0
			for j := range row {
				row[j] = r.Float64()
				half, t := math.Modf(2 * row[j])
				v := 4*math.Mod(t, 0.5) - 1
				wave *= math.Copysign(math.Exp(1-1/(1-v*v)), 0.5-t)
				cell = 2*cell + int(half)
			}
			if r.Float64()*(1+amplitude) < 1+signs[cell]*wave {
				return row
			}
		}
	}
}

// blobs has nine Gaussians on a grid, each tilted in its own way when tilt is 1.
func blobs(tilt float64) func(*rand.Rand) []float64 {
	const variance = 0.03
	covariances := []float64{-0.02, -0.022, -0.024, -0.026, 0, 0.02, 0.022, 0.024, 0.026}
	return func(r *rand.Rand) []float64 {
		c := r.IntN(9)
		row := correlated(r, 2, tilt*covariances[c]/variance)
		return []float64{float64(c/3) + math.Sqrt(variance)*row[0], float64(c%3) + math.Sqrt(variance)*row[1]}
	}
}

// hdgm has two Gaussians in ten columns, tilted opposite ways in the first two when tilt is 1.
func hdgm(tilt float64) func(*rand.Rand) []float64 {
	return func(r *rand.Rand) []float64 {
		c := float64(r.IntN(2))
		row := correlated(r, 10, tilt*(0.5-c))
		for j := range row {
			row[j] += 0.5 * c
		}
		return row
	}
}

func mixedScales(shift float64) func(*rand.Rand) []float64 {
	return func(r *rand.Rand) []float64 {
		row := normal(5, 0, 1)(r)
		row[0] += shift
		for j, scale := range []float64{1e-3, 1, 10, 100, 1e4} {
			row[j] *= scale
		}
		return row
	}
}

func widerFirstColumn(r *rand.Rand) []float64 {
	row := normal(20, 0, 1)(r)
	row[0] *= 1.6
	return row
}

func contaminated(r *rand.Rand) []float64 {
	if r.Float64() < 0.03 {
		return normal(5, 3, 1)(r)
	}
	return normal(5, 0, 1)(r)
}

// mostlyZero has three columns of small counts, and half its rows are all zero.
func mostlyZero(r *rand.Rand) []float64 {
	row := make([]float64, 3)
	for j := range row {
		row[j] = math.Floor(r.ExpFloat64() / 1.6)
	}
	return row
}
