package regress

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/models/regress/internal/levels"
)

// buildSources builds the responses and weights from the columns, and the inputs that stand for them in the loss.
func (b *builder) buildSources() {
	s := newScope(b.columns, b.table, nil, true, &b.faults)
	s.named = b.byRow.named
	var sources []graph.Expr
	if b.classes = b.levels[b.Y]; b.classes != nil {
		s.Values[b.Y] = levels.Index(b.columns, b.Y, b.classes, false)
	}
	if b.Y != "" && b.Predict != "" {
		for _, item := range items(s.parse("y", b.Y)) {
			name := b.Y
			if item != nil && item.Kind == formula.Name {
				name = item.Name
			} else if item != nil {
				name = item.Source
			}
			sources, b.responses = append(sources, s.expr("y", item)), append(b.responses, response{name: name, y: b.input(name)})
		}
	}
	for _, field := range [][2]string{{"weight", b.Weight}, {"sigma", b.Sigma}} {
		if field[1] != "" {
			sources, b.weight = append(sources, s.build(field[0], field[1])), b.input(field[0])
		}
	}
	if b.Frequency != "" || b.Intervals == Bootstrap {
		b.count = b.input("frequency")
	}
	if b.Frequency != "" {
		sources, b.frequency = append(sources, s.build("frequency", b.Frequency)), b.input("frequency")
		b.byRow.Functions = b.countingFunctions()
		b.whole.Functions = b.byRow.Functions
	}
	b.sources = newEvaluator(sources...)
}

// countingFunctions are sum and mean, in which a row counts as often as its frequency says.
func (b *builder) countingFunctions() map[string]graph.Function {
	functions, frequency, rows := map[string]graph.Function{}, b.frequency, b.table.Rows
	for name, divisor := range map[string]graph.Expr{"sum": graph.Const(1), "mean": graph.Sum(frequency)} {
		functions[name] = graph.Function{Arity: 1, Apply: func(args ...graph.Expr) graph.Expr {
			if x := args[0]; slices.Equal(x.Shape(), graph.Shape{rows}) && len(graph.Inputs(x)) > 0 {
				return graph.Dot(frequency, x).Div(divisor)
			}
			plain, _ := formula.Build(name+"(x)", formula.Scope{Values: map[string]graph.Expr{"x": args[0]}})
			return plain
		}}
	}
	return functions
}
