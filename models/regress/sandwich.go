package regress

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/models/regress/internal/influence"
	"github.com/gradfit/gradfit/models/regress/internal/noise"
	"github.com/gradfit/gradfit/optim"
)

// linearised is a loss of the residuals to second order in the predictions, as a negative log likelihood
// with the priors. Its Hessian at the fit is the bread of the sandwich, JᵀAJ.
type linearised struct {
	centre, curvature graph.Expr // Inputs: the fitted values less y, and A's diagonal over the dispersion.
	problem           *optim.Problem
	theory            optim.Theory
}

// allResiduals sets the responses end to end. Their Jacobian is that of the predictions.
func (p *program) allResiduals() graph.Expr {
	var residuals []graph.Expr
	for _, r := range p.responses {
		residuals = append(residuals, r.mean.Sub(r.y))
	}
	if len(residuals) == 1 {
		return residuals[0]
	}
	return graph.Concat(residuals...)
}

func (p *program) linearise() *linearised {
	all := p.allResiduals()
	zeros := make([]float64, all.Shape().Size())
	l := &linearised{centre: graph.Vector(zeros), curvature: graph.Vector(zeros), theory: optim.ChiSquared}
	loss := graph.Sum(l.curvature.Mul(graph.Square(all.Sub(l.centre))))
	if !p.prior.IsZero() {
		loss, l.theory = loss.Times(0.5).Add(p.prior), optim.Likelihood
	}
	l.problem = optim.NewProblem(loss).Subject(p.constraints...)
	return l
}

// jacobian is that of the predictions at the latest result.
func (f *fitting) jacobian() inference.Jacobian {
	if f.slopesOf != f.result {
		f.slopesOf, f.slopesAt = f.result, f.residualFunction().At(f.result.Assignments())
	}
	return f.slopesAt
}

// bread gives the covariance of the linearised loss.
func (f *fitting) bread(curvature []float64, dispersion float64) (*optim.Uncertainty, error) {
	if f.family.Name == "squared" && f.prior.IsZero() && f.penalty.IsZero() { // The loss is its own linearisation, and is compiled already.
		if u, err := f.result.Uncertainty(optim.LeastSquares, f.assumptions()...); err == nil && u.ResidualVariance > 0 {
			inference.Scale(&u.Normal, dispersion/2/u.ResidualVariance)
			return u, nil
		}
	}
	l, centre := f.linearised(), floats.SubTo(make([]float64, len(f.y)), f.fitted, f.y)
	at, err := l.problem.Evaluate(append(f.result.Assignments(), l.centre.To(graph.Vector(centre)), l.curvature.To(graph.Vector(curvature)))...)
	if err != nil {
		return nil, err
	}
	for _, c := range f.result.Active {
		c.Multipliers = floats.ScaleTo(make([]float64, len(c.Multipliers)), 1/dispersion, c.Multipliers)
		at.Active = append(at.Active, c)
	}
	return at.Uncertainty(l.theory)
}

// leverages gives the bread, and each row's share in its own fitted value.
func (f *fitting) leverages(rows influence.Rows) (*optim.Uncertainty, []float64, error) {
	curvature := floats.MulTo(make([]float64, len(f.y)), f.counts(), rows.Curvature)
	floats.Scale(1/rows.Dispersion, curvature)
	u, err := f.bread(curvature, rows.Dispersion)
	if err != nil {
		return nil, nil, err
	}
	leverages, err := f.jacobian().StdErrors(&u.Normal)
	for i, stdError := range leverages {
		if leverages[i] = curvature[i] * stdError * stdError; math.IsNaN(leverages[i]) {
			leverages[i] = 0
		}
	}
	return u, leverages, err
}

// mEstimate gives the covariance of a fit under a loss of the residuals, with any priors.
func (f *fitting) mEstimate() (*optim.Uncertainty, error) {
	n := f.observations()
	spread, err := f.spread()
	if err != nil {
		return nil, err
	}
	rows, err := f.influences(f.result.Assignments(), min(f.parameterCount(), n-1), spread)
	if err != nil {
		return nil, err
	}
	if !f.dispersion.IsZero() {
		rows.Dispersion = f.result.Scalar(f.dispersion)
	}
	u, leverages, err := f.leverages(rows)
	if err != nil {
		return nil, err
	}
	u.Observations, u.LogLikelihood, u.Dispersion, u.ResidualVariance = n, nil, rows.Dispersion, rows.Dispersion/2
	if f.Sigma != "" && !f.usesSandwich() {
		return u, nil
	}
	const rounding = 1e-6
	if u.DegreesOfFreedom = n - floats.Sum(leverages); u.DegreesOfFreedom < rounding*n {
		return nil, errors.New("the fit passes through every row, which leaves nothing to tell the noise by")
	}
	if !f.usesSandwich() {
		return u, nil
	}
	u.Theory = optim.Sandwich
	if err := f.setFreedoms(u, spread, leverages); err != nil {
		return nil, err
	}
	prior, meat := 0.0, slices.Clone(f.counts())
	for i, count := range meat {
		variance := rows.Variance[i]
		// A row draws the fit to itself, so its residual is enlarged as in MacKinnon and White's HC3.
		if own := leverages[i] / max(count, 1); own > noise.WholeLeverage {
			variance = rows.Dispersion * rows.Curvature[i]
		} else if !f.family.Kinked {
			variance /= (1 - own) * (1 - own)
		}
		if !f.prior.IsZero() { // The bread has the priors' curvature, and so must the meat.
			prior, variance = 1, variance-rows.Dispersion*rows.Curvature[i]
		}
		meat[i] = count * variance / rows.Dispersion / rows.Dispersion
	}
	return u, f.jacobian().Sandwich(&u.Normal, prior, meat)
}

// setFreedoms gives each entry's sandwich error its own degrees of freedom, as Lipsitz, Ibrahim and Parzen do.
// They are few where a few rows of high leverage decide the estimate. The uncertainty is still the bread.
func (f *fitting) setFreedoms(u *optim.Uncertainty, spread, leverages []float64) (err error) {
	if u.Blocks != nil { // The errors of the levels are no sandwich estimates.
		return nil
	}
	size := len(u.Units)
	gradients := make([][]float64, size)
	for i := range gradients {
		gradients[i] = make([]float64, size)
		gradients[i][i] = 1
	}
	if f.derivative != nil {
		derived, err := f.derivative.At(f.result.Assignments()).Gradients(len(f.entries()) - size)
		if gradients = append(gradients, derived...); err != nil {
			return err
		}
	}
	variances, counts, residue := make([]float64, len(f.y)), f.counts(), f.residue()
	for i, count := range counts {
		precision := residue.Precision(i)
		if variances[i] = precision * precision; leverages[i]/max(count, 1) > noise.WholeLeverage {
			variances[i] = 0
		} else if spread != nil {
			variances[i] *= spread[i] // A robust loss bounds the scores, so their variance grows more slowly than the noise's.
		}
	}
	f.freedoms, err = f.jacobian().Satterthwaite(&u.Normal, gradients, variances, counts)
	return err
}

// residue is what the latest fit has left.
func (f *fitting) residue() influence.Fit {
	return influence.Fit{Loss: f.responses[0].loss, Residuals: f.residuals, Counts: f.counts(), Weights: f.weights, KnownScale: f.Sigma != ""}
}

// influences is [influence.Fit.Rows], with the loss's scale as the assignments give it.
func (f *fitting) influences(at []graph.Assignment, used float64, spread []float64) (influence.Rows, error) {
	var scales []graph.Array
	if f.family.Influence != nil {
		arguments, err := f.arguments(at)
		if err != nil {
			return influence.Rows{}, errors.New("the loss's scale is not defined at the fitted values")
		}
		for k := range f.responses {
			scales = append(scales, arguments[2*k])
		}
	}
	return f.residue().Rows(used, spread, f.stack(scales))
}

// spread is [influence.Fit.Spread] for a robust loss, and otherwise nil.
func (f *fitting) spread() ([]float64, error) {
	if f.family.Kind != family.Robust {
		return nil, nil
	}
	variance := max(stat.PopVariance(f.residuals, f.counts()), influence.Tiny) // It only weighs any priors.
	u, leverages, err := f.leverages(influence.Rows{Curvature: ones(len(f.y)), Dispersion: variance})
	if err != nil {
		return nil, err
	}
	smooth, err := f.jacobian().Smooth(&u.Normal, len(f.y))
	if err != nil {
		return nil, err
	}
	spread := f.residue().Spread(leverages, func(v []float64) (fitted []float64) {
		if fitted, err = smooth(floats.MulTo(make([]float64, len(v)), v, f.counts())); err != nil {
			return v
		}
		return floats.ScaleTo(fitted, 1/variance, fitted)
	})
	return spread, err
}
