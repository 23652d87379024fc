package optim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/curvature"
	"github.com/gradfit/gradfit/optim/internal/leastsquares"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
	"github.com/gradfit/gradfit/optim/internal/qr"
)

// Uncertainty gives standard errors and all that follows from them. Its memory
// is quadratic in the number of parameters, so no fit computes it unasked.
func (r *Result) Uncertainty(theory Theory) (*Uncertainty, error) {
	o, err := r.objective()
	if err != nil {
		return nil, err
	}
	if n := len(r.X); n == 0 || n > leastsquares.MostColumns {
		return nil, fmt.Errorf("optim: standard errors need from 1 to %d free parameters, not %d", leastsquares.MostColumns, n)
	}
	u := &Uncertainty{Params: r.problem.Leaves, Theory: theory, Units: make([]float64, len(r.X))}
	sizes := make([]float64, 0, len(r.X))
	for k, param := range o.Params {
		u.Estimates = append(u.Estimates, graph.Array{Shape: param.Start.Shape, Data: slices.Clone(param.Start.Data)})
		sizes = append(sizes, r.Params[k].Start.Data...)
	}
	switch theory {
	case LeastSquares:
		err = u.fromResiduals(o, sizes)
	case Likelihood:
		err = u.fromLikelihood(o, sizes)
	default:
		err = fmt.Errorf("optim: the theory is %q; it must be LeastSquares or Likelihood", theory)
	}
	if err != nil {
		return nil, err
	}
	for i, unit := range u.Units {
		if unit == 0 {
			u.OnBound = append(u.OnBound, o.EntryName(i))
		} else if !u.hasStdError(i) {
			u.Unidentified = append(u.Unidentified, o.EntryName(i))
		}
	}
	return u, nil
}

// setUnits takes the standard error that each entry would have alone, in o's
// coordinates. It returns what turns a coordinate's derivative into one per
// unit, which is 0 for an entry that is on a bound or has no effect.
func (u *Uncertainty) setUnits(o *objective.Objective, alone, starts []float64) (perUnit []float64) {
	perUnit = make([]float64, len(alone))
	for i, value := range o.ValuesAt(o.StartingPoint().X) {
		param, size := o.Entries[i].Param, max(math.Abs(value), math.Abs(starts[i]))
		unit := alone[i] * o.Stretch(i)
		vanished := param.Positive && value < flatShare*min(unit, starts[i])
		switch {
		case value <= param.Lower || value >= param.Upper || vanished:
		case !vec.Finite(unit) || starts[i] != 0 && unit*math.Sqrt(objective.Epsilon) > size:
			u.Units[i] = cmp.Or(size, 1)
		default:
			u.Units[i], perUnit[i] = unit, alone[i]
		}
	}
	return perUnit
}

// addDirection files a direction by its precision: the inverse of the standard error along it.
func (u *Uncertainty) addDirection(direction []float64, precision, least float64) {
	if precision > least {
		u.Spreads = append(u.Spreads, floats.ScaleTo(direction, 1/precision, direction))
	} else {
		u.Flat = append(u.Flat, direction)
	}
}

func (u *Uncertainty) fromResiduals(o *objective.Objective, starts []float64) error {
	r, err := leastsquares.New(o)
	if err != nil {
		return err
	}
	var l leastsquares.Linearisation
	x := o.StartingPoint().X
	if err := r.Linearise(x, &l); err != nil || !vec.Finite(l.Loss) {
		return cmp.Or(err, errors.New("optim: a residual has a negative weight, or no derivative at the fitted values"))
	}
	if _, err := r.Sharpen(x, &l); err != nil {
		return err
	}
	factor, err := u.countResiduals(o, r.Terms, l.Squares)
	if err != nil {
		return err
	}
	n := len(x)
	noise := math.Sqrt(cmp.Or(l.Squares, 1e-200) / float64(max(u.Observations, 1)))
	alone := make([]float64, n)
	for j := range alone {
		alone[j] = noise / floats.Norm(l.Triangle[j], 2)
	}
	scaled := mat.NewDense(2*n, n, nil)
	for j, perUnit := range u.setUnits(o, alone, starts) {
		for i := range j + 1 {
			scaled.Set(i, j, l.Triangle[j][i]*perUnit/noise)
		}
		if u.Units[j] == 0 {
			scaled.Set(n+j, j, 1) // keeps an entry on a bound apart from the flat directions
		}
	}
	var svd mat.SVD
	var directions mat.Dense
	if !svd.Factorize(scaled, mat.SVDThinV) {
		return errors.New("optim: the Jacobian could not be factorised")
	}
	svd.VTo(&directions)
	for k, singular := range svd.Values(nil) {
		u.addDirection(mat.Col(nil, k, &directions), singular, 10*qr.Dependent)
	}
	held := len(slices.DeleteFunc(slices.Clone(u.Units), func(unit float64) bool { return unit != 0 }))
	if u.DegreesOfFreedom = max(u.Observations-len(u.Spreads)+held, 0); u.DegreesOfFreedom > 0 {
		variance := l.Squares / float64(u.DegreesOfFreedom)
		u.ResidualVariance = variance / factor
		for _, spread := range u.Spreads {
			floats.Scale(math.Sqrt(variance)/noise, spread)
		}
	}
	return nil
}

// countResiduals sets Observations and LogLikelihood. It returns the factor on
// the longest term, such as 1/n for a mean, which says nothing about the noise.
func (u *Uncertainty) countResiduals(o *objective.Objective, terms []analysis.Squares, squares float64) (factor float64, err error) {
	var outputs []graph.Expr
	dataTerms := 0
	for _, term := range terms {
		weight := graph.Broadcast(term.Weight.Mul(term.Factor), term.Residual)
		counts := weight.Greater(graph.Const(0))
		outputs = append(outputs, graph.Sum(counts), graph.Sum(graph.Where(counts, graph.Log(weight), graph.Const(0))), term.Factor)
		if slices.ContainsFunc(graph.Inputs(term.Residual), func(input graph.Expr) bool { return o.RowsOf(input) > 0 }) {
			dataTerms++
		}
	}
	binding, err := o.BindProgram("weights", func() []graph.Expr { return outputs })
	if err == nil {
		err = binding.Run(o.ValuesAt(o.StartingPoint().X))
	}
	if err != nil {
		return 0, err
	}
	longest, logWeights := 0.0, 0.0
	for k := range terms {
		count := binding.Output(3 * k).Scalar()
		u.Observations += int(count)
		logWeights += binding.Output(3*k + 1).Scalar()
		if count > longest {
			longest, factor = count, binding.Output(3*k+2).Scalar()
		}
	}
	n := float64(u.Observations)
	if logLikelihood := (logWeights - n*(math.Log(2*math.Pi*squares/n)+1)) / 2; vec.Finite(logLikelihood) && dataTerms == len(terms) {
		u.LogLikelihood = &logLikelihood
	}
	return factor, nil
}

func (u *Uncertainty) fromLikelihood(o *objective.Objective, starts []float64) error {
	at := o.StartingPoint()
	if err := o.Evaluate(at); err != nil || !at.Defined() {
		return cmp.Or(err, errors.New("optim: the loss has no gradient at the fitted values"))
	}
	logLikelihood := -at.Loss
	u.Observations, u.LogLikelihood = o.LongestInput(), &logLikelihood
	hessian, accuracy, err := hessianAt(o, at)
	if err != nil {
		return err
	}
	n := len(at.X)
	alone := make([]float64, n)
	for i := range alone {
		alone[i] = 1 / math.Sqrt(math.Abs(hessian.At(i, i)))
	}
	perUnit, scaled := u.setUnits(o, alone, starts), mat.NewSymDense(n, nil)
	for i, unit := range u.Units {
		for j := range i + 1 {
			if perUnit[i] > 0 && perUnit[j] > 0 {
				scaled.SetSym(i, j, (hessian.At(i, j)+hessian.At(j, i))/2*perUnit[i]*perUnit[j])
			}
		}
		if unit == 0 {
			scaled.SetSym(i, i, 1) // keeps an entry on a bound apart from the flat directions
		}
		// What is left of the gradient lends a little curvature to a ridge that bends.
		accuracy = max(accuracy, min(minimum.NoiseMargin*math.Abs(at.Gradient[i])*perUnit[i]*unit/max(unit, math.Abs(o.Entries[i].Start)), minimum.Flat))
	}
	var eigen mat.EigenSym
	if !vec.Finite(mat.Sum(scaled)) || !eigen.Factorize(scaled, true) {
		return errors.New("optim: the loss has no second derivatives at the fitted values")
	}
	for k, curvature := range eigen.Values(nil) {
		if curvature < -math.Sqrt(minimum.Flat) {
			return errors.New("optim: the loss curves downwards at the fitted values, so there are no standard errors")
		}
		u.addDirection(mat.Col(nil, k, eigen.RawQ()), math.Sqrt(max(curvature, 0)), math.Sqrt(accuracy))
	}
	return nil
}

// hessianAt gives the second derivatives in the parameters' values, each times
// the stretch of its coordinate, and their relative accuracy. They are exact
// unless an op has none, and then come from differences of gradients.
func hessianAt(o *objective.Objective, at *objective.Point) (_ *mat.Dense, accuracy float64, _ error) {
	p, n := o.Problem, len(at.X)
	hessian := mat.NewDense(n, n, nil)
	binding, err := o.BindProgram("hessian", func() []graph.Expr { return []graph.Expr{graph.Hessian(p.Loss, p.Leaves...)} })
	if err == nil && !o.Resized() && binding.Run(o.ValuesAt(at.X)) == nil {
		hessian.Apply(func(i, j int, h float64) float64 { return h * o.Stretch(i) * o.Stretch(j) }, binding.Output(0))
		return hessian, qr.Dependent, nil
	}
	if _, err := curvature.MeasureScales(o, at); err != nil {
		return nil, 0, err
	}
	for j := range n {
		direction := make([]float64, n)
		direction[j] = o.Magnitude(at.X, j)
		b, err := curvature.Along(o, at, direction)
		if err != nil {
			return nil, 0, err
		}
		hessian.SetCol(j, floats.ScaleTo(b.Change, 1/direction[j], b.Change))
	}
	o.ValuesAt(at.X)
	return hessian, minimum.Flat, nil
}
