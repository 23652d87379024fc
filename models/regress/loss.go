package regress

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/suggest"
)

// fitName is what a loss formula calls the prediction.
const fitName = "fit"

// items gives the entries of a list, or else the node alone.
func items(root *formula.Node) []*formula.Node {
	if root != nil && root.Kind == formula.List && len(root.Args) > 0 {
		return root.Args
	}
	return []*formula.Node{root}
}

func (b *builder) buildPredict() {
	if b.Predict == "" {
		return
	}
	root := b.byRow.parse("predict", b.Predict)
	nodes := []*formula.Node{root}
	if len(b.responses) > 1 {
		if nodes = items(root); root != nil && len(nodes) != len(b.responses) {
			b.faults.addf("predict", "y lists %d responses, so predict must be a list of %[1]d formulas, one for each", len(b.responses))
		}
	}
	for i := range b.responses {
		b.responses[i].mean = graph.Const(1)
		if i < len(nodes) {
			b.responses[i].mean = b.byRow.expr("predict", nodes[i])
		}
	}
}

// buildLoss reads the loss: a family for the responses, or a formula.
func (b *builder) buildLoss() {
	s, named := b.byRow, family.Squared()
	if _, taken := s.Values[fitName]; !taken && len(b.responses) == 1 {
		s = s.with(fitName, b.responses[0].mean)
	}
	switch root := s.parse("loss", cmp.Or(b.Loss, "squared()")); {
	case root == nil:
	case !isLossName(root, s) && len(b.responses) > 1:
		b.faults.addf("loss", "several responses need a named loss, such as squared or gaussian")
	case !isLossName(root, s):
		b.rowLoss, named.Family = s.expr("loss", root), family.Family{}
	case b.Predict == "":
		b.faults.addf("loss", "a loss such as %s needs predict and y; without them, write a formula for one row's loss", root.Name)
	default:
		// The arguments may use each response's own prediction, as in gaussian(sd = c*fit).
		for i := range b.responses {
			var err error
			r := &b.responses[i]
			if r.loss, err = family.Parse(root, s.with(fitName, cmp.Or(s.Values[fitName], r.mean)).Scope); err != nil {
				b.faults.add("loss", err)
				return
			}
			if b.isMixed() && r.loss.Kind == family.LeastSquares {
				r.loss, _ = family.Named("gaussian")
			}
			b.family = r.loss.Family
			b.supplyScale(r)
		}
		return
	}
	for i := range b.responses {
		b.responses[i].loss = named
	}
}

// isLossName tells a named loss, even a misspelt one, from a formula.
func isLossName(root *formula.Node, s *scope) bool {
	if root.Kind != formula.Name && root.Kind != formula.Call {
		return false
	}
	_, hasFit := s.Values[fitName]
	_, isValue := s.Values[root.Name]
	_, isFunction := graph.Functions()[root.Name]
	if slices.Contains(family.Names(), root.Name) {
		return hasFit || !isFunction && !isValue || root.Kind == formula.Name && !isValue // gamma is a function too.
	}
	_, isNear := suggest.Nearest(root.Name, family.Names())
	return !isValue && !isFunction && (isNear || root.Kind == formula.Name && hasFit)
}

// buildTotal adds up the loss.
func (b *builder) buildTotal() {
	if b.Sigma != "" && !b.family.Precision && !b.family.Kinked {
		b.faults.addf("sigma", "sigma needs a named loss of the residuals, such as squared or huber; a formula can divide by the column itself")
	}
	if b.classes != nil && !b.family.Classes {
		b.faults.addf("y", "the column %q holds text, which only the losses logistic and softmax take; or compare it with a quoted label", b.Y)
	}
	if b.family.Name == "" {
		b.misfit = b.sumOverRows()
	}
	for i := range b.responses {
		if r := &b.responses[i]; b.checkShape(r) && b.family.Name != "" {
			b.misfit = plus(b.misfit, r.loss.Of(b.family.Link.Linear(r.mean), r.y, b.weight, b.count))
		}
	}
	prior := b.prior
	if b.isResidual() && !prior.IsZero() {
		b.dispersion = graph.Const(1).Named("dispersion")
		prior = b.dispersion.Mul(prior)
	}
	if b.total = plus(plus(plus(b.misfit, b.density), b.penalty), prior); len(b.faults) == 0 {
		b.faults.add("loss", b.total.Err())
	}
}

func (b *builder) sumOverRows() graph.Expr {
	e := b.rowLoss
	for _, factor := range []graph.Expr{b.weight, b.count} {
		if !factor.IsZero() {
			e = factor.Mul(e)
		}
	}
	if !b.isPerRow(b.rowLoss) && (b.Weight != "" || b.Frequency != "") {
		b.faults.addf("loss", "a weight or a frequency needs a loss with one value for each row; leave out the sum or mean, and use a column")
	}
	if len(e.Shape()) == 0 {
		return e
	}
	return graph.Sum(e)
}

// checkShape makes sure that a prediction has what the named loss needs for each row.
func (b *builder) checkShape(r *response) bool {
	before := len(b.faults)
	switch shape := r.mean.Shape(); {
	case b.family.Name == "":
	case !b.family.Classes && len(shape) > 0 && !b.isPerRow(r.mean):
		b.faults.addf("predict", "this has shape %v, not one value for each of the %d rows; pick from a list with w[0], or use [x1, x2] @ w", shape, b.table.Rows)
	case !b.family.Classes:
	case len(b.responses) > 1:
		b.faults.addf("y", "softmax takes one y")
	case len(shape) != 2 || shape.Rows() != b.table.Rows:
		b.faults.addf("predict", "softmax needs a list with the logit of each class, such as [0, a1 + b1*x, a2 + b2*x]")
	case b.classes != nil && len(b.classes) != shape.Cols():
		b.faults.addf("predict", "this lists %d logits, and y has %d classes, in the order %q", shape.Cols(), len(b.classes), b.classes)
	}
	return len(b.faults) == before
}

// supplyScale gives a response's loss the scale that was left out.
func (b *builder) supplyScale(r *response) {
	if !r.loss.NeedsScale() {
		return
	}
	name, suffix := b.family.Name+"."+b.family.ScaleName, ""
	if len(b.responses) > 1 {
		suffix = "." + r.name
	}
	switch {
	case b.Sigma != "" && b.family.Precision:
		r.loss.Scale = graph.Const(b.family.Tuning)
		return
	case b.isResidual():
		r.autoScale = cmp.Or(b.responses[0].autoScale, graph.Const(1).Named(name))
	case b.family.Name == "negative_binomial":
		// Counts that vary no more than Poisson's have an infinite theta, but 1/theta then rests on a bound.
		const poisson = 1e-8
		r.autoScale = graph.NewParam(b.family.Name+".alpha"+suffix, 1, graph.Bounds(poisson, math.Inf(1)))
		r.loss.Scale = graph.Const(1).Div(r.autoScale)
	default:
		r.autoScale = graph.NewParam(name+suffix, 1, graph.Positive)
	}
	r.loss.Scale = cmp.Or(r.loss.Scale, r.autoScale)
	if param, isParam := r.autoScale.Param(); isParam {
		b.whole.Values[param.Name] = b.addParam(r.autoScale)
	}
}
