// Package gp carries out a config of type gp.
package gp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// Type is model.type gp.
var Type = task.Type{Needs: gpNeeds, New: newGPModel, Starter: gpStarter}

type gpModel struct {
	*task.Setup
	keys       *config.GP
	model      gp.Model
	named      []graph.Expr // The parameters that the config names.
	basis      []string     // The name of each basis function.
	covariates []graph.Expr // The formulas of model.basis.
}

var polynomials = map[string]gp.Polynomial{"none": gp.None, "constant": gp.Constant, "linear": gp.Linear, "quadratic": gp.Quadratic}

func gpNeeds(c *config.Config) input.Needs {
	if c.Model.GP.NamesBasis() {
		return input.Needs{Weighted: true}
	}
	return input.Needs{Inputs: c.Model.GP.Basis, Weighted: true}
}

func newGPModel(s *task.Setup) (task.Model, error) {
	keys, reader := s.Model.GP, task.NewKernelReader(s)
	m := &gpModel{Setup: s, keys: keys, model: gp.Model{
		BasisMean: keys.BasisPrior.Mean.Values(), BasisVariance: keys.BasisPrior.Variance.Values(),
		InducingCount: keys.Inducing.Count, MemoryLimit: keys.Memory * (1 << 30),
	}}
	if keys.Solver != "auto" {
		m.model.Solver = gp.Solver(keys.Solver)
	}
	var badKernel, badPrior error
	m.model.Kernel, badKernel = reader.Read(keys.Kernel)
	badNoise := m.readNoise(reader)
	m.named, m.model.Search = reader.Parameters(), reader.Unstarted
	m.model.Prior, badPrior = s.Prior(m.named...)
	if keys.Inducing.Rows != nil {
		m.model.Inducing = graph.NewArrayParam("inducing", graph.Rows(keys.Inducing.Rows), graph.Fixed)
		m.named = append(m.named, m.model.Inducing)
	}
	return m, errors.Join(badKernel, badNoise, badPrior, m.readBasis())
}

func (m *gpModel) readNoise(reader *task.KernelReader) error {
	if m.keys.Noise.IsZero() {
		return nil
	}
	root, err := m.keys.Noise.Parse()
	if err == nil {
		m.model.Noise, err = reader.Argument(root)
	}
	return m.keys.Noise.Place(err)
}

func (m *gpModel) readBasis() (faults error) {
	if m.keys.NamesBasis() {
		degree, names := polynomials[m.keys.Basis[0].Text], frame.Names(m.First.X)
		m.model.Basis = degree
		var squares []string
		for _, name := range names {
			squares = append(squares, name+"^2")
		}
		m.basis = slices.Concat([][]string{{"1"}, names, squares}[:degree+1]...)
		return nil
	}
	m.model.Basis, m.model.Covariates = gp.None, len(m.keys.Basis)
	for _, f := range m.keys.Basis {
		e, err := task.Build(f, m.Scope())
		switch hint := suggest.Hint(f.Text, []string{"none", "constant", "linear", "quadratic"}); {
		case err != nil && hint != "":
			err = f.Errorf("unknown basis %q%s", f.Text, hint)
		case err == nil && len(graph.Params(e)) > 0:
			err = f.Errorf("a basis function cannot hold a parameter; each gets a coefficient of its own")
		case err == nil && len(e.Shape()) > 1:
			err = f.Errorf("a basis function must give one value for each row")
		}
		m.basis, m.covariates, faults = append(m.basis, f.Text), append(m.covariates, e), errors.Join(faults, err)
	}
	return faults
}

// on gives the model and its x for a dataset.
func (m *gpModel) on(d *input.Dataset) (model gp.Model, x graph.Expr) {
	var covariates []graph.Expr
	for _, e := range m.covariates {
		covariates = append(covariates, graph.Substitute(e, d.With...))
	}
	model = m.model
	model.Weights = d.Weights()
	return model, d.Matrix(covariates...)
}

func (m *gpModel) Loss(d *input.Dataset) (graph.Expr, error) {
	model, x := m.on(d)
	loss := model.Objective(x, graph.Vector(d.Y[0].Values))
	return loss, m.explain(loss.Err())
}

// explain names the function that makes a basis collinear.
func (m *gpModel) explain(err error) error {
	if cause, ok := errors.AsType[*gp.CollinearError](err); ok {
		return m.Errorf("model.basis", "the basis is collinear: on these rows %q is a combination of the functions before it, so the coefficients are not identified", m.basis[cause.Function])
	}
	return err
}

// gpFit is a Gaussian process fitted to one dataset.
type gpFit struct {
	*gpModel
	data    *input.Dataset
	post    *gp.Posterior
	loo     *gp.LeaveOneOut // Nil unless asked for.
	kept    saved.Fit
	answers func() ([]table.Column, error) // At the rows, computed once.
}

// gpDetails is the key "gp" of result.json.
type gpDetails struct {
	LogMarginalLikelihood float64     `json:"log_marginal_likelihood"`
	Basis                 []string    `json:"basis"`
	Beta                  []float64   `json:"beta"`
	BetaVar               []float64   `json:"beta_var"`
	Solver                gp.Solver   `json:"solver"`
	Jitter                float64     `json:"jitter"`
	Inducing              graph.Array `json:"inducing,omitempty"`
	LOO                   *looScores  `json:"loo,omitempty"`
}

type looScores struct {
	RMSE       float64 `json:"rmse"`
	LogDensity float64 `json:"log_density"`
	Coverage   float64 `json:"coverage"`
}

func (m *gpModel) Fit(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	model, x := m.on(d)
	post, err := model.Fit(ctx, x, graph.Vector(d.Y[0].Values), opts)
	if err != nil {
		return nil, m.explain(err)
	}
	f := &gpFit{gpModel: m, data: d, post: post, kept: saved.Fit{GP: &saved.GP{Posterior: post}}}
	for _, text := range m.basis[:len(m.covariates)] {
		if text, _, err = frame.Freeze(text, m.Scope(), d.With); err != nil {
			return nil, err
		}
		f.kept.GP.Basis = append(f.kept.GP.Basis, text)
	}
	f.answers = sync.OnceValues(func() ([]table.Column, error) { return m.Answer(f.kept, d) })
	details := gpDetails{post.LogMarginalLikelihood, m.basis, post.Beta, post.BetaVariance, post.Solver, post.Jitter, post.Inducing, nil}
	o := &task.Outcome{
		Fit: post.Fit, Warnings: post.Notes, Saved: f.kept, Predictions: f.predictions, Figures: f.figures, Tables: f.tables,
		Cells: []task.Cell{{Name: "log_marginal_likelihood", Value: post.LogMarginalLikelihood}, {Name: "solver", Text: string(post.Solver)}},
	}
	if m.keys.LOO && post.Fit.Status != optim.Interrupted {
		if f.loo, err = post.LeaveOneOut(); err != nil {
			return nil, err
		}
		details.LOO = &looScores{f.loo.RMSE, f.loo.LogDensity, f.loo.Coverage}
		o.Cells = append(o.Cells, task.Cell{Name: "loo_rmse", Value: f.loo.RMSE}, task.Cell{Name: "loo_log_density", Value: f.loo.LogDensity}, task.Cell{Name: "loo_coverage", Value: f.loo.Coverage})
	}
	o.Details = task.Object{task.JSON("gp", details)}
	o.Params, err = task.EstimatesOf(post.Fit, nil, task.WithFree(m.named, post.Fit)...)
	return o, err
}

func (f *gpFit) predictions() ([]table.Column, error) {
	answers, err := f.answers()
	if err != nil {
		return nil, err
	}
	residuals := floats.SubTo(make([]float64, f.data.Rows), f.data.Y[0].Values, answers[0].Values)
	columns := slices.Concat(f.data.Echo(), answers, []table.Column{table.Numbers("residual", residuals)})
	if f.loo != nil {
		columns = append(columns, table.Numbers("loo_mean", f.loo.Mean), table.Numbers("loo_sd", roots(f.loo.Variance)))
	}
	return columns, nil
}

func roots(variances []float64) []float64 {
	sds := make([]float64, len(variances))
	for i, v := range variances {
		sds[i] = math.Sqrt(v)
	}
	return sds
}

func (f *gpFit) tables() []report.Table {
	if len(f.basis) == 0 {
		return nil
	}
	t := report.Table{Header: []string{"basis function", "coefficient", "std error"}}
	for i, name := range f.basis[:min(len(f.basis), task.LongestList)] {
		t.Rows = append(t.Rows, []string{name, report.Number(f.post.Beta[i]), report.Number(math.Sqrt(f.post.BetaVariance[i]))})
	}
	return []report.Table{t}
}

func gpStarter(g task.Guess) (string, error) {
	if g.X.Name == "" || g.Y.Name == "" {
		return "", errors.New("a starter for type gp needs two numeric columns")
	}
	const slowRows = 4000
	solver := "solver: auto  # exact if that fits in memory; or sparse, statespace"
	if g.Table.Rows > slowRows && len(g.Inputs) > 1 {
		solver = "inducing: 100  # A quick approximation for so many rows. Remove it for an exact fit, if one fits in memory."
	}
	return fmt.Sprintf(`  x: %s
  y: %s
model:
  type: gp
  # Sums and products of rbf, matern12, matern32, matern52, rq, periodic, linear, ...
  # What is left out is learned: rbf() + rbf() * periodic(period=1)
  kernel: matern52()
  basis: constant  # or none, linear, quadratic, or a list of formulas
  loo: false  # true adds leave-one-out predictions and scores
  %s
`, task.YAMLList(frame.Names(g.Inputs)), task.YAMLText(g.Y.Name), solver), nil
}
