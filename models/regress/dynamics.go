package regress

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
)

// defineTerms puts the terms in scope, each as soon as the states that it uses are, and gives the ODE's time.
// The origins are as in [Predictor].
func (s *scope) defineTerms(t Terms, origins map[string]float64) (time graph.Expr) {
	afterRecur, beforeRecur := splitLet(t.Let, t.recurStates())
	afterODE, first := splitLet(beforeRecur, t.odeStates())
	var options []graph.LoopOption
	if t.Series != "" {
		labels := s.columns.Input(t.Series, "series", func(c frame.Column) ([]float64, error) {
			codes := make([]float64, c.Len())
			for row, code := range frame.MergeBooleans(c.AsText()).Codes {
				codes[row] = float64(code)
			}
			return codes, nil
		})
		if s.faults.add("series", labels.Err()); labels.Err() == nil {
			s.named[t.Series], options = true, append(options, graph.Series(labels))
		}
	}
	s.defineLet(first)
	if t.ODE != nil {
		time = s.defineODE(t, beforeRecur, origins, options)
	}
	s.defineLet(afterODE)
	if t.Recur != nil {
		s.defineRecur(t, afterRecur, options)
	}
	s.defineLet(afterRecur)
	return time
}

func (s *scope) defineLet(terms []Term) {
	for _, term := range terms {
		s.define("let."+term.Name, term.Name, s.build("let."+term.Name, term.Formula))
	}
}

// inside is the scope of a loop's body, where some names have the values of one step, and so the terms
// that use them. Those terms' faults are reported where they are defined outside.
func (s *scope) inside(names []string, values []graph.Expr, terms []Term) *scope {
	body := *s
	body.Values, body.faults = maps.Clone(s.Values), new(faults)
	for i, name := range names {
		body.Values[name] = values[i]
	}
	users, _ := splitLet(terms, names)
	for _, term := range users {
		if !slices.Contains(names, term.Name) {
			body.Values[term.Name] = body.build("", term.Formula)
		}
	}
	body.faults = s.faults
	return &body
}

// defineStates names the results of a loop.
func (s *scope) defineStates(field, prefix string, names []string, states []graph.Expr, faultsBefore int) {
	for i, name := range names {
		if err := states[i].Err(); err != nil {
			if states[i] = graph.Const(1); len(*s.faults) == faultsBefore {
				s.faults.add(field, err)
			}
		}
		s.define(prefix+name, name, states[i])
	}
}

func (s *scope) defineODE(t Terms, terms []Term, origins map[string]float64, options []graph.LoopOption) graph.Expr {
	before, root := len(*s.faults), s.parse("ode.time", t.ODE.Time)
	time, names := s.expr("ode.time", root), t.odeStates()
	if len(*s.faults) == before && len(time.Shape()) != 1 {
		s.faults.addf("ode.time", "the time must be a column, with a value for each row")
	}
	if names == nil {
		s.faults.addf("ode.states", "an ODE needs a state")
		return time
	}
	if t.ODE.From != "" {
		options = append(slices.Clip(options), graph.From(s.build("ode.from", t.ODE.From)))
	} else if times, err := time.Value(); origins != nil && err == nil && len(*s.faults) == before {
		labels, err := seriesLabels(s.table, t.Series, slices.Sorted(maps.Keys(origins)))
		s.faults.add("series", err)
		least := leastTimes(times.Data, labels)
		maps.Copy(least, origins)
		for row := range times.Data {
			times.Data[row] = least[labels(row)]
		}
		options = append(slices.Clip(options), graph.From(times.Expr()))
	}
	var initial []graph.Expr
	for _, state := range t.ODE.States {
		initial = append(initial, s.build("ode.states."+state.Name+".initial", state.Initial))
	}
	carried := s.carried(t, terms)
	for _, name := range carried {
		initial = append(initial, s.Values[name])
	}
	states := graph.ODE(time, initial, func(now graph.Expr, state []graph.Expr) (rates []graph.Expr) {
		names := slices.Concat(names, carried)
		if root != nil && root.Kind == formula.Name {
			names, state = append(slices.Clip(names), root.Name), append(slices.Clip(state), now)
		}
		body := s.inside(names, state, terms)
		for _, state := range t.ODE.States {
			rates = append(rates, body.build("ode.states."+state.Name+".rate", state.Rate))
		}
		return append(rates, slices.Repeat([]graph.Expr{graph.Const(0)}, len(carried))...)
	}, options...)
	s.defineStates("ode", "ode.states.", names, states, before)
	return time
}

// carried names the parameters that an ODE takes as states with a rate of 0: those that are random by series, and
// the numbers that share a term with them. As values on each row they would be differentiated an interval at a time
// in every state, and the three derivatives that random effects need would take thousands of states.
func (s *scope) carried(t Terms, terms []Term) (names []string) {
	var inRates, beside []string
	for _, state := range t.ODE.States {
		inRates = append(inRates, namesIn(state.Rate)...)
	}
	for _, term := range slices.Backward(terms) {
		if slices.Contains(inRates, term.Name) {
			inRates = append(inRates, namesIn(term.Formula)...)
		}
	}
	isSteady := func(p parameter) bool {
		return slices.Contains(inRates, p.name) && (len(p.Shape()) == 0 || p.per != "" && p.per == t.Series) &&
			!slices.ContainsFunc(p.effects, func(e effect) bool { return e.column != t.Series })
	}
	for _, p := range s.params {
		if p.effects != nil && isSteady(p) {
			names = append(names, p.name)
		}
	}
	users, _ := splitLet(terms, names)
	for _, term := range users {
		beside = append(beside, namesIn(term.Formula)...)
	}
	for _, p := range s.params {
		if p.effects == nil && isSteady(p) && slices.Contains(beside, p.name) {
			names = append(names, p.name)
		}
	}
	return names
}

func (s *scope) defineRecur(t Terms, terms []Term, options []graph.LoopOption) {
	before, names := len(*s.faults), t.recurStates()
	var initial []graph.Expr
	for _, state := range t.Recur {
		initial = append(initial, s.build("recur."+state.Name+".initial", state.Initial))
	}
	if s.rows = graph.Vector(make([]float64, s.table.Rows)); s.table.Rows == 0 {
		s.faults.addf("recur", "a recurrence needs rows of data to run down")
	}
	states := graph.Scan(s.rows, initial, func(state []graph.Expr) (next []graph.Expr) {
		body := s.inside(names, state, terms)
		for _, state := range t.Recur {
			next = append(next, body.build("recur."+state.Name+".next", state.Next))
		}
		return next
	}, options...)
	s.defineStates("recur", "recur.", names, states, before)
}

// borrowTerms puts in scope the terms that the scope by row has defined, and reported the faults of.
// One that cannot be built here is a fault only where it is used.
func (s *scope) borrowTerms(t Terms, byRow *scope) {
	for _, name := range append(t.odeStates(), t.recurStates()...) {
		s.Values[name] = byRow.Values[name]
	}
	for _, term := range t.Let {
		e, err := frame.Build(term.Formula, s.Scope)
		if causes := formula.Errors(err); len(causes) > 0 {
			e = graph.Invalid(fmt.Errorf("%s cannot be used here: %w", term.Name, causes[0].Err))
		}
		s.Values[term.Name] = e
	}
}

// seriesLabels gives each row's series. Without a column all rows are one.
func seriesLabels(data *frame.Table, series string, known []string) (func(row int) string, error) {
	c, err := data.Find(series, false)
	if series == "" || err != nil {
		return func(int) string { return "" }, nil //nolint:nilerr // A missing column is reported where the series is built.
	}
	c, err = frame.MergeBooleans(c).Respelled(known)
	return func(row int) string { return c.Labels[c.Codes[row]] }, err
}

func leastTimes(times []float64, labels func(row int) string) map[string]float64 {
	least := map[string]float64{}
	for row, time := range times {
		if earlier, ok := least[labels(row)]; !ok || time < earlier {
			least[labels(row)] = time
		}
	}
	return least
}
