package loss

import (
	"fmt"
	"math"

	"github.com/gradfit/gradfit/graph"
)

// Gaussian is the negative log likelihood of observations with normal noise of standard deviation sd.
func Gaussian[T Setting](mean, observed graph.Expr, sd T, weights ...graph.Expr) graph.Expr {
	r := residuals(mean, observed)
	s := byRow(positive("the Gaussian's sd", sd), r)
	return total(graph.Log(s).Sub(graph.NormalLogPDF(r.Div(s))), weights)
}

// StudentT is the negative log likelihood of observations with Student's t noise of df degrees of freedom.
func StudentT[T, U Setting](location, observed graph.Expr, scale T, df U, weights ...graph.Expr) graph.Expr {
	r := residuals(location, observed)
	s, nu := byRow(positive("Student's scale", scale), r), byRow(positive("Student's df", df), r)
	tail := graph.Log1p(graph.Square(r.Div(s)).Div(nu)).Mul(nu.Plus(1).Times(0.5))
	return total(tail.Add(graph.Log(s).Sub(studentLogPeak(nu))), weights)
}

// studentLogPeak is the log of Student's density at 0.
func studentLogPeak(df graph.Expr) graph.Expr {
	// Near-normal noise sends df towards infinity, where the two log-gammas cancel.
	// From here on their series, to the third power of 1/df, is the more exact.
	const large = 500
	half, inverse := df.Times(0.5), graph.Const(1).Div(df)
	exact := graph.Lgamma(half.Plus(0.5)).Sub(graph.Lgamma(half)).Sub(graph.Log(half).Times(0.5))
	series := graph.Square(inverse).Times(1.0 / 24).Plus(-0.25).Mul(inverse)
	return graph.Where(df.Less(graph.Const(large)), exact, series).Plus(-math.Log(2*math.Pi) / 2)
}

// Logistic is the negative log likelihood of labels, 0 or 1, that are 1 with probability sigmoid(logits).
// A label may also be the share of successes, with the number of trials as its weight.
func Logistic(logits, labels graph.Expr, weights ...graph.Expr) graph.Expr {
	logits, labels = aligned(logits, labels)
	// The usual softplus(z) - y·z cancels when z is large and y is 1, so mirror those rows.
	mirrored := labels.Greater(graph.Const(0.5))
	z := logits.Mul(mirrored.Times(-2).Plus(1))
	return total(graph.Softplus(z).Sub(times(graph.Abs(labels.Sub(mirrored)), z)), weights)
}

// Softmax is the cross-entropy of labels under the probabilities softmax(logits). Logits has a column
// for each class. Labels is a vector of classes counted from 0, or a matrix of shares or counts like logits.
func Softmax(logits, labels graph.Expr, weights ...graph.Expr) graph.Expr {
	if logits.Err() == nil && len(logits.Shape()) != 2 {
		return graph.Invalid(fmt.Errorf("loss: softmax needs a column of logits for each class, not shape %v", logits.Shape()))
	}
	if labels.Shape().Cols() == 1 {
		labels = oneHot(labels, logits.Shape().Cols())
	}
	return total(graph.RowLogSumExp(logits).Mul(graph.RowSums(labels)).Sub(graph.RowSums(times(labels, logits))), weights)
}

// oneHot has a 1 in each label's column. A label that is no class gives NaN, not a row that counts for nothing.
func oneHot(labels graph.Expr, count int) graph.Expr {
	classes := make([]graph.Expr, count)
	for i := range classes {
		classes[i] = graph.Const(float64(i))
	}
	matches := labels.AsColumn().Equal(graph.Concat(classes...))
	return matches.Div(graph.RowSums(matches).AsColumn())
}

// Poisson is the negative log likelihood of counts whose means are exp(logMean).
func Poisson(logMean, counts graph.Expr, weights ...graph.Expr) graph.Expr {
	logMean, counts = aligned(logMean, counts)
	return total(graph.Exp(logMean).Sub(times(counts, logMean)).Add(graph.Lgamma(counts.Plus(1))), weights)
}

// Binomial is the negative log likelihood of counts of successes, in trials that each succeed with
// probability sigmoid(logits).
func Binomial[T Setting](logits, successes graph.Expr, trials T, weights ...graph.Expr) graph.Expr {
	n := positive("the binomial's trials", trials)
	failures := n.Sub(successes)
	logChoose := graph.Lgamma(n.Plus(1)).Sub(graph.Lgamma(successes.Plus(1))).Sub(graph.Lgamma(failures.Plus(1)))
	shares := graph.Where(n, successes.Div(n), graph.Const(0))
	return Logistic(logits, shares, append([]graph.Expr{n}, weights...)...).Sub(total(logChoose, weights))
}

// NegativeBinomial is the negative log likelihood of counts with mean μ = exp(logMean) and variance
// μ + μ²/theta. It tends to [Poisson] as theta grows.
func NegativeBinomial[T Setting](logMean, counts graph.Expr, theta T, weights ...graph.Expr) graph.Expr {
	logMean, counts = aligned(logMean, counts)
	size := byRow(positive("the negative binomial's theta", theta), counts)
	tail := size.Add(counts).Mul(graph.Log1p(graph.Exp(logMean).Div(size)))
	return total(tail.Sub(times(counts, logMean)).Sub(logRisingRatio(size, counts)).Add(graph.Lgamma(counts.Plus(1))), weights)
}

// logRisingRatio is log(Γ(a + k) / (Γ(a)·aᵏ)).
func logRisingRatio(a, k graph.Expr) graph.Expr {
	// Counts that are nearly Poisson send a towards infinity, where the two log-gammas cancel.
	// From here on Stirling's series, to the third power of 1/a, is the more exact.
	const large = 200
	sum := a.Add(k)
	correction := func(x graph.Expr) graph.Expr {
		inverse := graph.Const(1).Div(x)
		return graph.Square(inverse).Times(-1.0 / 360).Plus(1.0 / 12).Mul(inverse)
	}
	exact := graph.Lgamma(sum).Sub(graph.Lgamma(a)).Sub(k.Mul(graph.Log(a)))
	series := sum.Plus(-0.5).Mul(graph.Log1p(k.Div(a))).Sub(k).Add(correction(sum).Sub(correction(a)))
	return graph.Where(a.Less(graph.Const(large)), exact, series)
}

// Gamma is the negative log likelihood of positive observations with mean μ = exp(logMean) and variance μ²/shape.
func Gamma[T Setting](logMean, observed graph.Expr, shape T, weights ...graph.Expr) graph.Expr {
	logMean, observed = aligned(logMean, observed)
	k, logY := byRow(positive("the gamma's shape", shape), observed), graph.Log(observed)
	logRatio := logY.Sub(logMean)
	normaliser := graph.Lgamma(k).Sub(k.Mul(graph.Log(k).Plus(-1)))
	return total(k.Mul(graph.Expm1(logRatio).Sub(logRatio)).Add(logY).Add(normaliser), weights)
}
