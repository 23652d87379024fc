package job

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
)

// setup is a config with its data read and its model built.
type setup struct {
	*config.Config
	first *dataset // The only dataset, or the first usable group.

	model          model
	source, versus *source // Each may be nil.
	groups         []group
	versusRows     map[string]selection // By the group's key.
	params         map[string]graph.Expr

	mutex    sync.Mutex
	warnings []string
}

func newSetup(c *config.Config, stdin io.Reader) (*setup, error) {
	s, kind := &setup{Config: c, first: &dataset{}, groups: []group{{}}}, modelTypes[c.Model.Type]
	var n needs
	if kind.needs != nil {
		n = kind.needs(c)
	}
	if c.Data.Path != "" {
		if err := s.read(n, stdin); err != nil {
			return nil, err
		}
		if err := s.findFirst(); err != nil {
			return nil, err
		}
	}
	s.makeParams()
	var err error
	s.model, err = kind.setUp(s)
	return s, err
}

// warn may be called side by side, and drops a repeat.
func (s *setup) warn(format string, args ...any) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	indexOrAdd(&s.warnings, fmt.Sprintf(format, args...))
}

func (s *setup) isGrouped() bool { return len(s.Data.GroupBy) > 0 }

func keyID(key []string) string { return fmt.Sprintf("%q", key) }

func (s *setup) read(n needs, stdin io.Reader) (err error) {
	if s.source, err = readFirst(s.Config, n, stdin, s.warn); err != nil {
		return err
	}
	if s.groups = s.source.groups; s.Data.Versus != "" {
		if s.versus, err = readVersus(s.Config, n, s.source, stdin); err != nil {
			return err
		}
		s.matchVersus()
	}
	if s.Data.Missing == "drop" {
		s.groups = slices.DeleteFunc(s.groups, func(g group) bool {
			isUnnamed := slices.Contains(g.key, "")
			if isUnnamed {
				s.warn("dropped %s with no value for data.group_by (group %q)", count(g.rows.len(), "row"), groupName(g.key))
			}
			return isUnnamed
		})
	}
	return nil
}

// matchVersus pairs the groups of the two files. One that only the second has is listed too, to fail by name.
func (s *setup) matchVersus() {
	s.versusRows = map[string]selection{}
	known := map[string]bool{}
	for _, g := range s.groups {
		known[keyID(g.key)] = true
	}
	for _, g := range s.versus.groups {
		if s.versusRows[keyID(g.key)] = g.rows; !known[keyID(g.key)] {
			s.groups = append(s.groups, group{key: g.key})
		}
	}
}

// findFirst looks at every group, not only those of a shard, so that all shards build the same model.
func (s *setup) findFirst() error {
	var usable *dataset
	fault := fmt.Errorf("%s: %w", s.source.file.Name, errNoRows)
	for i, g := range s.groups {
		d, err := s.prepare(g)
		if err == nil && (usable == nil || d.rows > 1) { // A lone row is a poor pattern for the others.
			if usable = d; d.rows > 1 {
				break
			}
		} else if err != nil && (i == 0 || errors.Is(fault, errNoRows)) {
			fault = err
		}
	}
	if usable == nil {
		return fault
	}
	s.first = usable
	return nil
}

func (s *setup) prepare(g group) (*dataset, error) {
	if s.isGrouped() && g.rows.len() == 0 {
		return nil, fmt.Errorf("%s has no row of this group", s.source.file.Name)
	}
	d, err := s.source.prepare(g.rows)
	if err != nil || s.versus == nil {
		return d, err
	}
	rows, ok := s.versusRows[keyID(g.key)]
	if !ok {
		return nil, fmt.Errorf("%s has no row of this group", s.versus.file.Name)
	}
	if d.versus, err = s.versus.prepare(rows); err != nil {
		return nil, errors.New(err.Error()) // Not errNoRows: the first sample does have some.
	}
	d.warnings = append(d.warnings, d.versus.warnings...)
	return d, nil
}

// dataset prepares a group for the model that was built over s.first.
func (s *setup) dataset(g group) (*dataset, error) {
	if !s.isGrouped() {
		return s.first, nil
	}
	d, err := s.prepare(g)
	if err != nil {
		return nil, err
	}
	if d.with = rebind(s.first.leaves, d.leaves); d.versus != nil {
		d.with = append(d.with, rebind(s.first.versus.leaves, d.versus.leaves)...)
	}
	return d, nil
}

// scope is a fresh scope of the parameters and the columns of s.first or s.first.versus.
func (s *setup) scope(d *dataset) formula.Scope {
	scope := formula.Scope{Values: map[string]graph.Expr{}}
	if d != nil && d.source != nil {
		scope = d.source.scope(d.source.modelUses(), d.leaves)
	}
	maps.Copy(scope.Values, s.params)
	return scope
}

// expr builds a column or a formula of the model over s.first.
func (s *setup) expr(f config.Formula) (graph.Expr, error) { return buildIn(s.scope(s.first), f) }

func buildIn(scope formula.Scope, f config.Formula) (graph.Expr, error) {
	if e, ok := scope.Values[f.Text]; ok {
		return e, f.Place(e.Err())
	}
	e, err := formula.Build(f.Text, scope)
	return e, f.Place(err)
}
