// Package noise tells whether the noise of a least-squares fit differs between its rows, and how.
package noise

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/inference"
)

// WholeLeverage marks a row that the fit follows wholly, so that only the other rows can tell its noise.
const WholeLeverage = 0.99

// Evidence is how strongly the residuals speak against even noise.
type Evidence int

// The grades. Even noise is Suspected in about one fit of ten, and is taken to be Plain in under one of a hundred.
const (
	None Evidence = iota
	Suspected
	Plain
)

// Residuals describe a fit. Each row stands for its count of observations.
type Residuals struct {
	Fitted, Counts []float64
	Squares        []float64 // Of the residuals, each times its weight.
	Freedom        float64   // Their degrees of freedom.
}

// Assess tests the residuals, and gives the noise's curve if the evidence is [Plain]. A row of high leverage has a
// small residual even under even noise. Leverages are dear, so they are asked for only if the residuals raise a doubt.
func (r Residuals) Assess(leverages func(variance float64) ([]float64, error)) (Evidence, Curve) {
	const doubt, suspicion = 0.3, 0.1 // The first loses no coverage. The second lifts that of 15 rows from 78% to 89%.
	before := r.evidence(doubt)
	if before == None {
		return None, nil
	}
	mean := stat.Mean(r.Squares, r.Counts)
	shares, err := leverages(mean)
	if err != nil {
		return None, nil
	}
	r.Squares = slices.Clone(r.Squares)
	for i, leverage := range shares {
		if own := leverage / max(r.Counts[i], 1); own > WholeLeverage {
			r.Squares[i] = mean
		} else {
			r.Squares[i] /= 1 - own
		}
	}
	if evidence := min(before, r.evidence(suspicion)); evidence < Plain {
		return evidence, nil
	}
	return Plain, newCurve(r.Fitted, r.Squares, r.Counts)
}

// evidence is Suspected at the given level. On many rows White's test needs no help, and ranks would be dear.
func (r Residuals) evidence(level float64) Evidence {
	const fewRows, whiteLevel, harveyLevel = 500, 0.001, 0.01
	if inference.WhiteTest(r.Fitted, r.Squares, r.Counts) < whiteLevel {
		return Plain
	}
	if len(r.Squares) > fewRows {
		return None
	}
	switch p := inference.HarveyTest(r.Fitted, r.Squares, r.Counts, r.Freedom); {
	case p < harveyLevel:
		return Plain
	case p < level:
		return Suspected
	}
	return None
}
