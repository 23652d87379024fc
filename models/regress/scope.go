package regress

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/models/regress/internal/levels"
)

// A parameter is one that formulas can name.
type parameter struct {
	graph.Expr
	name    string
	per     string // The column that levels belong to, if the parameter has a value for each.
	levels  []string
	effects []effect
}

// A scope builds formulas over a table. Fitting and predicting share it, so that both read a formula alike.
type scope struct {
	formula.Scope
	rows    graph.Expr // An input that gives a recurrence its number of rows; zero until one needs it.
	params  []parameter
	columns *frame.Scope
	table   *frame.Table
	faults  *faults
	advises bool            // Faults may be mended by changing the parameters.
	named   map[string]bool // All the names that formulas have used.
}

// newScope has the columns and the parameters. In a scope by row, a parameter with levels stands
// for its value on each row; otherwise, for the list of its values.
func newScope(columns *frame.Scope, data *frame.Table, params []parameter, byRow bool, faults *faults) *scope {
	s := &scope{Scope: columns.Formula(nil), params: params, columns: columns, table: data, faults: faults, named: map[string]bool{}}
	s.Levels = map[string]func(string) (graph.Expr, error){}
	for _, p := range params {
		s.Values[p.name] = p.Expr
		if byRow {
			s.Values[p.name] = p.onRows(columns)
		}
		if p.per == "" {
			continue
		}
		s.Levels[p.name] = func(label string) (graph.Expr, error) {
			spelled, _ := frame.Strings(p.per, []string{label}).Respelled(p.levels) // One in doubt stays unknown.
			level := slices.Index(p.levels, spelled.Labels[0])
			if level < 0 {
				return graph.Expr{}, fmt.Errorf("column %q has no level %q%s", p.per, label, suggest.Hint(label, p.levels))
			}
			return p.At(level), nil
		}
	}
	return s
}

// onRows is the parameter's value on each row.
func (p parameter) onRows(columns *frame.Scope) graph.Expr {
	value := p.Expr
	if p.per != "" {
		value = p.Gather(levels.Index(columns, p.per, p.levels, false))
	}
	for _, e := range p.effects {
		if e.spread.IsZero() { // A predictor gives a new level no deviation.
			e.values = graph.Concat(e.values, graph.Const(0))
		}
		value = value.Add(e.values.Gather(e.places(columns)))
	}
	return value
}

// with is a copy of s that has one more name.
func (s *scope) with(name string, value graph.Expr) *scope {
	wider := *s
	wider.Values = maps.Clone(s.Values)
	wider.Values[name] = value
	return &wider
}

// parse reads a field. Text that is a name in scope is that name, however it is spelled. It gives nil after a fault.
func (s *scope) parse(field, text string) *formula.Node {
	if _, isName := s.Values[text]; isName {
		text = formula.Quote(text)
	}
	root, err := formula.Parse(text)
	if s.faults.add(field, err); err != nil {
		return nil
	}
	for _, name := range root.Names() {
		s.named[name] = true
	}
	return root
}

// expr builds a node of a field. After a fault it gives a constant, so that no later fault echoes that one.
func (s *scope) expr(field string, n *formula.Node) graph.Expr {
	if n == nil {
		return graph.Const(1)
	}
	e, err := n.Expr(s.Scope)
	if s.faults.add(field, s.advised(n, err)); err != nil {
		return graph.Const(1)
	}
	return e
}

// advised adds a way out to the fault of an unknown name, or of text that is used as a number.
func (s *scope) advised(root *formula.Node, err error) error {
	for _, fault := range formula.Errors(err) {
		root.Walk(func(n *formula.Node) bool {
			if n.Kind != formula.Name || n.Offset != fault.Offset {
				return true
			}
			if _, isKnown := s.Values[n.Name]; !isKnown && s.advises && !strings.Contains(fault.Err.Error(), ";") {
				fault.Err = fmt.Errorf("%w; if it is to be fitted, list it under params", fault.Err)
			} else if isKnown && s.advises && strings.Contains(fault.Err.Error(), "holds text") {
				fault.Err = fmt.Errorf("%w, or give a parameter a value for each level with per: %s", fault.Err, n.Source)
			}
			return false
		})
	}
	return err
}

func (s *scope) build(field, text string) graph.Expr { return s.expr(field, s.parse(field, text)) }

// define adds a name that must be new.
func (s *scope) define(field, name string, value graph.Expr) {
	if _, taken := s.Values[name]; taken {
		s.faults.addf(field, "%q is already a column, a parameter or a term; give this another name", name)
	}
	s.Values[name] = value
}
