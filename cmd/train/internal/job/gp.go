package job

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

func init() {
	modelTypes["gp"] = modelType{needs: gpNeeds, setUp: newGPModel, starter: gpStarter}
}

type gpModel struct {
	*setup
	keys       *config.GP
	model      gp.Model
	named      []graph.Expr // The parameters that the config names.
	basis      []string     // The name of each basis function.
	covariates []graph.Expr // The formulas of model.basis.
}

var polynomials = map[string]gp.Polynomial{"none": gp.None, "constant": gp.Constant, "linear": gp.Linear, "quadratic": gp.Quadratic}

func gpNeeds(c *config.Config) needs {
	if c.Model.GP.NamesBasis() {
		return needs{}
	}
	return needs{inputs: c.Model.GP.Basis}
}

func newGPModel(s *setup) (model, error) {
	keys, reader := s.Model.GP, newKernelReader(s)
	m := &gpModel{setup: s, keys: keys, model: gp.Model{
		BasisMean: keys.BasisPrior.Mean.Values(), BasisVariance: keys.BasisPrior.Variance.Values(),
		InducingCount: keys.Inducing.Count, MemoryLimit: keys.Memory * (1 << 30),
	}}
	if keys.Solver != "auto" {
		m.model.Solver = gp.Solver(keys.Solver)
	}
	var badKernel, badPrior error
	m.model.Kernel, badKernel = reader.read(keys.Kernel)
	badNoise := m.readNoise(reader)
	m.named, m.model.Search = reader.parameters(), reader.unstarted
	m.model.Prior, badPrior = s.prior(m.named...)
	if keys.Inducing.Rows != nil {
		m.model.Inducing = graph.NewArrayParam("inducing", graph.Rows(keys.Inducing.Rows), graph.Fixed)
		m.named = append(m.named, m.model.Inducing)
	}
	return m, errors.Join(badKernel, badNoise, badPrior, m.readBasis())
}

func (m *gpModel) readNoise(reader *kernelReader) error {
	if m.keys.Noise.IsZero() {
		return nil
	}
	root, err := m.keys.Noise.Parse()
	if err == nil {
		m.model.Noise, err = reader.argument(root)
	}
	return m.keys.Noise.Place(err)
}

func (m *gpModel) readBasis() (faults error) {
	if m.keys.NamesBasis() {
		degree, names := polynomials[m.keys.Basis[0].Text], namesOf(m.first.x)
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
		e, err := m.expr(f)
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
func (m *gpModel) on(d *dataset) (model gp.Model, x graph.Expr) {
	var covariates []graph.Expr
	for _, e := range m.covariates {
		covariates = append(covariates, graph.Substitute(e, d.with...))
	}
	model = m.model
	model.Weights = d.weights()
	return model, d.inputs(covariates...)
}

func (m *gpModel) loss(d *dataset) (graph.Expr, error) {
	model, x := m.on(d)
	loss := model.Objective(x, graph.Vector(d.y[0].Values))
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
	data    *dataset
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

func (m *gpModel) fit(ctx context.Context, d *dataset, opts optim.Options) (*outcome, error) {
	model, x := m.on(d)
	post, err := model.Fit(ctx, x, graph.Vector(d.y[0].Values), opts)
	if err != nil {
		return nil, m.explain(err)
	}
	f := &gpFit{gpModel: m, data: d, post: post, kept: saved.Fit{GP: &saved.GP{Posterior: post}}}
	for _, text := range m.basis[:len(m.covariates)] {
		if text, _, err = freeze(text, m.scope(m.first), d.with); err != nil {
			return nil, err
		}
		f.kept.GP.Basis = append(f.kept.GP.Basis, text)
	}
	f.answers = sync.OnceValues(func() ([]table.Column, error) { return m.answer(f.kept, d) })
	details := gpDetails{post.LogMarginalLikelihood, m.basis, post.Beta, post.BetaVariance, post.Solver, post.Jitter, post.Inducing, nil}
	o := &outcome{
		fit: post.Fit, details: &details, warnings: post.Notes, saved: f.kept, predictions: f.predictions, figures: f.figures, tables: f.tables,
		cells: []cell{{name: "log_marginal_likelihood", value: post.LogMarginalLikelihood}, {name: "solver", text: string(post.Solver)}},
	}
	if m.keys.LOO && post.Fit.Status != optim.Interrupted {
		if f.loo, err = post.LeaveOneOut(); err != nil {
			return nil, err
		}
		details.LOO = &looScores{f.loo.RMSE, f.loo.LogDensity, f.loo.Coverage}
		o.cells = append(o.cells, cell{name: "loo_rmse", value: f.loo.RMSE}, cell{name: "loo_log_density", value: f.loo.LogDensity}, cell{name: "loo_coverage", value: f.loo.Coverage})
	}
	o.params, err = estimatesOf(post.Fit, nil, withFree(m.named, post.Fit)...)
	return o, err
}

// withFree adds a fit's free parameters to those that the config names.
func withFree(named []graph.Expr, fit *optim.Result) []graph.Expr {
	params := slices.Clone(named)
	for _, param := range fit.Params {
		indexOrAdd(&params, param.Expr)
	}
	return params
}

func (f *gpFit) predictions() ([]table.Column, error) {
	answers, err := f.answers()
	if err != nil {
		return nil, err
	}
	residuals := floats.SubTo(make([]float64, f.data.rows), f.data.y[0].Values, answers[0].Values)
	columns := slices.Concat(f.data.echo(), answers, []table.Column{table.Numbers("residual", residuals)})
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
	for i, name := range f.basis[:min(len(f.basis), longestList)] {
		t.Rows = append(t.Rows, []string{name, report.Number(f.post.Beta[i]), report.Number(math.Sqrt(f.post.BetaVariance[i]))})
	}
	return []report.Table{t}
}

func gpStarter(g guess) (string, error) {
	if g.x.Name == "" || g.y.Name == "" {
		return "", errors.New("a starter for type gp needs two numeric columns")
	}
	const slowRows = 4000
	solver := "solver: auto  # exact if that fits in memory; or sparse, statespace"
	if g.table.Rows > slowRows && len(g.inputs) > 1 {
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
`, yamlList(namesOf(g.inputs)), yamlText(g.y.Name), solver), nil
}
