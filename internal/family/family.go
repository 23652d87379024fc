// Package family is the one table of the losses that have names, such as huber or poisson: for
// each its formula, link, range of y, scale and log likelihood. Every model reads it from here.
package family

import (
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/loss"
)

// A Kind says what a loss means statistically, and so how its standard errors are got.
type Kind int

const (
	// LeastSquares has the covariance s²(JᵀJ)⁻¹.
	LeastSquares Kind = iota
	// Robust is an M-estimate, whose covariance is a sandwich.
	Robust
	// Likelihood is a negative log likelihood, whose covariance is its inverse Hessian.
	Likelihood
)

// A Family is a row of the table.
type Family struct {
	Name string
	Kind Kind
	Link Link
	// Arguments are those of a call such as student_t(scale, df), in order.
	Arguments []string
	// ScaleName is the argument that is estimated if it is left out: under a likelihood as a
	// parameter, and otherwise by [Loss.SettleScale].
	ScaleName string
	// Tuning is the scale in robust deviations of the residuals, or 0 if it is not in y's units.
	Tuning float64
	// Precision says that a row's weight is 1/sigma², up to a factor. Otherwise it multiplies the row's loss.
	Precision bool
	// Density says that the likelihood is of a continuous y, so that it has no bound as the noise vanishes.
	Density bool
	// Kinked says that the loss's slope jumps at a residual of 0.
	Kinked bool
	// Classes says that the prediction has a column of logits for each class.
	Classes bool
	// Example is a prediction that suits the link, for messages.
	Example string
	// Influence gives the slope of a row's loss in its standardised residual, and the slope of that.
	// Only a robust loss without a kink has it.
	Influence func(r, scale float64) (psi, slope float64)
	// Variance is that of a count or of one trial at a mean, where the family fixes it. Otherwise it is nil.
	Variance func(mean float64) float64

	support support
	// total sums the rows' losses, each times its count, which may be the zero Expr.
	total func(l Loss, linear, y, count graph.Expr) graph.Expr
}

// Huber's and Cauchy's tunings keep 95% of the efficiency of least squares on Gaussian noise.
var families = []Family{
	{Name: "squared", Precision: true,
		total: func(_ Loss, f, y, n graph.Expr) graph.Expr { return loss.Squared(f, y, n) }},
	{Name: "absolute", Kind: Robust, Kinked: true,
		total: func(_ Loss, f, y, n graph.Expr) graph.Expr { return loss.Absolute(f, y, n) }},
	{Name: "quantile", Kind: Robust, Kinked: true, Arguments: []string{"tau"},
		total: func(l Loss, f, y, n graph.Expr) graph.Expr { return loss.Quantile(f, y, l.Tau, n) }},
	{Name: "huber", Kind: Robust, Precision: true, Arguments: []string{"delta"}, ScaleName: "delta", Tuning: 1.345, Influence: huberInfluence,
		total: func(l Loss, f, y, n graph.Expr) graph.Expr { return loss.Huber(f, y, l.Scale, n) }},
	{Name: "cauchy", Kind: Robust, Precision: true, Arguments: []string{"scale"}, ScaleName: "scale", Tuning: 2.385, Influence: cauchyInfluence,
		total: func(l Loss, f, y, n graph.Expr) graph.Expr { return loss.Cauchy(f, y, l.Scale, n) }},
	{Name: "gaussian", Kind: Likelihood, Density: true, Precision: true, Arguments: []string{"sd"}, ScaleName: "sd", Tuning: 1,
		total: func(l Loss, f, y, n graph.Expr) graph.Expr { return loss.Gaussian(f, y, l.Scale, n) }},
	{Name: "student_t", Kind: Likelihood, Density: true, Precision: true, Arguments: []string{"scale", "df"}, ScaleName: "scale", Tuning: 1,
		total: func(l Loss, f, y, n graph.Expr) graph.Expr { return loss.StudentT(f, y, l.Scale, l.DF, n) }},
	{Name: "logistic", Kind: Likelihood, Link: Logit, support: shares, Example: "a probability, such as sigmoid(a + b*x)",
		total: func(_ Loss, f, y, n graph.Expr) graph.Expr { return loss.Logistic(f, y, n) }},
	{Name: "binomial", Kind: Likelihood, Link: Logit, Arguments: []string{"trials"}, support: successes, Example: "a probability, such as sigmoid(a + b*x)",
		Variance: func(p float64) float64 { return p * (1 - p) },
		total:    func(l Loss, f, y, n graph.Expr) graph.Expr { return loss.Binomial(f, y, l.Trials, n) }},
	{Name: "poisson", Kind: Likelihood, Link: Log, support: counts, Example: "a mean count, such as exp(a + b*x)",
		Variance: func(mean float64) float64 { return mean },
		total:    func(_ Loss, f, y, n graph.Expr) graph.Expr { return loss.Poisson(f, y, n) }},
	{Name: "negative_binomial", Kind: Likelihood, Link: Log, Arguments: []string{"theta"}, ScaleName: "theta", support: counts, Example: "a mean count, such as exp(a + b*x)",
		total: func(l Loss, f, y, n graph.Expr) graph.Expr { return loss.NegativeBinomial(f, y, l.Scale, n) }},
	{Name: "gamma", Kind: Likelihood, Density: true, Link: Log, Arguments: []string{"shape"}, ScaleName: "shape", support: positives, Example: "a mean above 0, such as exp(a + b*x)",
		total: func(l Loss, f, y, n graph.Expr) graph.Expr { return loss.Gamma(f, y, l.Scale, n) }},
	{Name: "softmax", Kind: Likelihood, Classes: true, support: classes,
		total: func(_ Loss, f, y, n graph.Expr) graph.Expr { return loss.Softmax(f, y, n) }},
}

func huberInfluence(r, delta float64) (psi, slope float64) {
	if math.Abs(r) > delta {
		return math.Copysign(delta, r), 0
	}
	return r, 1
}

func cauchyInfluence(r, scale float64) (psi, slope float64) {
	square := r / scale * r / scale
	return r / (1 + square), (1 - square) / (1 + square) / (1 + square)
}

// Names lists the families.
func Names() (names []string) {
	for _, f := range families {
		names = append(names, f.Name)
	}
	return names
}

// A Loss is a family with its arguments.
type Loss struct {
	Family
	Scale  graph.Expr // The argument ScaleName; the zero Expr until it is given or estimated.
	DF     graph.Expr
	Trials graph.Expr
	Tau    float64
}

// Named gives a family with its default arguments.
func Named(name string) (Loss, bool) {
	const defaultDF = 4 // Heavy enough to shrug off outliers, with a finite variance.
	for _, f := range families {
		if f.Name == name {
			return Loss{Family: f, Tau: 0.5, DF: graph.Const(defaultDF), Trials: graph.Const(1)}, true
		}
	}
	return Loss{}, false
}

// Squared is least squares, the default.
func Squared() Loss { return Loss{Family: families[0]} }

// NeedsScale reports whether Scale must be set before the loss is built.
func (l Loss) NeedsScale() bool { return l.ScaleName != "" && l.Scale.IsZero() }

// WithScale is l at a scale.
func (l Loss) WithScale(scale graph.Expr) Loss {
	l.Scale = scale
	return l
}

// Of sums the loss over the rows. The prediction is on the link's scale. A row stands for
// frequency rows, and weight is as [Family.Precision] says; either may be the zero Expr.
func (l Loss) Of(linear, y, weight, frequency graph.Expr) graph.Expr {
	if weight.IsZero() || !l.Precision || l.Kind == LeastSquares {
		return l.total(l, linear, y, product(weight, frequency))
	}
	zero, standardised := graph.Const(0), y.Sub(linear).Mul(graph.Sqrt(weight))
	if l.Kind == Robust {
		return l.total(l, zero, standardised, frequency)
	}
	// A density in y's units has the Jacobian of standardising. A row of no weight is no row.
	present := weight.Greater(zero)
	count := product(present, frequency)
	jacobian := graph.Dot(count, graph.Log(graph.Where(present, weight, graph.Const(1))))
	return l.total(l, zero, standardised, count).Sub(jacobian.Times(0.5))
}

// product multiplies two factors, either of which may be absent.
func product(a, b graph.Expr) graph.Expr {
	switch {
	case a.IsZero():
		return b
	case b.IsZero():
		return a
	}
	return a.Mul(b)
}

// support is the values that y may have. Most is a row's trials, or the last class.
type support struct {
	rule   string
	allows func(y, most float64) bool
}

var (
	shares    = support{"0, 1 or a share between them", func(y, _ float64) bool { return 0 <= y && y <= 1 }}
	successes = support{"a count of successes, from 0 to the trials", func(y, most float64) bool { return 0 <= y && y <= most }}
	counts    = support{"a count of 0 or more", func(y, _ float64) bool { return y >= 0 }}
	positives = support{"a number above 0", func(y, _ float64) bool { return y > 0 }}
	classes   = support{"a class counted from 0, with a logit in the list", func(y, most float64) bool { return 0 <= y && y <= most && y == math.Floor(y) }}
)

// Outside finds the first y that the family cannot have, or gives -1, and says what it needs.
// Most is the binomial's trials or softmax's last class, for all rows or for each; nil means 1.
func (f Family) Outside(y, most []float64) (row int, needs string) {
	if f.support.allows == nil {
		return -1, ""
	}
	if most == nil {
		most = []float64{1}
	}
	for row, value := range y {
		if !f.support.allows(value, most[min(row, len(most)-1)]) {
			return row, f.support.rule
		}
	}
	return -1, ""
}
