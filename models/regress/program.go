package regress

import (
	"cmp"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/models/regress/internal/mixed"
	"github.com/gradfit/gradfit/optim"
)

// A program is a model as expressions, with all that is compiled from them. An Expr that the model
// has no use for is zero.
type program struct {
	*Model
	columns *frame.Scope
	inUse   []string // The columns that formulas name.

	predictedBy Terms                      // Those that Predict uses.
	summaries   map[string]frame.Summaries // In Predict and in those, by formula.

	params, derived []parameter
	responses       []response
	classes         []string      // Softmax's, if y is text.
	family          family.Family // Without a name if the loss is a formula.
	time            graph.Expr    // An ODE's.
	rows            graph.Expr    // As in scope.
	rowLoss         graph.Expr    // That formula.

	sources evaluator // The responses, and then the weight or sigma and the frequency, as far as there are any.
	// Inputs. A row counts in the loss by count: its frequency, or how often it was resampled.
	weight, frequency, count graph.Expr
	// dispersion is an input that weighs priors against a loss that is no likelihood: it is that loss
	// over the negative log likelihood that it stands for, such as 2σ² for least squares.
	dispersion graph.Expr

	misfit, penalty, prior, total graph.Expr
	// With random effects, density is the deviations' negative log density, and population the model without them.
	density    graph.Expr
	population *program
	curvatures []inference.Linear // Of the population's loss, in each of its random parameters.
	factor     []*mixed.Row       // One for each effect.
	factored   *optim.Problem     // In the factor's entries; nil unless the effects are correlated.

	constraints []optim.Constraint
	problem     *optim.Problem
	squares     *optim.Problem // Least squares, for a start and a scale; nil if not needed.
	pooled      *optim.Problem // With all levels alike, for a start; nil if not needed.
	unstarted   bool           // Some parameter has no start.

	predictions evaluator // Each response's mean.
	arguments   evaluator // Each response's scale and trials.
	misfits     evaluator // The misfit; the row loss, if there is one; the penalty and the priors.
	quantities  evaluator // The derived ones.

	free             []graph.Expr
	thresholds       func() []string
	linearised       func() *linearised
	residualFunction func() *inference.Function
	derivative       *inference.Function // Of the derived quantities, end to end.
	spares           sync.Pool           // For the predictors of its fits.
	profile          *optim.Profile      // Of the free parameters, and then those.
}

// A response is one of the columns that the model predicts.
type response struct {
	name      string
	y         graph.Expr // An input.
	mean      graph.Expr
	loss      family.Loss
	autoScale graph.Expr // The loss's scale, if that was left out: a parameter of a likelihood, or else an input.
}

// isResidual reports whether the loss is a named one that is no likelihood.
func (p *program) isResidual() bool { return p.family.Name != "" && p.family.Kind != family.Likelihood }

// A builder makes a program.
type builder struct {
	*program
	table       *frame.Table
	levels      map[string][]string
	faults      faults
	byRow       *scope
	whole       *scope             // In which a parameter with levels is the list of its values.
	constrained []graph.Expr       // The constraints' expressions.
	pooling     []graph.Assignment // Gives all levels of a parameter one value.
}

func build(m *Model, data *frame.Table, levels map[string][]string) (*program, error) {
	b := &builder{program: &program{Model: m, columns: frame.NewScope(data)}, table: data, levels: levels}
	b.makeParams()
	b.makeEffects()
	b.byRow, b.whole = newScope(b.columns, data, b.params, true, &b.faults), newScope(b.columns, data, b.params, false, &b.faults)
	b.whole.named, b.whole.advises, b.byRow.advises = b.byRow.named, true, true
	b.buildSources()
	b.time = b.byRow.defineTerms(m.Terms, nil)
	b.rows = b.byRow.rows
	b.whole.borrowTerms(m.Terms, b.byRow)
	b.buildPredict()
	b.buildLoss()
	b.buildExtra()
	b.buildDerived()
	b.buildConstraints()
	for _, stage := range []func(){b.checkRandom, b.buildTotal, b.findFree, b.checkUse, b.checkIntervals, b.prepareFits, b.preparePopulation, b.prepareFactored} {
		if len(b.faults) == 0 {
			stage()
		}
	}
	return b.program, b.faults.err()
}

func (b *builder) isPerRow(e graph.Expr) bool {
	return len(e.Shape()) == 1 && e.Shape().Rows() == b.table.Rows
}

// input makes an input with a number for each row.
func (b *builder) input(name string) graph.Expr {
	return graph.Vector(make([]float64, b.table.Rows)).Named(name)
}

func (b *builder) findFree() {
	for _, p := range graph.Params(append(b.constrained, b.total)...) {
		if !p.Fixed {
			b.free, b.unstarted = append(b.free, p.Expr), b.unstarted || p.NoStart
		}
	}
}

// prepareFits sets up all that a fit may need. Nothing is compiled until it does.
func (b *builder) prepareFits() {
	for _, name := range b.table.Names() {
		if _, hasLevels := b.levels[name]; b.byRow.named[name] || hasLevels {
			b.inUse = append(b.inUse, name)
		}
	}
	b.predictedBy, b.summaries = b.neededBy(b.Predict), map[string]frame.Summaries{}
	for _, text := range append(b.predictedBy.formulas(), b.Predict) {
		b.summaries[text], _ = frame.FindSummaries(text, b.byRow.Scope) // Each has been built.
	}
	b.problem = optim.NewProblem(b.total).Subject(b.constraints...)
	first := b.total
	if !b.isMixed() && (b.family.Kind == family.Robust || b.family.Tuning > 0 || !b.dispersion.IsZero()) {
		first = graph.Expr{}
		for _, r := range b.responses {
			squares := family.Squared().Of(r.mean, r.y, b.weight, b.count)
			if len(b.responses) > 1 && !b.isResidual() { // Each has its own scale, so its units must not matter.
				variance := graph.Mean(graph.Square(r.y.Sub(graph.Mean(r.y))))
				squares = squares.Div(graph.Where(variance, variance, graph.Const(1)))
			}
			first = plus(first, squares)
		}
		if b.isResidual() { // A likelihood's penalty may be of its scale, which least squares lacks.
			first = plus(first, b.penalty)
		}
		b.squares = optim.NewProblem(first).Subject(b.constraints...)
	}
	if b.unstarted && b.pooling != nil && !b.isMixed() {
		b.pooled = optim.NewProblem(graph.Substitute(first, b.pooling...))
	}
	var means, arguments, derived []graph.Expr
	for _, r := range b.responses {
		means = append(means, r.mean)
		arguments = append(arguments, cmp.Or(r.loss.Scale, graph.Const(1)), r.loss.Trials)
	}
	for _, q := range b.derived {
		derived = append(derived, q.Flatten())
	}
	b.predictions, b.arguments, b.quantities = newEvaluator(means...), newEvaluator(arguments...), newEvaluator(derived...)
	b.misfits = newEvaluator(b.misfit, cmp.Or(b.rowLoss, b.misfit), plus(plus(graph.Const(0), b.penalty), b.prior))
	p := b.program
	p.linearised, p.thresholds = sync.OnceValue(p.linearise), sync.OnceValue(p.findThresholds)
	p.residualFunction = sync.OnceValue(func() *inference.Function { return inference.NewFunction(p.allResiduals(), p.free) })
	if p.profile = p.problem.Profile(slices.Concat(p.free, derived)...); derived != nil {
		p.derivative = inference.NewFunction(graph.Concat(derived...), p.free)
	}
}

// plus adds two terms, either of which may be absent.
func plus(a, b graph.Expr) graph.Expr {
	switch {
	case a.IsZero():
		return b
	case b.IsZero():
		return a
	}
	return a.Add(b)
}
