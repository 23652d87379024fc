// Package custom carries out a config of type custom, through package regress.
package custom

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// Type is model.type custom.
var Type = task.Type{Needs: needs, New: newModel, Starter: starter, Compare: compare}

type model struct {
	setup    *task.Setup
	keys     *config.Custom
	fields   fields
	compiled *regress.Compiled
}

// The columns that hold the data section's weights. No formula can name them by accident.
const (
	weightColumn    = "data.weight"
	sigmaColumn     = "data.sigma"
	frequencyColumn = "data.frequency"
)

// rowsOf is a dataset as one table.
func rowsOf(d *input.Dataset) *table.Table {
	columns := slices.Concat(d.Used(), d.Y)
	for i, values := range [][]float64{d.Weight, d.Sigma, d.Frequency} {
		if values != nil {
			columns = append(columns, table.Numbers([]string{weightColumn, sigmaColumn, frequencyColumn}[i], values))
		}
	}
	return d.Table.With(columns...)
}

func newModel(s *task.Setup) (task.Model, error) {
	spec, fields := describe(s.Config)
	m, rows := &model{setup: s, keys: s.Model.Custom, fields: fields}, rowsOf(s.First)
	var faults []error
	for _, name := range s.Params.Names() {
		param, err := s.NewParam(name)
		spec.Params, faults = append(spec.Params, param), append(faults, err)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	var responses []string
	for _, y := range s.First.Y {
		spec.Y, responses = y.Name, append(responses, formula.Quote(y.Name))
	}
	if len(responses) > 1 {
		spec.Y = "[" + strings.Join(responses, listSeparator) + "]"
	}
	for name, field := range map[string]*string{weightColumn: &spec.Weight, sigmaColumn: &spec.Sigma, frequencyColumn: &spec.Frequency} {
		if slices.Contains(rows.Names(), name) {
			*field = name
		}
	}
	// The columns that were not read are there by name, for a message to suggest and for no parameter to hide.
	for _, f := range s.First.Header() {
		if !slices.Contains(rows.Names(), f.Name) {
			rows.Columns = append(rows.Columns, table.Column{Name: f.Name, Kind: table.Verbatim})
		}
	}
	var err error
	if m.compiled, err = spec.Compile(rows); err != nil {
		return nil, m.place(err)
	}
	for _, warning := range m.compiled.Warnings {
		s.Warn(warning)
	}
	return m, nil
}

func (m *model) Loss(d *input.Dataset) (graph.Expr, error) {
	loss, err := m.compiled.Loss(rowsOf(d))
	return loss, m.place(err)
}

func (m *model) Fit(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	fit, err := m.compiled.Fit(ctx, rowsOf(d), opts)
	if err != nil {
		return nil, m.place(err)
	}
	predictor, err := fit.Predictor()
	if err != nil {
		return nil, err
	}
	return (&fitted{m, fit, predictor, d}).outcome(ctx)
}
