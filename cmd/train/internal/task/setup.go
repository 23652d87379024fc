package task

import (
	"fmt"
	"sync"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// Setup is a config with its data read, from which a type builds its model.
type Setup struct {
	*config.Config
	First *input.Dataset // The only dataset, or the first usable group.

	Files *input.Data // All groups.

	scope, versus *frame.Scope
	params        map[string]graph.Expr

	mutex    sync.Mutex
	warnings []string
}

// NewSetup prepares the first dataset and the parameters.
func NewSetup(c *config.Config, data *input.Data) (*Setup, error) {
	first, err := data.First()
	if err != nil {
		return nil, err
	}
	s := &Setup{Config: c, First: first, Files: data, scope: first.Scope(), versus: frame.NewScope(new(table.Table)), warnings: data.Warnings}
	if first.Versus != nil {
		s.versus = first.Versus.Scope()
	}
	s.makeParams()
	return s, nil
}

// Warn adds a warning about the whole run. It may be called side by side, and drops a repeat.
func (s *Setup) Warn(warning string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	vec.IndexOrAdd(&s.warnings, warning)
}

// Warnings lists those about the whole run.
func (s *Setup) Warnings() []string {
	for _, warning := range append(s.scope.Warnings(), s.versus.Warnings()...) {
		s.Warn(warning)
	}
	return s.warnings
}

// Dataset prepares a group for the model that was built over s.First.
func (s *Setup) Dataset(g frame.Group) (*input.Dataset, error) {
	if s.Files.GroupBy == nil {
		return s.First, nil
	}
	d, err := s.Files.Prepare(g)
	if err != nil {
		return nil, err
	}
	if d.With = s.scope.Bind(d.Table); d.Versus != nil {
		d.With = append(d.With, s.versus.Bind(d.Versus.Table)...)
	}
	return d, nil
}

// Scope is a fresh scope of the parameters and the columns of s.First.
func (s *Setup) Scope() formula.Scope { return s.scope.Formula(s.params) }

// VersusScope is the same for the second sample, if there is one.
func (s *Setup) VersusScope() formula.Scope { return s.versus.Formula(s.params) }

// Build builds a column or a formula, with its faults placed in the config.
func Build(f config.Formula, scope formula.Scope) (graph.Expr, error) {
	e, err := frame.Build(f.Text, scope)
	return e, f.Place(err)
}

// Saved is the model that `train predict` would load for this one fit to d.
func (s *Setup) Saved(fit saved.Fit, d *input.Dataset) *saved.Model {
	m := s.Files.Describe(s.Model.Type)
	m.Fit, m.GroupBy = fit, nil
	m.Frozen = d.Frozen
	return &m
}

// Answer predicts from a fit to d just as `train predict` would. Without inputs it takes d's own.
func (s *Setup) Answer(fit saved.Fit, d *input.Dataset, inputs ...table.Column) ([]table.Column, error) {
	rows := d.Table.With(d.Predictors()...)
	if inputs != nil {
		var err error
		if rows, err = table.New(inputs...); err != nil {
			return nil, fmt.Errorf("the rows to predict: %w", err)
		}
	}
	answers, err := s.Saved(fit, d).PredictTable(rows)
	if err != nil {
		return nil, err
	}
	return answers.Columns, nil
}
