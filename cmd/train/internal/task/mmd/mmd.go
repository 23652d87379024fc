// Package mmd carries out a config of type mmd.
package mmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/holm"
	"github.com/gradfit/gradfit/internal/roles"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// Type is model.type mmd.
var Type = task.Type{
	Needs: needs, New: newModel, Starter: starter, Compare: compareWindows,
	TestsDrift: func(c *config.Config) bool { return c.Model.MMD.Task == "test" || c.Model.MMD.Task == "learn" },
}

type model struct {
	setup     *task.Setup
	keys      *config.MMD
	library   mmd.Model
	named     []graph.Expr // The kernel's parameters that the config names.
	simulated graph.Expr   // For task fit, over the first dataset.
}

func needs(c *config.Config) input.Needs {
	keys := c.Model.MMD
	n := input.Needs{Versus: keys.Simulator, TextX: keys.Compares(), KeepMissing: keys.Compares(), DefaultX: defaultX, Keys: []string{"exclude"}}
	if !keys.Cluster.IsZero() {
		n.Labels = []config.Formula{keys.Cluster}
	} else if keys.Compares() && keys.Block == 0 {
		n.Also = roles.NamesEntity
	}
	return n
}

func defaultX(first, second *table.Table) (input.Choice, error) {
	choice, err := mmd.Model{}.Choose(first, second)
	chosen := input.Choice{X: choice.X, Presence: choice.Presence, Warnings: choice.Notes}
	if choice.Entity != "" {
		chosen.Also = []string{choice.Entity}
	}
	return chosen, err
}

func newModel(s *task.Setup) (_ task.Model, err error) {
	keys, reader := s.Model.MMD, task.NewKernelReader(s)
	m := &model{setup: s, keys: keys, library: mmd.Model{
		Aggregated: keys.Kernel.Text == "aggregated", Level: keys.Level, Block: keys.Block, Cluster: keys.Cluster.Text,
		Permutations: keys.Permutations, ExactRows: keys.ExactRows, Hidden: keys.Hidden, Seed: s.Seed,
	}}
	if windows := len(s.Files.Groups); s.Files.HasReference() {
		if !s.Has("model.permutations") {
			m.library.Permutations = max(keys.Permutations, holm.Permutations(windows, keys.Level))
		} else if float64(windows) > keys.Level*float64(keys.Permutations+1) {
			s.Warn(fmt.Sprintf("with %d permutations, one window of %d cannot have an adjusted p-value as low as the level %g; leave model.permutations out", keys.Permutations, windows, keys.Level))
		}
	}
	if keys.Compares() {
		m.library.X, m.library.Presence = frame.Names(s.First.X), s.Files.Presence
	}
	if keys.Standardize != nil {
		m.library.Scaling = map[bool]mmd.Scaling{true: mmd.Standardized, false: mmd.Raw}[*keys.Standardize]
	}
	if !keys.Kernel.IsZero() && !keys.NamesTest() {
		m.library.Kernel, err = reader.Read(keys.Kernel)
	}
	m.named, m.library.Search = reader.Parameters(), reader.Unstarted
	for _, name := range s.Params.Names() {
		if s.Has("params." + name + ".prior") {
			err = errors.Join(err, s.Errorf("params."+name+".prior", "type mmd has no likelihood, so it takes no prior"))
		}
	}
	return m, errors.Join(err, m.buildSimulator())
}

func (m *model) Loss(d *input.Dataset) (graph.Expr, error) {
	switch m.keys.Task {
	case "fit":
		return m.library.Objective(d.Matrix().Named(d.Name), graph.Substitute(m.simulated, d.With...)), nil
	case "compress":
		return graph.Expr{}, nil
	}
	return graph.Expr{}, m.library.Check(tableOf(d), tableOf(d.Versus))
}

func (m *model) Fit(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	if m.keys.Compares() {
		return m.compare(ctx, d, opts)
	}
	return m.match(ctx, d, opts)
}

// tableOf has the columns to compare, and then the others that were read.
func tableOf(d *input.Dataset) *table.Table {
	t := d.Table.With(slices.Concat(d.X, d.Table.Columns)...)
	t.Name = d.Name
	return t
}
