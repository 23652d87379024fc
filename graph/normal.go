package graph

import (
	"math"

	"github.com/gradfit/gradfit/internal/ir"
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
	normalLogCDF = fromTail(simd.NormalLogCDFGiven, unary("normal_logcdf", simd.NormalLogCDF, 0, func(z, _ Expr) Expr {
		return apply(inverseMills, z)
	}))
	inverseMills = fromTail(simd.InverseMillsGiven, unary("normal_pdf_over_cdf", simd.InverseMills, 0, func(z, ratio Expr) Expr {
		// Far below 0 the sum cancels, and two terms of Laplace's continued fraction give it to 11 digits.
		fraction := Const(-1).Div(z.Add(Const(2).Div(z)))
		return ratio.Mul(Where(z.Less(Const(-1000)), fraction, z.Add(ratio))).Neg()
	}))

	tailParts = []*ir.Function{unary("erfc", simd.ScaledTail, ir.Even, nil), unary("exp", simd.Bell, ir.Even, nil)}
)

// fromTail says how fn is finished from the two factors of Φ(-|z|).
func fromTail(finish func(dst, z, tail, bell []float64), fn *ir.Function) *ir.Function {
	fn.Parts, fn.Finish = tailParts, &ir.Function{Name: fn.Name, Ternary: finish}
	return fn
}
