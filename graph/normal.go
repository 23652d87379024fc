package graph

import "math"

// NormalLogPDF returns the log of the standard normal density.
func NormalLogPDF(z Expr) Expr {
	return Square(z).Times(-0.5).Plus(-math.Log(2*math.Pi) / 2)
}

// NormalCDF returns the chance that a standard normal lies below z.
func NormalCDF(z Expr) Expr { return Erfc(z.Times(-1 / math.Sqrt2)).Times(0.5) }

// NormalLogCDF returns the log of [NormalCDF], accurately in both tails, as a censored likelihood needs.
func NormalLogCDF(z Expr) Expr { return normalLogCDF(z) }

var (
	normalLogCDF = NewFunction("normal_logcdf", logCDF, func(z, _ Expr) Expr { return normalRatio(z) })
	normalRatio  = NewFunction("normal_pdf_over_cdf", pdfOverCDF, func(z, ratio Expr) Expr {
		return ratio.Mul(z.Add(ratio)).Neg()
	})
)

// farTail is a little short of where erfc underflows.
const farTail = -30

func logCDF(z float64) float64 {
	switch {
	case z > 0:
		return math.Log1p(-math.Erfc(z/math.Sqrt2) / 2)
	case z > farTail:
		return math.Log(math.Erfc(-z/math.Sqrt2) / 2)
	}
	return -z*z/2 - math.Log(math.Sqrt(2*math.Pi)*pdfOverCDF(z))
}

func pdfOverCDF(z float64) float64 {
	if z > farTail {
		return math.Sqrt(2/math.Pi) * math.Exp(-z*z/2) / math.Erfc(-z/math.Sqrt2)
	}
	// Laplace's continued fraction; eight terms reach rounding this far out.
	ratio := -z
	for k := 8.0; k > 0; k-- {
		ratio = k/ratio - z
	}
	return ratio
}
