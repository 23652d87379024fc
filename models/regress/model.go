// Package regress fits a formula to a table, or minimises a formula, and gives standard errors,
// intervals and predictions. It is what train runs for type custom, with the same defaults.
//
// Describe the fit in a [Model], and call [Model.Fit] or [Model.FitGroups]. To fit one model to
// many tables, [Model.Compile] it once.
package regress

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/optim"
)

// A Model says what to fit. Its strings are formulas, in the language of package formula, and all
// may be left out but one of Predict and Loss.
type Model struct {
	// Y is the response: a column, a formula of columns, or a list of them such as "[hare, lynx]".
	Y string
	// Weight is a row's relative precision, 1/sigma² up to a factor, under the losses squared, gaussian,
	// student_t, huber and cauchy. Under any other it multiplies the row's loss.
	Weight string
	// Sigma is a row's known standard deviation. The errors are then not rescaled by the residuals.
	Sigma string
	// Frequency is how many rows a row stands for, in every estimate, error and criterion.
	Frequency string

	// Params are made by [Unknowns], graph.NewParam or graph.NewArrayParam.
	Params []graph.Expr
	// Per gives some parameters, by name, a value for each level of a column. top["p3"] is one of them.
	Per map[string]string
	// Random gives some parameters, by name, a normal deviation for each level of some columns. The deviations are
	// integrated out by Laplace's approximation, and their spreads are parameters such as slope.sd.subject.
	// The column batch:cask stands for the combinations of two.
	Random map[string][]string
	// Correlated lets the deviations that share a column be correlated.
	Correlated bool
	// Priors gives some parameters, by name, a distribution such as "normal(0, 1)".
	Priors map[string]string

	Terms
	// Predict is the mean of Y, or a list with one for each response. For softmax it lists the logits.
	Predict string
	// Loss is a family such as "huber" or "quantile(0.9)", or a formula for one row's loss, which
	// may call the prediction "fit". Empty means "squared".
	Loss string
	// Likelihood says that a formula in Loss is a negative log likelihood.
	Likelihood bool
	// Penalty is added to the loss as it is.
	Penalty string
	// Constraints are comparisons that the fit must meet, such as "a + b == 1" or "0 <= ke <= ka".
	Constraints []string

	// Derived are functions of the parameters that get errors and intervals too.
	Derived []Term
	// StdErrors says whether to work out errors and intervals. Nil means wherever they are defined and cheap.
	StdErrors *bool
	Intervals Intervals
	Level     float64 // The coverage of intervals and bands. Zero means 0.95.
	Resamples int     // Of the bootstrap. Zero means 1999.
}

// Intervals is a way to find confidence intervals. The zero value means Sandwich for a robust loss;
// otherwise Profile for up to 50 numbers, while those times the rows are at most a million, and Wald beyond.
type Intervals string

// The ways.
const (
	Profile   Intervals = "profile"   // Refit with the quantity held, until the loss has risen far enough.
	Wald      Intervals = "wald"      // The estimate, give or take a multiple of its standard error.
	Sandwich  Intervals = "sandwich"  // Wald, with errors that allow the noise to differ between rows.
	Bootstrap Intervals = "bootstrap" // Percentiles of refits to resampled rows.
)

// Unknowns makes parameters that have no start, so that the fit searches for them.
func Unknowns(names ...string) []graph.Expr {
	params := make([]graph.Expr, len(names))
	for i, name := range names {
		params[i] = graph.Unknown(name)
	}
	return params
}

// A FieldError is a fault in one field of a [Model]. Several are joined by errors.Join.
type FieldError struct {
	// Field is spelled as in train's config: "predict", "weight", "let.ke", "constraints.0" or "params.top.prior".
	// It is empty for a fault of the model as a whole.
	Field string
	// Err holds a formula.Error for each fault that has a place in the field's text.
	Err error
}

func (e *FieldError) Error() string {
	if e.Field == "" {
		return e.Err.Error()
	}
	return e.Field + ": " + e.Err.Error()
}

func (e *FieldError) Unwrap() error { return e.Err }

// faults gathers the errors of a model, so that all are reported at once.
type faults []error

func (f *faults) add(field string, err error) {
	if err != nil {
		*f = append(*f, &FieldError{field, err})
	}
}

func (f *faults) addf(field, format string, args ...any) { f.add(field, fmt.Errorf(format, args...)) }

func (f faults) err() error { return errors.Join(f...) }

// PredictFields lists the fields, named as in [FieldError], whose columns new rows need for a prediction.
func (m Model) PredictFields() []string {
	fields := []string{"predict"}
	m.neededBy(m.Predict).each(func(field string, _ *string) { fields = append(fields, field) })
	if needed := m.neededBy(m.Predict); needed.Series != "" {
		fields = append(fields, "series")
	}
	return fields
}

// Fit fits the model to a table, as table.Load gives. The table is nil for a loss that names no column.
// If ctx is cancelled it returns the best point so far, and no error.
func (m Model) Fit(ctx context.Context, data *frame.Table, opts optim.Options) (*Regression, error) {
	compiled, err := m.Compile(data)
	if err != nil {
		return nil, err
	}
	return compiled.fitAndWarn(ctx, data, opts)
}

func (c *Compiled) fitAndWarn(ctx context.Context, data *frame.Table, opts optim.Options) (*Regression, error) {
	fit, err := c.Fit(ctx, data, opts)
	if err != nil {
		return nil, err
	}
	fit.Warnings = slices.Concat(c.Warnings, fit.Warnings)
	return fit, nil
}

// A Group is the fit to the rows that share a key, or the reason why there is none.
type Group struct {
	Key        []string
	Regression *Regression
	Err        error
}

// FitGroups fits the model to each group of rows, side by side and with one compilation.
// The groups are in order of first appearance.
func (m Model) FitGroups(ctx context.Context, data *frame.Table, opts optim.Options, by ...string) ([]Group, error) {
	if data == nil {
		return nil, errors.New("regress: groups need a table")
	}
	members, err := data.GroupBy(by...)
	if err != nil {
		return nil, err
	}
	compiled, err := m.Compile(data)
	if err != nil {
		return nil, err
	}
	groups := make([]Group, len(members))
	parallel.Run(parallel.Workers(), len(groups), func(_, i int) {
		groups[i].Key = members[i].Key
		groups[i].Regression, groups[i].Err = compiled.fitAndWarn(ctx, data.Select(members[i].Rows), opts)
	})
	return groups, nil
}
