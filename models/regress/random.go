package regress

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/models/regress/internal/levels"
	"github.com/gradfit/gradfit/models/regress/internal/mixed"
	"github.com/gradfit/gradfit/optim"
)

// An Effect is how far each level of a column deviates from a parameter's value in the population.
// The estimates are the most probable deviations, with their errors given the parameters.
type Effect struct {
	Quantity // Named after the parameter.
	Column   string
}

// An effect is a parameter's random deviations for one column.
type effect struct {
	param, column string
	levels        []string
	values        graph.Expr // One for each level.
	spread        graph.Expr // Their standard deviation; zero in a predictor.
	own           graph.Expr // The standard normal numbers that they add to their column's.
}

// places is the input that gives each row's level. A predictor puts a new one after the others.
func (e effect) places(columns *frame.Scope) graph.Expr {
	return levels.Index(columns, e.column, e.levels, e.spread.IsZero())
}

// makeEffects gives the random parameters their deviations. Each is its spread times standard normal
// numbers that are integrated out, so that a spread of 0 is as good as any other.
func (b *builder) makeEffects() {
	type standard struct {
		graph.Expr
		of  string
		row *mixed.Row
	}
	earlier := map[string][]standard{} // By column.
	for i := range b.Params {
		name, field := b.params[i].name, "params."+b.params[i].name+".random"
		for k, column := range b.Random[name] {
			switch given, _ := b.Params[i].Param(); {
			case b.levels[column] == nil:
				b.faults.addf(field, "there is no column %q with a row in it%s", column, suggest.Hint(column, b.table.Names()))
				continue
			case len(b.levels[column]) == 1:
				b.faults.addf(field, "column %q has only one level, which tells nothing of a spread", column)
			case len(given.Start.Shape) > 0:
				b.faults.addf(field, "a list cannot be random; give each of its entries a name")
			case slices.Contains(b.Random[name][:k], column) || b.Per[name] == column:
				b.faults.addf(field, "%s varies by %q twice; it may be either per or random in a column, once", name, column)
			}
			own := graph.NewArrayParam(name+"."+column, graph.Vector(make([]float64, len(b.levels[column]))), graph.Integrated)
			b.density = plus(b.density, graph.Sum(graph.NormalLogPDF(own)).Neg())
			spread := b.addParam(graph.NewParam(name+".sd."+column, 1, graph.Bounds(0, math.Inf(1))))
			var correlations, standards []graph.Expr
			var above []*mixed.Row
			for j := 0; b.Correlated && j < len(earlier[column]); j++ {
				other, kind := earlier[column][j], map[bool]string{true: ".cor.", false: ".partial_cor."}[j == 0]
				correlations = append(correlations, b.addParam(graph.NewParam(other.of+kind+name+"."+column, 0, graph.Bounds(-mixed.NearlyOne, mixed.NearlyOne))))
				standards, above = append(standards, other.Expr), append(above, other.row)
			}
			row, values := mixed.NewRow(spread, correlations, above), graph.Expr{}
			for j, standard := range append(standards, own) {
				values = plus(values, row.Entries[j].Mul(standard))
			}
			for j, plain := range row.Plain {
				b.derived = append(b.derived, parameter{Expr: plain, name: earlier[column][j+1].of + ".cor." + name + "." + column})
			}
			b.params[i].effects = append(b.params[i].effects, effect{name, column, b.levels[column], values, spread, own})
			earlier[column], b.factor = append(earlier[column], standard{own, name, row}), append(b.factor, row)
		}
	}
	shared := false
	for _, list := range earlier {
		shared = shared || len(list) > 1
	}
	if b.Correlated && !shared && len(b.faults) == 0 {
		b.faults.addf("correlated", "correlated needs two parameters that are random in the same column")
	}
}

// addParam lists a parameter that the model makes for itself.
func (b *builder) addParam(e graph.Expr) graph.Expr {
	param, _ := e.Param()
	b.params = append(b.params, parameter{Expr: e, name: param.Name})
	return e
}

func (p *program) isMixed() bool { return !p.density.IsZero() }

// effects lists those of all the parameters.
func (p *program) effects() (all []effect) {
	for _, param := range p.params {
		all = append(all, param.effects...)
	}
	return all
}

// checkRandom refuses what does not go with random effects.
func (b *builder) checkRandom() {
	switch {
	case !b.isMixed():
	case b.family.Kind == family.Robust:
		b.faults.addf("loss", "random effects need a likelihood, which the loss %s is not; for outliers use student_t", b.family.Name)
	case b.family.Name == "" && !b.Likelihood:
		b.faults.addf("loss", "with random effects a loss formula must be a negative log likelihood; if it is one, set likelihood: true")
	case b.Intervals == Sandwich || b.Intervals == Bootstrap:
		b.faults.addf("intervals", "%s intervals take the rows to be independent, which with random effects they are not; choose profile or wald", b.Intervals)
	}
}

// preparePopulation builds the model without its deviations, whose fit is the start.
func (b *builder) preparePopulation() {
	if !b.isMixed() {
		return
	}
	m := *b.Model
	m.Random, m.Correlated, m.Derived, m.Intervals, m.StdErrors = nil, false, nil, "", new(false)
	if b.family.Name == "gaussian" && !strings.Contains(m.Loss, "gaussian") {
		m.Loss = "gaussian"
	}
	// What may name a spread has no meaning there, and a start can do without it.
	m.Penalty, m.Constraints = "", nil
	var err error
	if b.population, err = build(&m, b.table, b.levels); err != nil {
		b.faults = append(b.faults, err)
		return
	}
	for i, p := range b.params[:len(m.Params)] {
		var curvature inference.Linear
		if p.effects != nil {
			curvature = inference.Hessian(b.population.misfit, []graph.Expr{b.population.params[i].Expr})
		}
		b.curvatures = append(b.curvatures, curvature)
	}
}

// readEffects fills in the deviations.
func (f *fitting) readEffects() error {
	multiple := confidence.Normal(f.Level)
	for _, p := range f.params {
		for _, e := range p.effects {
			values, err := f.result.Value(e.values)
			if err != nil {
				return err
			}
			q := parameter{Expr: e.values, name: p.name, levels: e.levels}.quantity(values.Data)
			if f.result.Status != optim.Interrupted && (f.StdErrors == nil || *f.StdErrors) {
				variances, err := f.result.ConditionalVariance(e.values)
				if err != nil {
					return fmt.Errorf("the errors of %s's deviations: %w", p.name, err)
				}
				f.variances = append(f.variances, variances)
				for i, variance := range variances {
					entry := &q.Entries[i]
					entry.StdError = math.Sqrt(variance)
					entry.Lower, entry.Upper = family.Identity.Interval(entry.Value, multiple*entry.StdError)
				}
			}
			f.fit.Effects = append(f.fit.Effects, Effect{q, e.column})
		}
	}
	return nil
}
