package custom

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

// customFit is a custom model fitted to one dataset.
type customFit struct {
	*customModel
	data        *input.Dataset
	result      *optim.Result
	uncertainty *optim.Uncertainty // Nil where there are no standard errors.
	notes       []string
}

func (m *customModel) Fit(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	if err := m.checkY(d); err != nil {
		return nil, err
	}
	result, err := m.minimise(ctx, d, opts)
	if err != nil {
		return nil, m.explain(err, d)
	}
	f := &customFit{customModel: m, data: d, result: result}
	if err := f.assess(); err != nil {
		f.notes = append(f.notes, "there are no standard errors: "+err.Error())
	}
	return f.outcome()
}

// minimise fits the loss. One of the residuals also starts from least squares, whose own method
// finds its way from a far start, and takes a scale that was left out from there.
func (m *customModel) minimise(ctx context.Context, d *input.Dataset, opts optim.Options) (*optim.Result, error) {
	with := m.bind(d)
	if m.squares == nil || m.autoScale.IsZero() && opts.Method != nil {
		return m.problem.Fit(ctx, opts, with...)
	}
	last, err := m.squares.Fit(ctx, opts, with...)
	if err != nil {
		return nil, err
	}
	spent := *last
	opts.Starts = append(slices.Clip(opts.Starts), last.Assignments())
	refit := func(scale ...graph.Assignment) (err error) {
		if last, err = m.problem.Fit(ctx, opts, slices.Concat(with, scale)...); err == nil {
			last.Iterations, last.Evaluations = last.Iterations+spent.Iterations, last.Evaluations+spent.Evaluations
			with, spent, opts.Starts, opts.Restarts = last.Assignments(), *last, nil, 0
		}
		return err
	}
	if m.autoScale.IsZero() {
		err = refit()
		return last, err
	}
	residuals, err := m.residuals(last)
	if err != nil {
		return nil, err
	}
	_, err = m.named.settleScale(residuals, d.Weight, func(scale float64) ([]float64, error) {
		if err := refit(m.autoScale.To(graph.Const(scale))); err != nil || m.named.likelihood || last.Status == optim.Interrupted {
			return nil, err
		}
		return m.residuals(last)
	})
	return last, err
}

func (m *customModel) residuals(fit *optim.Result) ([]float64, error) {
	value, err := fit.Value(m.y.Sub(m.predict))
	return value.Data, err
}

// explain gives an undefined start its line in the data file, and a way out.
func (m *customModel) explain(err error, d *input.Dataset) error {
	cause, ok := errors.AsType[*graph.NotFiniteError](err)
	if !ok {
		return err
	}
	advice, known := map[string]string{
		"logistic": "with this loss predict is a probability, such as sigmoid(a + b*x)",
		"poisson":  "with this loss predict is a mean count, such as exp(a + b*x)",
	}[m.named.name]
	if !known {
		advice = "change the starts under params, or guard the formula with where(...)"
	}
	place := ""
	if row := cause.Row; row >= 0 && cause.Rows == d.Rows {
		place, cause.Row = " for the row at "+d.Position(row), -1
	}
	return m.Errorf("model", "the loss or its gradient is not defined at the start: %w%s; %s", cause, place, advice)
}

// mostForStdErrors is where standard errors, which are quadratic in the number of parameters, must be asked for.
const mostForStdErrors = 200

// assess works out the standard errors, if the loss has any.
func (f *customFit) assess() (err error) {
	asked := f.keys.StdErrors != nil && *f.keys.StdErrors
	isLikelihood := f.named.likelihood || f.named.name == "" && f.keys.Likelihood
	switch {
	case f.keys.StdErrors != nil && !asked, len(f.result.X) == 0, f.result.Status == optim.Interrupted:
	case !asked && !isLikelihood && (f.data.Rows == 0 || !f.extra.IsZero()):
	case !asked && f.result.Status != optim.Converged:
	case !asked && len(f.result.X) > mostForStdErrors:
		err = fmt.Errorf("for more than %d parameters, ask for them with model.std_errors: true", mostForStdErrors)
	case isLikelihood:
		f.uncertainty, err = f.result.Uncertainty(optim.Likelihood)
	case !f.extra.IsZero():
		err = errors.New("with a penalty or a prior they need a likelihood, such as loss: gaussian")
	case f.named.isRobust():
		f.uncertainty, err = f.robustUncertainty()
	default:
		if f.uncertainty, err = f.result.Uncertainty(optim.LeastSquares); errors.Is(err, optim.ErrNotLeastSquares) {
			if err = nil; asked {
				err = errors.New("the loss is not a sum of squares; if it is a negative log likelihood, set model.likelihood: true")
			}
		}
	}
	return err
}

// robustUncertainty is Huber's covariance for an M-estimate, mean(ψ²)/mean(ψ')² · (JᵀJ)⁻¹, where ψ is
// the loss's slope in a residual. Least squares has just that, and the same minimum, on the
// pseudo-observations fit + ψ/mean(ψ').
func (f *customFit) robustUncertainty() (*optim.Uncertainty, error) {
	residuals, err := f.residuals(f.result)
	if err != nil {
		return nil, err
	}
	// ψ may jump, so ψ' is its rise across a window that narrows as in a density estimate.
	halfWidth := robustDeviation(residuals, f.data.Weight) * math.Pow(float64(len(residuals)), -0.2)
	r := graph.Vector(residuals)
	pull := graph.Gradient(f.named.of(graph.Const(0), r, graph.Expr{}), r)[0]
	rise := graph.Substitute(pull, r.To(r.Plus(halfWidth))).Sub(graph.Substitute(pull, r.To(r.Plus(-halfWidth))))
	meanRise := graph.Mean(rise)
	if !f.weight.IsZero() {
		meanRise = graph.Dot(f.weight, rise).Div(graph.Sum(f.weight))
	}
	pseudo, err := f.result.Value(f.predict.Add(pull.Div(meanRise).Times(2 * halfWidth)))
	if err != nil {
		return nil, err
	}
	at, err := f.squares.Evaluate(append(f.result.Assignments(), f.y.To(pseudo.Expr()))...)
	if err != nil {
		return nil, err
	}
	u, err := at.Uncertainty(optim.LeastSquares)
	if err == nil {
		u.LogLikelihood = nil // That of the pseudo-observations means nothing.
	}
	return u, err
}
