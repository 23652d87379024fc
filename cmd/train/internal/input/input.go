// Package input carries out a config's data section: it reads the columns that the formulas name,
// splits the rows into groups, and prepares each group for a fit.
package input

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/saved"
	"github.com/gradfit/gradfit/table"
)

// Needs is what a type of model wants read, besides the columns that the data section names.
type Needs struct {
	Inputs  []config.Formula // Formulas whose columns both fitting and predicting need.
	Others  []config.Formula // Formulas whose columns only fitting needs.
	Levels  []config.Formula // Columns, read as text, that both need.
	Crossed []config.Formula // Like Levels, but a:b stands for the columns a and b.
	Labels  []config.Formula // Columns, read as text, that only fitting needs.
	Versus  []config.Formula // If given, data.versus supplies the columns of these in place of data.x.

	// Defined are the names that the model gives to its own terms. They do not stand for a column whose name differs in case.
	Defined []string
	// Keys lists those of data.sigma, frequency, exclude and curve_by that the type honours. The others are refused.
	Keys []string

	TextX, TextY, TextInputs bool // A bare column in data.x, data.y or Inputs is read as the kind that it has, which may be text.
	KeepMissing              bool // A bare column of data.x may lack values, unless the config sets data.missing.
	Weighted                 bool // Predicting reads data.weight and data.sigma, if the rows have them.
	Inverse                  bool // The saved model also finds x from y.

	// DefaultX picks the columns when data.x is left out. It sees all those that data.exclude and other keys have
	// not taken, on the rows that data.where keeps, in all groups. It has a second table if there is a second sample to compare.
	DefaultX func(first, second *table.Table) (Choice, error)
	// Also picks by name the other columns that each dataset's Table is to have when data.x is given. It may be nil.
	Also func(name string) bool
}

// Choice is the answer of [Needs.DefaultX].
type Choice struct {
	X        []string
	Presence []string // Those of X in which it matters only whether a row has a value.
	Also     []string // Other columns that each dataset's Table is to have.
	Warnings []string
}

// ErrNoRows marks a group that the user left out, which is no failure.
var ErrNoRows = errors.New("no row is left")

// Data is the files of a config, read and split into groups.
type Data struct {
	Groups   []frame.Group // One with no key, if the config has no group_by.
	GroupBy  []string
	Warnings []string
	Presence []string // As in Choice.

	needs          Needs
	source, versus *source                    // Each may be nil.
	versusRows     map[string]frame.Selection // By the ID of the group's key.
	reference      *Dataset                   // The whole first sample, if it has none of the second's groups.
}

// Read reads the data of a config, which may have none.
func Read(c *config.Config, needs Needs, stdin io.Reader) (*Data, error) {
	d := &Data{needs: needs, Groups: []frame.Group{{}}}
	if len(c.Data.Paths) == 0 {
		return d, nil
	}
	var faults []error
	for _, key := range []string{"sigma", "frequency", "exclude", "curve_by"} {
		if c.Has("data."+key) && !slices.Contains(needs.Keys, key) {
			faults = append(faults, c.Errorf("data."+key, "data.%s does not work with this model of type %s", key, c.Model.Type))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	if err := d.read(c, stdin); err != nil {
		return nil, err
	}
	return d, d.group(c)
}

func (d *Data) warn(warnings ...string) {
	for _, warning := range warnings {
		vec.IndexOrAdd(&d.Warnings, warning)
	}
}

func (d *Data) read(c *config.Config, stdin io.Reader) (err error) {
	if d.source, err = openFirst(c, d.needs, stdin); err != nil {
		return err
	}
	defer d.source.file.Close()
	if c.Data.Versus != "" {
		if d.versus, err = openVersus(c, d.needs, stdin); err != nil {
			return err
		}
		defer d.versus.file.Close()
	}
	d.source.planGroups(d.versus)
	choosesX := len(c.Data.X) == 0 && d.needs.DefaultX != nil
	if choosesX {
		d.source.planCandidates(nil)
		if d.comparesColumns() {
			d.versus.planCandidates(d.source)
		}
	}
	for _, s := range d.sources() {
		if !choosesX && d.needs.Also != nil {
			s.planAlso()
		}
		if err := s.read(); err != nil {
			return err
		}
		if err := s.compile(); err != nil {
			return err
		}
		d.warn(slices.Concat(s.file.Notes, s.warnings)...)
	}
	if d.versus != nil {
		if err := d.versus.spellAs(d.source); err != nil {
			return err
		}
	}
	if choosesX {
		return d.chooseX(c)
	}
	return nil
}

func (d *Data) sources() []*source {
	return slices.DeleteFunc([]*source{d.source, d.versus}, func(s *source) bool { return s == nil })
}

// comparesColumns reports whether a second file supplies the columns of data.x too.
func (d *Data) comparesColumns() bool { return d.versus != nil && d.needs.Versus == nil }

func (d *Data) group(c *config.Config) (err error) {
	d.Groups, d.GroupBy = d.source.groups(), texts(d.source.groupBy)
	if d.versus != nil {
		if d.versus.groupBy != nil && (d.GroupBy == nil || d.comparesColumns() && !d.sharesAGroup()) {
			if d.GroupBy != nil {
				d.warn(fmt.Sprintf("the two files have no group in common, so each group of %s is compared with the whole of %s", d.versus.file.Name, d.source.file.Name))
			}
			if d.reference, err = d.source.prepare(frame.All(d.source.table.Rows)); err != nil {
				return err
			}
			d.warn(d.reference.Warnings...)
			d.Groups, d.GroupBy, d.reference.Warnings = nil, texts(d.versus.groupBy), nil
		}
		d.matchVersus()
	}
	if c.Data.Missing == "drop" {
		d.Groups = slices.DeleteFunc(d.Groups, func(g frame.Group) bool {
			isUnnamed := slices.Contains(g.Key, "")
			if isUnnamed {
				rows := g.Rows.Len() + d.versusRows[g.Key.ID()].Len()
				d.warn(fmt.Sprintf("dropped %s with no value for data.group_by (group %q)", suggest.Count(rows, "row"), g.Key))
			}
			return isUnnamed
		})
	}
	return nil
}

func (d *Data) sharesAGroup() bool {
	known := d.groupIDs()
	return slices.ContainsFunc(d.versus.groups(), func(g frame.Group) bool { return known[g.Key.ID()] })
}

func (d *Data) groupIDs() map[string]bool {
	known := map[string]bool{}
	for _, g := range d.Groups {
		known[g.Key.ID()] = true
	}
	return known
}

// matchVersus pairs the groups of the two files. One that only the second has is listed too.
func (d *Data) matchVersus() {
	d.versusRows = map[string]frame.Selection{}
	known := d.groupIDs()
	for _, g := range d.versus.groups() {
		if d.versusRows[g.Key.ID()] = g.Rows; !known[g.Key.ID()] {
			d.Groups = append(d.Groups, frame.Group{Key: g.Key})
		}
	}
}

// HasReference reports whether each group of the second sample is compared with the whole of the first.
func (d *Data) HasReference() bool { return d.reference != nil }

// Tables lists the columns that were read, from no file, one or two.
func (d *Data) Tables() (tables []*table.Table) {
	for _, s := range d.sources() {
		tables = append(tables, s.table)
	}
	return tables
}

// First is the only dataset, or the first usable group. It looks at every group, not only those
// of a shard, so that all shards build the same model.
func (d *Data) First() (*Dataset, error) {
	if d.source == nil {
		return &Dataset{Table: new(table.Table)}, nil
	}
	var usable *Dataset
	fault := fmt.Errorf("%s: %w", d.source.file.Name, ErrNoRows)
	for i, g := range d.Groups {
		set, err := d.Prepare(g)
		switch {
		case err == nil && set.Rows > 1: // A lone row is a poor pattern for the others.
			return set, nil
		case err == nil && usable == nil:
			usable = set
		case err != nil && (i == 0 || errors.Is(fault, ErrNoRows)):
			fault = err
		}
	}
	if usable == nil {
		return nil, fault
	}
	return usable, nil
}

// Prepare treats a group just as it would a file of that group's rows alone.
func (d *Data) Prepare(g frame.Group) (set *Dataset, err error) {
	switch {
	case d.reference != nil:
		set = new(*d.reference)
	case g.Rows.Len() == 0:
		return nil, fmt.Errorf("%s has no row of this group", d.source.file.Name)
	default:
		set, err = d.source.prepare(g.Rows)
	}
	if err != nil || d.versus == nil {
		return set, err
	}
	rows, ok := d.versusRows[g.Key.ID()]
	if !ok {
		return nil, fmt.Errorf("%s has no row of this group", d.versus.file.Name)
	}
	if set.Versus, err = d.versus.prepare(rows); err != nil && d.reference == nil {
		return nil, errors.New(err.Error()) // Not ErrNoRows: the first sample does have some.
	} else if err != nil {
		return nil, err
	}
	set.Warnings = slices.Concat(set.Warnings, set.Versus.Warnings)
	return set, nil
}

// Describe is model.json without its fits: how to read new rows.
func (d *Data) Describe(modelType string) saved.Model {
	m, s := saved.Model{Type: modelType, GroupBy: d.GroupBy}, d.source
	if s == nil {
		return m
	}
	fields := func(uses []int) (list []saved.Field) {
		for _, use := range uses {
			kind := s.fields[s.spellings[use].field].Kind
			vec.IndexOrAdd(&list, saved.Field{Name: s.spellings[use].name, Text: kind == table.Text, Date: kind == table.Date})
		}
		for _, name := range d.GroupBy {
			vec.IndexOrAdd(&list, saved.Field{Name: name, Text: true})
		}
		return list
	}
	m.X, m.Y, m.Weight, m.Sigma = texts(s.x), texts(s.y), s.data.Weight.Text, s.data.Sigma.Text
	if m.Inputs, m.KeepsMissing = fields(s.predictors()), s.keepsMissing; d.needs.Inverse {
		m.InverseInputs = fields(usesOf(nil, s.y...))
		vec.IndexOrAdd(&m.InverseInputs, saved.Field{Name: "y"})
	}
	return m
}

func texts(terms []*term) (list []string) {
	for _, t := range terms {
		list = append(list, t.name)
	}
	return list
}
