package graph

import (
	"math"

	"github.com/gradfit/gradfit/internal/simd"
)

// NormalLogPDF returns the log of the standard normal density.
func NormalLogPDF(z Expr) Expr {
	return Square(z).Times(-0.5).Plus(-math.Log(2*math.Pi) / 2)
}

// NormalCDF returns the chance that a standard normal lies below z.
func NormalCDF(z Expr) Expr { return apply(normalCDF, z) }

// NormalLogCDF returns the log of [NormalCDF], accurately in both tails, as a censored likelihood needs.
func NormalLogCDF(z Expr) Expr { return apply(normalLogCDF, z) }

var (
	normalCDF    = unary("normal_cdf", simd.NormalCDF, 0, func(z, _ Expr) Expr { return Exp(NormalLogPDF(z)) })
	normalLogCDF = unary("normal_logcdf", simd.NormalLogCDF, 0, func(z, _ Expr) Expr { return apply(inverseMills, z) })
	inverseMills = unary("normal_pdf_over_cdf", simd.InverseMills, 0, func(z, ratio Expr) Expr {
		return ratio.Mul(z.Add(ratio)).Neg()
	})
)
