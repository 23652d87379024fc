// Package custom carries out a config of type custom.
package custom

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// Type is model.type custom.
var Type = task.Type{Needs: customNeeds, New: newCustomModel, Starter: customStarter}

// customModel fits a formula for y under a named loss, or lowers a formula for one row's loss.
type customModel struct {
	*task.Setup
	keys  *config.Custom
	named namedLoss // Without a name when the loss is a formula.

	y, weight graph.Expr // Inputs; each is zero if the data section has none.
	predict   graph.Expr // Zero if the config has none, like the next two.
	rowLoss   graph.Expr
	extra     graph.Expr // The penalty and the priors.
	autoScale graph.Expr // The named loss's scale, if that was left out: a parameter of a likelihood, or else an input.

	total   graph.Expr
	problem *optim.Problem
	squares *optim.Problem // Least squares, for a start and a scale; nil unless the named loss is of the residuals.
}

// fitName is what a loss formula calls the value of model.predict.
const fitName = "fit"

func customNeeds(c *config.Config) input.Needs {
	keys := c.Model.Custom
	return input.Needs{Inputs: []config.Formula{keys.Predict}, Others: []config.Formula{keys.Loss, keys.Penalty}}
}

func newCustomModel(s *task.Setup) (task.Model, error) {
	m := &customModel{Setup: s, keys: s.Model.Custom, weight: s.First.Weights()}
	if len(s.First.Y) > 0 {
		m.y = graph.Vector(s.First.Y[0].Values).Named(s.First.Y[0].Name)
	}
	if err := errors.Join(m.checkNames(), m.buildPredict(), m.buildLoss(), m.buildExtra()); err != nil {
		return nil, err
	}
	if m.named.name == "" {
		m.total = m.sumOverRows()
	} else if err := m.buildNamedLoss(); err != nil {
		return nil, err
	}
	m.total = m.withExtra(m.total)
	m.problem = optim.NewProblem(m.total)
	return m, errors.Join(m.keys.Loss.Place(m.total.Err()), m.checkUse())
}

// checkNames refuses a parameter that would hide a column, since a formula could mean either.
func (m *customModel) checkNames() error {
	var faults []error
	for _, name := range m.Params.Names() {
		if slices.ContainsFunc(m.First.Header(), func(f table.Field) bool { return f.Name == name }) {
			faults = append(faults, m.Errorf("params."+name, "%q is both a parameter and a column of %s; rename the parameter", name, m.First.Table.Name))
		}
	}
	return errors.Join(faults...)
}

// checkUse refuses a free parameter that only the prediction names, since nothing would fit it.
func (m *customModel) checkUse() error {
	var faults []error
	for _, param := range graph.Params(m.Parameters()...) {
		if !param.Fixed && !m.predict.IsZero() && m.predict.DependsOn(param.Expr) && !m.total.DependsOn(param.Expr) {
			faults = append(faults, m.Errorf("params."+param.Name, "the loss does not use %q; it can call the prediction %q", param.Name, fitName))
		}
	}
	return errors.Join(faults...)
}

func (m *customModel) buildPredict() (err error) {
	if m.keys.Predict.IsZero() {
		return nil
	}
	m.predict, err = task.Build(m.keys.Predict, m.Scope())
	return err
}

func (m *customModel) buildLoss() (err error) {
	f, scope, names := m.keys.Loss, m.Scope(), slices.Sorted(maps.Keys(lossFamilies))
	if _, taken := scope.Values[fitName]; !taken && !m.keys.Predict.IsZero() {
		scope.Values[fitName] = m.predict
		if m.predict.IsZero() || m.predict.Err() != nil { // Its fault is reported already.
			scope.Values[fitName] = graph.Const(0)
		}
	}
	if f.IsZero() {
		m.named, err = readLoss(f, scope, names...)
		return err
	}
	root, err := f.Parse()
	switch {
	case err != nil:
	case !isLossName(root, scope, names):
		m.rowLoss, err = root.Expr(scope)
		err = errors.Join(f.Place(err), m.checkRowLoss())
	case m.keys.Predict.IsZero():
		err = f.Errorf("a loss such as %s needs model.predict and data.Y; without them, write a formula for one row's loss", root.Name)
	default:
		m.named, err = readLoss(f, scope, names...)
	}
	return err
}

// isLossName tells a named loss, even a misspelt one, from a formula.
func isLossName(root *formula.Node, scope formula.Scope, names []string) bool {
	if root.Kind != formula.Name && root.Kind != formula.Call {
		return false
	}
	if slices.Contains(names, root.Name) {
		return true
	}
	_, isNear := suggest.Nearest(root.Name, names)
	_, isValue := scope.Values[root.Name]
	_, isFunction := graph.Functions()[root.Name]
	return !isValue && !isFunction && (isNear || root.Kind == formula.Name && scope.Values[fitName] != graph.Expr{})
}

func (m *customModel) checkRowLoss() error {
	if m.rowLoss.Err() == nil && !m.weight.IsZero() && !m.isPerRow(m.rowLoss) {
		return m.keys.Loss.Errorf("data.Weight needs a loss with one value for each row; leave out the sum or mean, and use a column")
	}
	return nil
}

func (m *customModel) isPerRow(e graph.Expr) bool {
	return len(e.Shape()) == 1 && e.Shape().Rows() == m.First.Rows
}

func (m *customModel) sumOverRows() graph.Expr {
	switch {
	case !m.weight.IsZero():
		return graph.Sum(m.weight.Mul(m.rowLoss))
	case len(m.rowLoss.Shape()) > 0:
		return graph.Sum(m.rowLoss)
	}
	return m.rowLoss
}

func (m *customModel) buildExtra() error {
	prior, err := m.Prior(m.Parameters()...)
	if m.extra = prior; m.keys.Penalty.IsZero() {
		return err
	}
	penalty, fault := task.Build(m.keys.Penalty, m.Scope())
	if fault != nil {
		return errors.Join(fault, err)
	}
	if len(penalty.Shape()) > 0 {
		penalty = graph.Sum(penalty)
	}
	m.extra = m.withExtra(penalty)
	return err
}

func (m *customModel) withExtra(e graph.Expr) graph.Expr {
	if m.extra.IsZero() {
		return e
	}
	return e.Add(m.extra)
}

func (m *customModel) buildNamedLoss() error {
	switch shape := m.predict.Shape(); {
	case m.named.name == "softmax" && (len(shape) != 2 || shape.Rows() != m.First.Rows):
		return m.keys.Predict.Errorf("softmax needs a list with the logit of each class, such as [0, a1 + b1*x, a2 + b2*x]")
	case m.named.name != "softmax" && len(shape) > 0 && !m.isPerRow(m.predict):
		return m.keys.Predict.Errorf("this has shape %v, not one value for each of the %d rows; pick from a list with w[0], or use [x1, x2] @ w", shape, m.First.Rows)
	}
	if m.named.needsScale() {
		name := m.named.name + "." + m.named.arguments[0]
		if m.autoScale = graph.Const(1).Named(name); m.named.likelihood {
			m.autoScale = graph.NewParam(name, 1, graph.Positive)
		}
		m.named.scale = m.autoScale
	}
	if m.named.isRobust() || m.named.tuning > 0 {
		squares := namedLoss{name: "squared"}.of(m.predict, m.y, m.weight)
		if !m.named.likelihood { // A likelihood's priors may be of its scale, which least squares lacks.
			squares = m.withExtra(squares)
		}
		m.squares = optim.NewProblem(squares)
	}
	if m.named.name == "squared" && slices.ContainsFunc(m.Params.Names(), func(name string) bool { return m.Has("params." + name + ".prior") }) {
		m.Warn("a prior is added to the sum of squares as it is, which takes the noise's variance to be 1/2; loss: gaussian learns that variance")
	}
	m.total = m.named.of(m.linked(), m.y, m.weight)
	return nil
}

// linked is the prediction on the scale that the named loss takes: a logit for logistic, and a log for
// poisson. A formula that ends by undoing that is unwrapped, so that it cannot round to 0 or 1.
func (m *customModel) linked() graph.Expr {
	inverse, ok := map[string]string{"logistic": "sigmoid", "poisson": "exp"}[m.named.name]
	if !ok {
		return m.predict
	}
	if root, err := m.keys.Predict.Parse(); err == nil && root.Kind == formula.Call && root.Name == inverse {
		inner, _ := root.Args[0].Expr(m.Scope()) // It was built once, as part of predict.
		return inner
	}
	if inverse == "exp" {
		return graph.Log(m.predict)
	}
	return graph.Log(m.predict).Sub(graph.Log1p(m.predict.Neg()))
}

// bind moves the model to d's rows.
func (m *customModel) bind(d *input.Dataset) []graph.Assignment {
	with := slices.Clone(d.With)
	if !m.y.IsZero() {
		with = append(with, m.y.To(graph.Vector(d.Y[0].Values)))
	}
	if !m.weight.IsZero() {
		with = append(with, m.weight.To(d.Weights()))
	}
	return with
}

// checkY refuses a response that the named likelihood cannot have.
func (m *customModel) checkY(d *input.Dataset) error {
	rule, allowed := "", func(float64) bool { return true }
	switch m.named.name {
	case "logistic":
		rule, allowed = "0, 1 or a share between them", func(y float64) bool { return 0 <= y && y <= 1 }
	case "poisson":
		rule, allowed = "a count of 0 or more", func(y float64) bool { return y >= 0 }
	case "softmax":
		last := float64(m.predict.Shape().Cols() - 1)
		rule, allowed = fmt.Sprintf("a class from 0 to %g", last), func(y float64) bool { return 0 <= y && y <= last && y == math.Floor(y) }
	default:
		return nil
	}
	if i := slices.IndexFunc(d.Y[0].Values, func(y float64) bool { return !allowed(y) }); i >= 0 {
		return fmt.Errorf("%s: %s is %g, but the %s loss needs %s", d.Position(i), d.Y[0].Name, d.Y[0].Values[i], m.named.name, rule)
	}
	return nil
}

func (m *customModel) Loss(d *input.Dataset) (graph.Expr, error) {
	return graph.Substitute(m.total, m.bind(d)...), m.checkY(d)
}

func customStarter(g task.Guess) (string, error) {
	if g.X.Name == "" || g.Y.Name == "" {
		return "", errors.New("a starter for type custom needs two numeric columns")
	}
	intercept, slope := "intercept", "slope"
	for _, c := range slices.Concat(g.Table.Columns, g.Table.Columns) {
		if c.Name == intercept || c.Name == slope {
			intercept, slope = intercept+"_", slope+"_"
		}
	}
	return fmt.Sprintf(`  x: %s
  y: %s
model:
  type: custom
  # Any formula of columns and parameters, with + - * / ^, exp, log, sqrt, sigmoid, where, ...
  predict: %s
  loss: squared  # or huber, quantile(tau=0.9), poisson, logistic, ...
params:  # a rough start, or {start: 1, min: 0, max: 10}
  %s: 0
  %s: 0
`, task.YAMLText(g.X.Name), task.YAMLText(g.Y.Name), task.YAMLText(intercept+" + "+slope+"*"+formula.Quote(g.X.Name)), intercept, slope), nil
}
