package regress

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/regress/internal/noise"
	"github.com/gradfit/gradfit/optim"
)

// A fitting is a program at work on one table. Its slices hold the responses one after another.
type fitting struct {
	*program
	table    *frame.Table
	with     []graph.Assignment // Moves the program to the table.
	y        []float64
	trials   []float64 // The binomial's: one for all rows, or one for each.
	weights  family.Weights
	counts   func() []float64 // How many observations each row stands for. It is for reading only.
	opts     optim.Options
	notes    []string                             // On how the table's labels were coded.
	noise    func() (noise.Evidence, noise.Curve) // Nil if the noise is not to be tested.
	freedoms []float64                            // The degrees of freedom of each entry's sandwich error, if they are its own.
	widened  bool                                 // Uneven noise calls for sandwich intervals.

	result            *optim.Result // The latest.
	fitted, residuals []float64
	residualsOf       *optim.Result
	slopesAt          inference.Jacobian // Of the predictions.
	slopesOf          *optim.Result
	fit               *Regression

	// With random effects. Each slice has an entry for each effect.
	rowSample    optim.Sample // What the errors within a level rest on.
	spreadStarts []graph.Assignment
	variances    [][]float64  // Of the deviations, given the parameters.
	slopes       []*mat.Dense // As modeSlopes gives.
}

// prepare reads and checks the rows.
func (c *Compiled) prepare(data *frame.Table) (*fitting, error) {
	if data != nil && data.Rows == 0 && len(data.Columns) > 0 {
		return nil, fmt.Errorf("%s has no rows", data.Name)
	}
	data, notes, err := c.coded(data)
	if err != nil {
		return nil, err
	}
	p, err := c.program(data)
	if err != nil {
		return nil, err
	}
	f, err := p.prepare(data)
	if err == nil {
		f.notes = notes
	}
	return f, err
}

func (p *program) prepare(data *frame.Table) (*fitting, error) {
	f := &fitting{program: p, table: data}
	f.counts = sync.OnceValue(f.countRows)
	if err := f.checkColumns(); err != nil {
		return nil, err
	}
	f.with = p.columns.Bind(data.With(slices.DeleteFunc(slices.Clone(data.Columns), func(c frame.Column) bool { return !slices.Contains(p.inUse, c.Name) })...))
	if !p.rows.IsZero() {
		f.with = append(f.with, p.rows.To(graph.Vector(make([]float64, data.Rows))))
	}
	if err := f.readSources(); err != nil {
		return nil, err
	}
	return f, f.checkResponses()
}

func (f *fitting) checkColumns() error {
	for _, name := range f.inUse {
		c, err := f.table.Column(name)
		if err != nil {
			return err
		}
		if c.Kind.IsNumeric() && !math.IsNaN(floats.Sum(c.Values)) {
			continue
		}
		for row := range c.Len() {
			if c.Missing(row) {
				return fmt.Errorf("%s: column %q has no value; leave out such rows with the table's Filter", f.table.Position(row), name)
			}
		}
	}
	return nil
}

// readSources evaluates the responses and the weights, and assigns them to the loss's inputs.
func (f *fitting) readSources() error {
	sources, err := f.sources(f.with)
	next := func(name, rule string, allows func(float64) bool) (values []float64) {
		if err == nil {
			values, err = frame.PerRow(sources[0], f.table.Rows)
			sources = sources[1:]
		}
		if row := slices.IndexFunc(values, func(v float64) bool { return !vec.Finite(v) || !allows(v) }); row >= 0 {
			err = fmt.Errorf("%s: %s is %g; it must be %s", f.table.Position(row), name, values[row], rule)
		}
		return values
	}
	assign := func(input graph.Expr, values []float64) []float64 {
		f.with = append(f.with, input.To(graph.Vector(values)))
		if len(f.responses) > 1 {
			return slices.Repeat(values, len(f.responses))
		}
		return values
	}
	for _, r := range f.responses {
		y := next(r.name, "finite", vec.Finite)
		if f.with = append(f.with, r.y.To(graph.Vector(y))); f.y == nil {
			f.y = slices.Clip(y)
		} else {
			f.y = append(f.y, y...)
		}
	}
	notNegative := func(v float64) bool { return v >= 0 }
	if f.Weight != "" {
		f.weights.Weight = assign(f.weight, next("the weight", "0 or more", notNegative))
	}
	if f.Sigma != "" {
		weight := slices.Clone(next("sigma", "above 0", func(v float64) bool { return v > 0 }))
		for row, sigma := range weight {
			if weight[row] = 1 / sigma; f.family.Precision {
				weight[row] /= sigma
			}
		}
		f.weights.Weight = assign(f.weight, weight)
	}
	if f.Frequency != "" {
		frequency := next("the frequency", "0 or more", notNegative)
		assign(f.frequency, frequency)
		f.weights.Frequency = assign(f.count, frequency)
	} else if !f.count.IsZero() {
		assign(f.count, ones(f.table.Rows))
	}
	if err == nil && f.table.Rows > 0 && f.observations() == 0 {
		return errors.New("no row has a weight and a frequency above 0")
	}
	return err
}

// observations counts the numbers that the loss is fitted to.
func (f *fitting) observations() float64 {
	if f.family.Name == "" {
		return f.weights.Observations(f.table.Rows)
	}
	return f.weights.Observations(len(f.y))
}

// checkResponses refuses a y that the family cannot have.
func (f *fitting) checkResponses() error {
	var most []float64
	if f.family.Classes {
		most = []float64{float64(f.responses[0].mean.Shape().Cols() - 1)}
	} else if slices.Contains(f.family.Arguments, "trials") {
		arguments, err := f.arguments(f.with)
		if err != nil {
			return err
		}
		f.trials = slices.Repeat(arguments[1].Data, len(f.responses))
		most = f.trials
	}
	if i, needs := f.family.Outside(f.y, most); i >= 0 {
		rows := f.table.Rows
		return fmt.Errorf("%s: %s is %g, but the %s loss needs %s", f.table.Position(i%rows), f.responses[i/rows].name, f.y[i], f.family.Name, needs)
	}
	return nil
}

// stack sets a value for each response end to end, each with a number for every row. It is nil if one has another shape.
func (f *fitting) stack(values []graph.Array) (stacked []float64) {
	for _, value := range values {
		column, err := frame.PerRow(value, f.table.Rows)
		if err != nil || len(values) == 1 {
			return column
		}
		stacked = append(stacked, column...)
	}
	return stacked
}

// updateResiduals brings the fitted values and the residuals up to the latest result.
func (f *fitting) updateResiduals() error {
	if f.residualsOf == f.result || f.family.Classes {
		return nil
	}
	means, err := f.predictions(f.result.Assignments())
	if f.fitted, f.residualsOf = f.stack(means), f.result; f.fitted != nil {
		f.residuals = floats.SubTo(make([]float64, len(f.y)), f.y, f.fitted)
	}
	for i := 0; i < len(f.residuals) && f.trials != nil; i++ {
		f.residuals[i] = f.y[i]/f.trials[i%len(f.trials)] - f.fitted[i]
	}
	return err
}

func ones(n int) []float64 { return slices.Repeat([]float64{1}, n) }

func (f *fitting) countRows() []float64 {
	counts := make([]float64, len(f.y))
	for i := range counts {
		if weight, frequency := f.weights.At(i); weight > 0 {
			counts[i] = frequency
		}
	}
	return counts
}
