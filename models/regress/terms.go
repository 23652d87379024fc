package regress

import (
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
)

// Terms are the names that formulas may use besides columns and parameters.
type Terms struct {
	// Let names formulas, each of which may use the earlier ones.
	Let []Term `json:"let,omitempty"`
}

// A Term is a formula with a name.
type Term struct {
	Name    string `json:"name"`
	Formula string `json:"formula"`
}

// names lists all that the terms define.
func (t Terms) names() (names []string) {
	for _, term := range t.Let {
		names = append(names, term.Name)
	}
	return names
}

// rewritten is a copy with each formula changed.
func (t Terms) rewritten(change func(string) string) Terms {
	t.Let = slices.Clone(t.Let)
	for i := range t.Let {
		t.Let[i].Formula = change(t.Let[i].Formula)
	}
	return t
}

func (t Terms) formulas() (formulas []string) {
	t.rewritten(func(text string) string {
		formulas = append(formulas, text)
		return text
	})
	return formulas
}

// Needed gives those of the terms that a formula uses, directly or through others.
func (t Terms) Needed(text string) Terms {
	used := map[string]bool{}
	for before := -1; before != len(used); {
		before = len(used)
		for _, text := range append(t.only(used).formulas(), text) {
			if root, err := formula.Parse(text); err == nil {
				for _, name := range root.Names() {
					used[name] = true
				}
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
	return kept
}

// defineTerms puts the terms in scope.
func (s *scope) defineTerms(terms Terms) {
	for _, term := range terms.Let {
		s.define("let."+term.Name, term.Name, s.build("let."+term.Name, term.Formula))
	}
}

// borrowTerms puts in scope the terms whose faults another scope reports. One that cannot be built
// here is a fault only where it is used.
func (s *scope) borrowTerms(terms Terms) {
	for _, term := range terms.Let {
		e, err := frame.Build(term.Formula, s.Scope)
		if causes := formula.Errors(err); len(causes) > 0 {
			e = graph.Invalid(fmt.Errorf("%s cannot be used here: %w", term.Name, causes[0].Err))
		}
		s.Values[term.Name] = e
	}
}
