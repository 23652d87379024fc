package gp

import (
	"context"
	"math"
	"slices"
	"strconv"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// fitted is a Gaussian process fitted to one dataset.
type fitted struct {
	model     *model
	design    design
	data      *input.Dataset
	post      *gp.Posterior
	loo       *gp.LeaveOneOut // Nil unless asked for.
	ranking   []gp.Ranked     // Nil unless there are several kernels.
	estimates optim.Estimates
	answers   func() ([]table.Column, error) // At the rows, computed once.
}

// details is the key "gp" of result.json.
type details struct {
	LogMarginalLikelihood float64     `json:"log_marginal_likelihood"`
	Kernel                string      `json:"kernel"`
	Likelihood            string      `json:"likelihood"`
	Terms                 []string    `json:"terms"`
	Basis                 []string    `json:"basis"`
	Beta                  []float64   `json:"beta"`
	BetaVar               []float64   `json:"beta_var"`
	Level                 float64     `json:"level"`
	Intervals             task.Object `json:"intervals"`
	Averaged              bool        `json:"averaged"`
	Solver                gp.Solver   `json:"solver"`
	Jitter                float64     `json:"jitter"`
	Neighbours            int         `json:"neighbours,omitzero"`
	Inducing              graph.Array `json:"inducing,omitempty"`
	LOO                   *looScores  `json:"loo,omitempty"`
	Ranking               []rank      `json:"ranking,omitempty"`
}

type looScores struct {
	RMSE       float64 `json:"rmse"`
	LogDensity float64 `json:"log_density"`
	Coverage   float64 `json:"coverage"`
}

func scoresOf(loo *gp.LeaveOneOut) *looScores {
	return &looScores{loo.RMSE, loo.LogDensity, loo.Coverage}
}

// A rank is one kernel of a list.
type rank struct {
	Kernel                string       `json:"kernel"`
	Rank                  int          `json:"rank"`
	LOORank               int          `json:"loo_rank"`
	LogMarginalLikelihood float64      `json:"log_marginal_likelihood"`
	BIC                   float64      `json:"bic"`
	LOO                   *looScores   `json:"loo"`
	Solver                gp.Solver    `json:"solver"`
	Status                optim.Status `json:"status"`
}

func (m *model) Fit(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	d, coding, err := d.WithBinaryY()
	if err != nil {
		return nil, err
	}
	f := &fitted{model: m, design: m.on(d), data: d}
	if err := f.learn(ctx, opts); err != nil {
		return nil, m.explain(err, f.design)
	}
	if err := f.save(); err != nil {
		return nil, err
	}
	kept := saved.Fit{GP: f.design.saved}
	f.answers = sync.OnceValues(func() ([]table.Column, error) { return m.setup.Answer(kept, d) })
	params, err := f.params()
	return &task.Outcome{
		Fit: f.post.Fit, Params: params, Details: task.Object{task.JSON("gp", f.details())}, Cells: f.cells(), Warnings: slices.Concat(coding, f.post.Warnings, f.post.Notes),
		Saved: kept, Predictions: f.predictions, Figures: f.figures, Tables: f.tables,
	}, err
}

func (f *fitted) learn(ctx context.Context, opts optim.Options) (err error) {
	g, keys := f.design, f.model.keys
	if len(f.model.kernels) > 1 {
		if f.ranking, err = g.Compare(ctx, f.model.kernels, g.x, g.y, opts); err == nil {
			f.post, f.loo = f.ranking[0].Posterior, f.ranking[0].LeaveOneOut
		}
	} else if f.post, err = g.Fit(ctx, g.x, g.y, opts); err == nil && keys.LOO && ctx.Err() == nil {
		f.loo, err = f.post.LeaveOneOut()
	}
	if err == nil {
		f.estimates, err = f.post.Estimates(keys.Level)
	}
	return err
}

// save completes the saved model. Its formulas keep any summary of a column at its value on these rows.
func (f *fitted) save() error {
	m, s := f.model, f.design.saved
	if s.Posterior = f.post; len(f.axes()) == 1 && f.axes()[0].Kind == table.Date {
		s.SkipsWeekends = epoch.SkipsWeekends(f.axes()[0].Values)
	}
	for _, entry := range m.basis {
		text, err := entry.text, error(nil)
		if !entry.expr.IsZero() {
			text, _, err = frame.Freeze(text, m.setup.Scope(), f.data.With)
		}
		if s.Basis = append(s.Basis, text); err != nil {
			return err
		}
	}
	if !m.keys.NoiseReadsColumns(m.setup.Params) {
		return nil
	}
	scope := m.setup.Scope()
	s.NoiseParams = map[string]graph.Array{}
	for _, param := range graph.Params(f.design.Noise) {
		value, err := f.post.Fit.Value(param.Expr)
		if err != nil {
			return err
		}
		s.NoiseParams[param.Name], scope.Values[param.Name] = value, param.Expr
	}
	var err error
	s.Noise, _, err = frame.Freeze(m.keys.Noise.Text, scope, slices.Concat(f.data.With, f.post.Fit.Assignments()))
	return err
}

// params leaves out the free ones that only a kernel that lost has.
func (f *fitted) params() ([]task.Estimate, error) {
	named := slices.DeleteFunc(slices.Clone(f.model.named), func(e graph.Expr) bool {
		param, _ := e.Param()
		return !param.Fixed && f.estimatesOf(e) == nil
	})
	exprs := task.WithFree(named, f.post.Fit)
	params, err := task.EstimatesOf(f.post.Fit, nil, exprs...)
	for i := range params {
		for _, e := range f.estimatesOf(exprs[i]) {
			params[i].StdError = graph.Array{Shape: params[i].Value.Shape, Data: append(params[i].StdError.Data, e.StdError)}
		}
	}
	return params, err
}

// estimatesOf gives those of a parameter's entries, or nil if it is not free.
func (f *fitted) estimatesOf(param graph.Expr) optim.Estimates {
	rest := f.estimates
	for _, p := range f.post.Fit.Params {
		if p.Expr == param {
			return rest[:len(p.Start.Data)]
		}
		rest = rest[len(p.Start.Data):]
	}
	return nil
}

// kernel is the text of the one that was kept.
func (f *fitted) kernel() string {
	if f.ranking == nil {
		return f.model.keys.Kernel[0].Text
	}
	return f.model.keys.Kernel[f.ranking[0].Index].Text
}

func (f *fitted) details() details {
	p := f.post
	d := details{
		LogMarginalLikelihood: p.LogMarginalLikelihood, Kernel: f.kernel(), Likelihood: f.model.keys.Likelihood, Terms: p.Terms(), Basis: f.design.functions, Beta: p.Beta, BetaVar: p.BetaVariance,
		Level: f.model.keys.Level, Averaged: p.Averaged(), Solver: p.Solver, Jitter: p.Jitter, Neighbours: p.Neighbours, Inducing: p.Inducing,
	}
	for _, param := range p.Fit.Params {
		var intervals []task.Interval
		for _, e := range f.estimatesOf(param.Expr) {
			intervals = append(intervals, task.Interval{e.Lower, e.Upper})
		}
		if len(param.Start.Shape) == 0 {
			d.Intervals = append(d.Intervals, task.JSON(param.Name, intervals[0]))
		} else {
			d.Intervals = append(d.Intervals, task.JSON(param.Name, intervals))
		}
	}
	if f.loo != nil {
		d.LOO = scoresOf(f.loo)
	}
	for _, r := range f.ranking {
		d.Ranking = append(d.Ranking, rank{
			f.model.keys.Kernel[r.Index].Text, r.Rank, r.LeaveOneOutRank, r.Posterior.LogMarginalLikelihood, r.BIC,
			scoresOf(r.LeaveOneOut), r.Posterior.Solver, r.Posterior.Fit.Status,
		})
	}
	return d
}

func (f *fitted) cells() []task.Cell {
	cells := []task.Cell{{Name: "log_marginal_likelihood", Value: f.post.LogMarginalLikelihood}, {Name: "solver", Text: string(f.post.Solver)}}
	if f.ranking != nil {
		cells = append(cells, task.Cell{Name: "kernel", Text: f.kernel()})
	}
	if f.loo != nil {
		cells = append(cells, task.Cell{Name: "loo_rmse", Value: f.loo.RMSE}, task.Cell{Name: "loo_log_density", Value: f.loo.LogDensity})
		if f.post.Likelihood == gp.Gaussian {
			cells = append(cells, task.Cell{Name: "loo_coverage", Value: f.loo.Coverage})
		}
	}
	return cells
}

func (f *fitted) predictions() ([]table.Column, error) {
	answers, err := f.answers()
	if err != nil {
		return nil, err
	}
	columns := f.data.Echo()
	for _, name := range f.model.inputs[len(f.data.X):] {
		columns = append(columns, f.data.Label(name))
	}
	residuals := floats.SubTo(make([]float64, f.data.Rows), f.data.Y[0].Values, expected(answers))
	columns = slices.Concat(columns, answers, []table.Column{table.Numbers("residual", residuals)})
	if f.loo != nil {
		columns = append(columns, table.Numbers("loo_mean", f.loo.Mean), table.Numbers("loo_sd", roots(f.loo.Variance)))
	}
	return columns, nil
}

// expected is the answer on y's own scale.
func expected(answers []table.Column) []float64 {
	return answers[max(slices.IndexFunc(answers, func(c table.Column) bool { return c.Name == "response" }), 0)].Values
}

func roots(variances []float64) []float64 {
	sds := make([]float64, len(variances))
	simd.Sqrt(sds, variances)
	return sds
}

func (f *fitted) tables() (tables []report.Table) {
	number := report.Number
	ranking := report.Table{Header: []string{"kernel", "log likelihood", "BIC", "loo log density", "loo rmse", "loo rank"}}
	for _, r := range f.ranking {
		ranking.Rows = append(ranking.Rows, []string{
			f.model.keys.Kernel[r.Index].Text, number(r.Posterior.LogMarginalLikelihood), number(r.BIC),
			number(r.LeaveOneOut.LogDensity), number(r.LeaveOneOut.RMSE), strconv.Itoa(r.LeaveOneOutRank),
		})
	}
	intervals := report.Table{Header: []string{f.model.percent() + " interval of", "lower", "upper"}}
	for _, param := range f.post.Fit.Params {
		for _, e := range f.estimatesOf(param.Expr)[:min(len(param.Start.Data), task.LongestList)] {
			if vec.Finite(e.StdError) {
				intervals.Rows = append(intervals.Rows, []string{e.Name, number(e.Lower), number(e.Upper)})
			}
		}
	}
	basis := report.Table{Header: []string{"basis function", "coefficient", "std error"}}
	for i, name := range f.design.functions[:min(len(f.design.functions), task.LongestList)] {
		basis.Rows = append(basis.Rows, []string{name, number(f.post.Beta[i]), number(math.Sqrt(f.post.BetaVariance[i]))})
	}
	return slices.DeleteFunc([]report.Table{intervals, basis, ranking}, func(t report.Table) bool { return t.Rows == nil })
}

// percent is the level of the intervals, such as "95%".
func (m *model) percent() string { return report.Number(100*m.keys.Level) + "%" }
