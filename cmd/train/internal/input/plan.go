package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/table"
)

// plan matches the config's formulas to the header of one file, before its rows are read.
type plan struct {
	file      *table.File
	fields    []table.Field // To read.
	spellings []spelling
	faults    []error
	defined   []string // As in Needs, and pi.

	x, y, groupBy                            []*term
	weight, sigma, frequency, where, splitBy *term // Each may be nil.
	inputs, others                           []int // The spellings in the model's own formulas; see Needs.
}

// spelling is a name as the config writes it, and the index of its field.
type spelling struct {
	name  string
	field int
}

// term is an entry of the data section: a bare column, or a formula.
type term struct {
	config.Formula
	name string        // What results call it: its text, less any backticks around a bare column.
	uses []int         // Spellings.
	node *formula.Node // Nil for a bare column, which is uses[0].

	// A formula is compiled once, and bound to the rows of each group.
	scope     *frame.Scope
	program   *graph.Program
	summaries frame.Summaries
}

// A kindRule picks how to read a column from what it appears to hold.
type kindRule func(table.Field) table.Kind

func asNumber(f table.Field) table.Kind {
	if f.Kind == table.Date {
		return table.Date
	}
	return table.Number
}

func asText(table.Field) table.Kind    { return table.Text }
func asFound(f table.Field) table.Kind { return f.Kind }

func asFoundIf(mayBeText bool) kindRule {
	if mayBeText {
		return asFound
	}
	return asNumber
}

// asLabel is for a column that is compared with quoted text.
func asLabel(f table.Field) table.Kind {
	if f.Kind == table.Date {
		return table.Date
	}
	return table.Text
}

func (p *plan) use(name string, found table.Field, kind kindRule) int {
	found.Kind = kind(found)
	return vec.IndexOrAdd(&p.spellings, spelling{name, vec.IndexOrAdd(&p.fields, found)})
}

// field is that of a bare column.
func (p *plan) field(t *term) int { return p.spellings[t.uses[0]].field }

func (p *plan) fail(f config.Formula, err error) *term {
	p.faults = append(p.faults, f.Place(err))
	return nil
}

// column plans an entry that must be a bare column. It is nil if left out or refused.
func (p *plan) column(f config.Formula, kind kindRule) *term {
	t := p.term(f, kind)
	if t != nil && t.node != nil {
		return p.fail(f, errors.New("this must be the name of a column, not a formula"))
	}
	return t
}

// term plans an entry that may be a formula. It is nil if left out or refused.
func (p *plan) term(f config.Formula, kind kindRule) *term {
	if f.IsZero() {
		return nil
	}
	found, notFound := p.file.Find(f.Text)
	if notFound == nil {
		return &term{Formula: f, name: f.Text, uses: []int{p.use(f.Text, found, kind)}}
	}
	node, err := f.Parse()
	if err == nil && node.Kind == formula.Name {
		if found, notFound = p.file.Find(node.Name); notFound == nil {
			return &term{Formula: f, name: node.Name, uses: []int{p.use(node.Name, found, kind)}}
		}
	}
	_, isNearColumn := suggest.Nearest(f.Text, p.names())
	if err != nil && isNearColumn || err == nil && node.Kind == formula.Name {
		return p.fail(f, notFound)
	} else if err != nil {
		return p.fail(f, errors.Join(notFound, err))
	}
	return &term{Formula: f, name: f.Text, node: node, uses: p.columnsOf(node, nil)}
}

// terms plans data.x or data.y.
func (p *plan) terms(formulas []config.Formula, kind kindRule) (terms []*term) {
	for _, f := range formulas {
		t := p.term(f, kind)
		if t != nil && len(t.uses) == 0 && len(t.node.Names()) == 0 { // "x: 0" meant a column, not a constant.
			_, err := p.file.Find(f.Text)
			t = p.fail(f, err)
		}
		terms = append(terms, t)
	}
	return terms
}

// columnNamed finds the column that a name in a formula stands for. A defined name must match it exactly.
func (p *plan) columnNamed(name string) (table.Field, bool) {
	found, err := p.file.Find(name)
	return found, err == nil && (found.Name == name || !slices.Contains(p.defined, name))
}

// columnsOf plans the columns that a formula names. Unknown names are left for the
// building of the formula to report, with their positions.
func (p *plan) columnsOf(node *formula.Node, params []string) (uses []int) {
	for _, name := range node.Names() {
		found, ok := p.columnNamed(name)
		if !ok || slices.Contains(params, name) {
			continue
		}
		if slices.Contains(node.TextNames(), name) {
			uses = append(uses, p.use(name, found, asLabel))
		} else {
			uses = append(uses, p.use(name, found, asNumber))
		}
	}
	return uses
}

// modelColumns plans the columns in formulas of the model, where a name may also be a parameter.
func (p *plan) modelColumns(c *config.Config, formulas []config.Formula, bare kindRule) (uses []int) {
	for _, f := range formulas {
		node, err := formula.Parse(f.Text)
		if found, ok := p.columnNamed(f.Text); ok && !c.Has("params."+f.Text) {
			uses = append(uses, p.use(f.Text, found, bare))
		} else if err == nil {
			uses = append(uses, p.columnsOf(node, c.Params.Names())...)
			for _, name := range node.Names() {
				if c.Has("params."+name) && slices.Contains(p.names(), name) && p.isData(name) {
					p.fail(f, c.Errorf("params."+name, "%q is both a parameter and a column of the data section; rename the parameter", name))
				}
			}
		}
	}
	return uses
}

// isData reports whether the data section reads a column under this name.
func (p *plan) isData(name string) bool {
	return slices.ContainsFunc(p.spellings, func(s spelling) bool { return s.name == name })
}

func (p *plan) names() (names []string) {
	for _, f := range p.file.Fields {
		names = append(names, f.Name)
	}
	return names
}

// labelColumns plans bare columns that are read as text, under the config's own spelling.
func (p *plan) labelColumns(columns []config.Formula) (uses []int) {
	for _, f := range columns {
		if t := p.column(f, asText); t != nil {
			uses = append(uses, vec.IndexOrAdd(&p.spellings, spelling{f.Text, p.field(t)}))
		}
	}
	return uses
}

// uncrossed lists the parts of each entry such as batch:cask that is not itself a column.
func (p *plan) uncrossed(entries []config.Formula) (columns []config.Formula) {
	for _, f := range entries {
		parts := []string{f.Text}
		if outer, inner, isNested := strings.Cut(f.Text, "/"); isNested && !p.has(f.Text) && p.has(outer) && p.has(inner) {
			p.fail(f, fmt.Errorf(`for %s within %s, write [%[2]s, "%[2]s:%[1]s"]`, inner, outer))
			continue
		} else if split := strings.Split(f.Text, ":"); !p.has(f.Text) && !slices.Contains(split, "") {
			parts = split
		}
		for _, f.Text = range parts {
			columns = append(columns, f)
		}
	}
	return columns
}

func (p *plan) has(name string) bool {
	_, err := p.file.Find(strings.Trim(name, "`"))
	return err == nil
}

// allTerms lists the terms that were given.
func (p *plan) allTerms() []*term {
	terms := slices.Concat(p.x, p.y, p.groupBy, []*term{p.weight, p.sigma, p.frequency, p.where, p.splitBy})
	return slices.DeleteFunc(terms, func(t *term) bool { return t == nil })
}

// usesOf adds the spellings of some terms, which may be nil, to uses.
func usesOf(uses []int, terms ...*term) []int {
	for _, t := range terms {
		if t != nil {
			uses = slices.Concat(uses, t.uses)
		}
	}
	return uses
}
