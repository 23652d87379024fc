// Package gp carries out a config of type gp.
package gp

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/saved"
)

// Type is model.type gp.
var Type = task.Type{Needs: needs, New: newModel, Starter: starter}

type model struct {
	setup   *task.Setup
	keys    *config.GP
	shared  gp.Model // What is the same for every dataset.
	kernels []kernel.Kernel
	named   []graph.Expr // The parameters that the config names.
	inputs  []string     // The columns that the kernel sees.
	groups  []string     // Those of them that it groups by.
	basis   []basisEntry // Nil for a polynomial.
}

// A basisEntry is one of the formulas of model.basis.
type basisEntry struct {
	text string
	expr graph.Expr // Zero for a column of text.
}

var polynomials = map[string]gp.Polynomial{"none": gp.None, "constant": gp.Constant, "linear": gp.Linear, "quadratic": gp.Quadratic}

func needs(c *config.Config) input.Needs {
	keys := c.Model.GP
	n := input.Needs{Levels: keys.GroupColumns(), TextX: true, TextY: keys.Likelihood == "bernoulli", TextInputs: true, Weighted: true}
	if !keys.NamesBasis() {
		n.Inputs = slices.Clone(keys.Basis)
	}
	if keys.NoiseReadsColumns(c.Params) {
		n.Inputs = append(n.Inputs, keys.Noise)
	}
	return n
}

func newModel(s *task.Setup) (task.Model, error) {
	keys, reader := s.Model.GP, task.NewKernelReader(s)
	m := &model{setup: s, keys: keys, shared: gp.Model{
		BasisMean: keys.BasisPrior.Mean.Values(), BasisVariance: keys.BasisPrior.Variance.Values(), PlugIn: keys.PlugIn, DegreesOfFreedom: keys.DF,
		Neighbours: keys.Neighbours, InducingCount: keys.Inducing.Count, MemoryLimit: keys.Memory * (1 << 30),
	}}
	if keys.Likelihood != "gaussian" {
		m.shared.Likelihood = gp.Likelihood(keys.Likelihood)
	}
	if keys.Solver != "auto" {
		m.shared.Solver = gp.Solver(keys.Solver)
	}
	for _, f := range keys.GroupColumns() {
		vec.IndexOrAdd(&m.groups, f.Text)
		vec.IndexOrAdd(&reader.Columns, f.Text)
	}
	var faults []error
	for i, c := range s.First.X {
		if !c.Kind.IsNumeric() && !slices.Contains(m.groups, c.Name) {
			faults = append(faults, s.Data.X[i].Errorf("the column %q holds text, which has no distances; put it in model.basis, or add group(%s) to the kernel", c.Name, formula.Quote(c.Name)))
		}
	}
	for _, f := range keys.Kernel {
		k, err := reader.Read(f)
		m.kernels, faults = append(m.kernels, k), append(faults, err)
	}
	faults = append(faults, m.readNoise(reader), m.readBasis())
	m.inputs, m.named, m.shared.Search = reader.Columns, reader.Parameters(), reader.Unstarted
	prior, err := s.Prior(m.named...)
	if m.shared.Prior = prior; keys.Inducing.Rows != nil {
		m.shared.Inducing = graph.NewArrayParam("inducing", graph.Rows(keys.Inducing.Rows), graph.Fixed)
		m.named = append(m.named, m.shared.Inducing)
	}
	return m, errors.Join(append(faults, err)...)
}

func (m *model) readNoise(reader *task.KernelReader) error {
	if m.keys.Noise.IsZero() {
		return nil
	}
	root, err := m.keys.Noise.Parse()
	if err != nil {
		return err
	}
	if slices.Contains(root.Names(), m.setup.Data.Y[0].Text) {
		return m.keys.Noise.Errorf("the noise cannot read y itself, which would favour the rows that fell low; for noise in proportion to y, fit log(y)")
	}
	params, err := reader.Declare(root.Names(), m.signedParams(root))
	if err != nil {
		return err
	}
	scope := m.setup.Scope()
	maps.Copy(scope.Values, params)
	m.shared.Noise, err = task.Build(m.keys.Noise, scope)
	return err
}

// signedParams lists those of a formula of columns that may be negative: the ones inside a function or a power,
// as in exp(a + b*x), and those whose start or bound says so.
func (m *model) signedParams(noise *formula.Node) (names []string) {
	if !m.keys.NoiseReadsColumns(m.setup.Params) {
		return nil
	}
	noise.Walk(func(n *formula.Node) bool {
		entry, isParam := m.setup.Params.Get(n.Name)
		starts, lower := entry.Start.Values(), float64(entry.Min)
		if n.Kind == formula.Call || n.Kind == formula.Operator && n.Name == "^" ||
			n.Kind == formula.Name && isParam && (starts != nil && slices.Min(starts) <= 0 || lower < 0 && vec.Finite(lower)) {
			names = append(names, n.Names()...)
		}
		return true
	})
	return names
}

func (m *model) readBasis() (faults error) {
	if m.keys.NamesBasis() {
		m.shared.Basis = polynomials[m.keys.Basis[0].Text]
		return nil
	}
	m.shared.Basis = gp.None
	for _, f := range m.keys.Basis {
		if c, err := m.setup.First.Table.Find(f.Text, true); err == nil && !c.Kind.IsNumeric() {
			m.basis = append(m.basis, basisEntry{text: f.Text})
			continue
		}
		e, err := task.Build(f, m.setup.Scope())
		switch hint := suggest.Hint(f.Text, slices.Sorted(maps.Keys(polynomials))); {
		case err != nil && hint != "":
			err = f.Errorf("unknown basis %q%s", f.Text, hint)
		case err == nil && len(graph.Params(e)) > 0:
			err = f.Errorf("a basis function cannot hold a parameter; each gets a coefficient of its own")
		case err == nil && len(e.Shape()) > 1:
			err = f.Errorf("a basis function must give one value for each row")
		}
		m.basis, faults = append(m.basis, basisEntry{f.Text, e}), errors.Join(faults, err)
	}
	return faults
}

// A design is the model on one dataset.
type design struct {
	gp.Model
	x, y      graph.Expr
	functions []string  // The name of each basis function.
	saved     *saved.GP // It has the levels so far.
}

func (m *model) on(d *input.Dataset) design {
	g := design{Model: m.shared, y: graph.Vector(d.Y[0].Values), saved: &saved.GP{
		Groups: m.groups, GroupLevels: map[string]gp.Factor{}, BasisLevels: map[string]gp.Factor{}, Level: m.keys.Level,
	}}
	if g.Kernel, g.Weights, g.Position = m.kernels[0], d.Weights(), d.Position; !g.Noise.IsZero() {
		g.Noise = graph.Substitute(g.Noise, d.With...)
	}
	var columns, covariates []graph.Expr
	var measured, squares []string
	for j, name := range m.inputs {
		if !slices.Contains(m.groups, name) {
			columns, measured, squares = append(columns, graph.Vector(d.X[j].Values)), append(measured, name), append(squares, name+"^2")
			continue
		}
		labels := d.Label(name).Cells()
		g.saved.GroupLevels[name] = gp.NewFactor(labels)
		columns = append(columns, g.saved.GroupLevels[name].Codes(labels))
	}
	g.functions = slices.Concat([][]string{{"1"}, measured, squares}[:g.Basis.(gp.Polynomial)+1]...)
	hasConstant := slices.ContainsFunc(m.basis, func(b basisEntry) bool { return !b.expr.IsZero() && len(b.expr.Shape()) == 0 })
	for _, entry := range m.basis {
		if !entry.expr.IsZero() {
			covariates, g.functions = append(covariates, graph.Substitute(entry.expr, d.With...)), append(g.functions, entry.text)
			continue
		}
		labels := d.Label(entry.text).Cells()
		levels := gp.NewFactor(labels)
		if !hasConstant { // As in R, every level then gets an indicator. No row has the empty label.
			levels, hasConstant = slices.Insert(levels, 0, ""), true
		}
		g.saved.BasisLevels[entry.text], covariates = levels, append(covariates, levels.Indicators(labels)...)
		for _, level := range levels[1:] {
			g.functions = append(g.functions, fmt.Sprintf("%s[%q]", entry.text, level))
		}
	}
	g.x, g.Covariates = graph.Columns(append(columns, covariates...)...), len(covariates)
	return g
}

func (m *model) Loss(d *input.Dataset) (graph.Expr, error) {
	d, _, err := d.WithBinaryY()
	if err != nil {
		return graph.Expr{}, err
	}
	g := m.on(d)
	if len(m.kernels) > 1 { // The parameters of the list's other kernels are not in this loss.
		g.Search = nil
	}
	loss := g.Objective(g.x, g.y)
	return loss, m.explain(loss.Err(), g)
}

// explain names the function that makes a basis collinear.
func (m *model) explain(err error, g design) error {
	if cause, ok := errors.AsType[*gp.CollinearError](err); ok {
		return m.setup.Errorf("model.basis", "the basis is collinear: on these rows %q is a combination of the functions before it, so the coefficients are not identified", g.functions[cause.Function])
	}
	return err
}

func starter(g task.Guess) (string, error) {
	if g.X.Name == "" || g.Y.Name == "" {
		return "", errors.New("a starter for type gp needs two numeric columns")
	}
	return fmt.Sprintf(`  x: %s
  y: %s
model:
  type: gp
  # Sums and products of matern52, matern32, matern12, rbf, rq, periodic, linear, group, ...
  # What is left out is learned: matern52() + periodic(period=1). A list of kernels is fitted and ranked.
  kernel: matern52()
  basis: constant  # or none, linear, quadratic, or a list of formulas
  likelihood: gaussian  # or student_t for outliers, bernoulli for classes, poisson for counts
  loo: false  # true adds leave-one-out predictions and scores
  solver: auto  # approximates only on many rows; or exact, statespace, vecchia, sparse
`, task.YAMLList(frame.Names(g.Inputs)), task.YAMLText(g.Y.Name)), nil
}
