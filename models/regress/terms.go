package regress

import (
	"slices"

	"github.com/gradfit/gradfit/graph/formula"
)

// Terms are the names that formulas may use besides columns and parameters.
type Terms struct {
	// Let names formulas. Each may use the earlier ones, and the states of ODE and Recur.
	Let []Term `json:"let,omitempty"`
	ODE *ODE   `json:"ode,omitempty"`
	// Recur carries states down the rows, in the table's order.
	Recur []Recurrence `json:"recur,omitempty"`
	// Series is a column, for each level of which ODE and Recur start afresh.
	Series string `json:"series,omitempty"`
}

// A Term is a formula with a name.
type Term struct {
	Name    string `json:"name"`
	Formula string `json:"formula"`
}

// An ODE is a system of ordinary differential equations. Each state stands for its value at the row's time.
type ODE struct {
	// Time is a column or a term. In a rate its name is the running time, while any other column holds
	// a row's value until the next row.
	Time string `json:"time"`
	// From is the time of the initial values. Empty means each series' least time.
	From   string  `json:"from,omitempty"`
	States []State `json:"states"`
}

// A State is one unknown of an ODE. If Initial names columns, a series takes them from its first row.
type State struct {
	Name    string `json:"name"`
	Initial string `json:"initial"`
	Rate    string `json:"rate"`
}

// A Recurrence is a state that is Initial on a series' first row, and Next on the row after each.
type Recurrence struct {
	Name    string `json:"name"`
	Initial string `json:"initial"`
	Next    string `json:"next"`
}

// each visits every formula that is given.
func (t Terms) each(visit func(field string, text *string)) {
	for i, term := range t.Let {
		visit("let."+term.Name, &t.Let[i].Formula)
	}
	if t.ODE != nil {
		if visit("ode.time", &t.ODE.Time); t.ODE.From != "" {
			visit("ode.from", &t.ODE.From)
		}
		for i, state := range t.ODE.States {
			visit("ode.states."+state.Name+".initial", &t.ODE.States[i].Initial)
			visit("ode.states."+state.Name+".rate", &t.ODE.States[i].Rate)
		}
	}
	for i, state := range t.Recur {
		visit("recur."+state.Name+".initial", &t.Recur[i].Initial)
		visit("recur."+state.Name+".next", &t.Recur[i].Next)
	}
}

func (t Terms) formulas() (formulas []string) {
	t.each(func(_ string, text *string) { formulas = append(formulas, *text) })
	return formulas
}

// rewritten is a copy with each formula changed.
func (t Terms) rewritten(change func(string) string) Terms {
	if t.Let, t.Recur = slices.Clone(t.Let), slices.Clone(t.Recur); t.ODE != nil {
		t.ODE = &ODE{t.ODE.Time, t.ODE.From, slices.Clone(t.ODE.States)}
	}
	t.each(func(_ string, text *string) { *text = change(*text) })
	return t
}

func (t Terms) odeStates() (names []string) {
	for i := 0; t.ODE != nil && i < len(t.ODE.States); i++ {
		names = append(names, t.ODE.States[i].Name)
	}
	return names
}

func (t Terms) recurStates() (names []string) {
	for _, state := range t.Recur {
		names = append(names, state.Name)
	}
	return names
}

// Names lists all that the terms define.
func (t Terms) Names() []string {
	names := append(t.odeStates(), t.recurStates()...)
	for _, term := range t.Let {
		names = append(names, term.Name)
	}
	return names
}

func namesIn(text string) []string {
	root, err := formula.Parse(text)
	if err != nil {
		return nil
	}
	return root.Names()
}

// neededBy gives those of the terms that a formula uses, directly or through others.
func (t Terms) neededBy(text string) Terms {
	if t.Let == nil && t.ODE == nil && t.Recur == nil {
		return Terms{}
	}
	used := map[string]bool{}
	for before := -1; before != len(used); {
		before = len(used)
		for _, text := range append(t.only(used).formulas(), text) {
			for _, name := range namesIn(text) {
				used[name] = true
			}
		}
	}
	return t.only(used)
}

func (t Terms) only(names map[string]bool) (kept Terms) {
	for _, term := range t.Let {
		if names[term.Name] {
			kept.Let = append(kept.Let, term)
		}
	}
	isNamed := func(name string) bool { return names[name] }
	if slices.ContainsFunc(t.odeStates(), isNamed) {
		kept.ODE, kept.Series = t.ODE, t.Series
	}
	if slices.ContainsFunc(t.recurStates(), isNamed) {
		kept.Recur, kept.Series = t.Recur, t.Series
	}
	return kept
}

// splitLet divides some terms into those that use any of the names, directly or through one another, and the rest.
func splitLet(terms []Term, names []string) (users, rest []Term) {
	for _, term := range terms {
		if slices.ContainsFunc(namesIn(term.Formula), func(name string) bool { return slices.Contains(names, name) }) {
			users, names = append(users, term), append(slices.Clip(names), term.Name)
		} else {
			rest = append(rest, term)
		}
	}
	return users, rest
}
