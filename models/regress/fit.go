package regress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/optim"
)

// A Regression is a model fitted to a table. Check Fit.Status before relying on it.
type Regression struct {
	Fit *optim.Result
	// Params are the model's, and then any spreads and scales that were learned, such as gaussian.sd.
	Params  []Quantity
	Derived []Quantity
	Effects []Effect // Of the random parameters.
	// Uncertainty is nil where there are no standard errors.
	Uncertainty *optim.Uncertainty
	// Intervals says how those of the estimates were found. It is empty if there are none.
	Intervals Intervals
	Statistics
	// Fitted and Residuals have a slice for each response. They are shares for binomial, and nil for softmax.
	Fitted, Residuals [][]float64
	// RowLoss is a loss formula's value on each row, if it has one.
	RowLoss []float64
	// Warnings say what may be wrong.
	Warnings []string
	// Notes say what was left out, such as standard errors that the loss as it stands cannot have.
	Notes []string

	fitting *fitting
}

// A Quantity is a parameter or a function of them.
type Quantity struct {
	Name    string
	Expr    graph.Expr
	Levels  []string        // The names of the entries, if there is one for each level of a column.
	Entries optim.Estimates // One, unless the quantity is a list or has levels.
}

// Estimates lists the entries of the parameters, and then of the derived quantities.
func (f *Regression) Estimates() (all optim.Estimates) {
	for _, q := range slices.Concat(f.Params, f.Derived) {
		all = append(all, q.Entries...)
	}
	return all
}

func newEstimate(name string, value float64) optim.Estimate {
	return optim.Estimate{Name: name, Value: value, StdError: math.NaN(), Lower: math.NaN(), Upper: math.NaN()}
}

func (p parameter) quantity(values []float64) Quantity {
	q := Quantity{Name: p.name, Expr: p.Expr, Levels: p.levels, Entries: make(optim.Estimates, len(values))}
	for i, value := range values {
		q.Entries[i] = newEstimate(p.entryName(i), value)
	}
	return q
}

func (p parameter) entryName(i int) string {
	switch {
	case p.levels != nil:
		return fmt.Sprintf("%s[%q]", p.name, p.levels[i])
	case len(p.Shape()) > 0:
		return fmt.Sprintf("%s[%d]", p.name, i)
	}
	return p.name
}

// Fit is like [Model.Fit].
func (c *Compiled) Fit(ctx context.Context, data *frame.Table, opts optim.Options) (*Regression, error) {
	f, err := c.prepare(data)
	if err != nil {
		return nil, err
	}
	f.opts = opts
	if err := f.minimise(ctx); err != nil {
		return nil, f.explainStart(err)
	}
	if err := f.readEstimates(); err != nil {
		return nil, err
	}
	f.explainStall()
	if err := f.assess(ctx); errors.As(err, new(noTheory)) && !f.wantsErrors() {
		f.fit.Notes = append(f.fit.Notes, "there are no standard errors: "+err.Error())
	} else if err != nil {
		f.warn("there are no standard errors: %v", err)
	}
	return f.fit, f.summarise()
}

// readEstimates fills in what needs no standard errors.
func (f *fitting) readEstimates() error {
	f.fit = &Regression{Fit: f.result, Warnings: slices.Clone(f.result.Warnings), Notes: slices.Clone(f.notes), fitting: f}
	for _, p := range f.params {
		value, err := f.result.Value(p.Expr)
		if err != nil {
			return err
		}
		f.fit.Params = append(f.fit.Params, p.quantity(value.Data))
	}
	values, err := f.quantities(f.result.Assignments())
	for i, value := range values {
		f.fit.Derived = append(f.fit.Derived, f.derived[i].quantity(value.Data))
	}
	err = cmp.Or(err, f.updateResiduals(), f.readEffects())
	if rows := f.table.Rows; err == nil && f.fitted != nil {
		f.fit.Fitted, f.fit.Residuals = slices.Collect(slices.Chunk(f.fitted, rows)), slices.Collect(slices.Chunk(f.residuals, rows))
	}
	return err
}

// estimated lists the free parameters, as in Result.X, and then the derived quantities.
func (f *fitting) estimated() (quantities []Quantity) {
	for _, e := range f.free {
		quantities = append(quantities, f.fit.Params[slices.IndexFunc(f.params, func(p parameter) bool { return p.Expr == e })])
	}
	return append(quantities, f.fit.Derived...)
}

// entries lists their numbers.
func (f *fitting) entries() (entries []*optim.Estimate) {
	for _, q := range f.estimated() {
		for i := range q.Entries {
			entries = append(entries, &q.Entries[i])
		}
	}
	return entries
}

func (f *fitting) warn(format string, args ...any) {
	f.fit.Warnings = append(f.fit.Warnings, fmt.Sprintf(format, args...))
}

// listed joins some names, and only counts those past the first few.
func listed(names []string) string {
	const shown = 12
	return suggest.List(names, shown)
}
