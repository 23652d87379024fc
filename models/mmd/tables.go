package mmd

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/roles"
)

// tableSamples are two tables, read as numbers.
type tableSamples struct {
	samples
	names   []string
	labels  [][]string // For each column of text, the label of each code.
	leftOut []string   // Notes on the choice of columns.
}

// fromTables chooses and encodes the columns of two tables, and finds which rows belong together.
func (m Model) fromTables(first, second *frame.Table) (ts tableSamples, err error) {
	if first == nil || second == nil {
		return ts, errors.New("mmd: a table is nil")
	}
	if err := checkRows([2]string{first.Name, second.Name}, [2]int{first.Rows, second.Rows}); err != nil {
		return ts, err
	}
	choice := Choice{X: m.X, Presence: m.Presence}
	if m.X == nil {
		if choice, err = m.Choose(first, second); err != nil {
			return ts, err
		}
	} else if m.Exclude != nil {
		return ts, errors.New("mmd: Exclude applies to the default columns, so it does not go with X")
	}
	if len(choice.X) == 0 {
		return ts, fmt.Errorf("mmd: %s has no column to compare", first.Name)
	}
	if err := m.check(len(choice.X)); err != nil {
		return ts, err
	}
	ts.names, ts.labels, ts.leftOut = choice.X, make([][]string, len(choice.X)), choice.Notes
	var tables [2]graph.Array
	for i, t := range []*frame.Table{first, second} {
		tables[i] = graph.Array{Shape: graph.Shape{t.Rows, len(ts.names)}, Data: make([]float64, t.Rows*len(ts.names))}
	}
	var categories []int
	for j, name := range ts.names {
		parts, err := roles.Parts(name, first, second)
		if err != nil {
			return ts, err
		}
		if slices.Contains(choice.Presence, name) {
			parts = [2]frame.Column{roles.Presence(parts[0]), roles.Presence(parts[1])}
		}
		values := [2][]float64{parts[0].Values, parts[1].Values}
		if slices.Contains(m.Categories, j) || slices.ContainsFunc(parts[:], holdsText) || roles.IsCode(parts) {
			if values, ts.labels[j], err = commonCodes(parts); err != nil {
				return ts, err
			}
			categories = append(categories, j)
		}
		for i, t := range []*frame.Table{first, second} {
			if err := setColumn(tables[i], j, values[i]); err != nil {
				return ts, fmt.Errorf("mmd: column %q of %s: %w", name, t.Name, err)
			}
		}
	}
	m.Categories = categories
	ts.samples = m.encode(tables)
	ts.dependence, err = m.dependenceOf(ts.samples, roles.Choice(choice).FindEntity(first, second, m.Exclude), first, second)
	return ts, err
}

// holdsText is false for a column with no value at all, whose kind is only its reader's guess.
func holdsText(c frame.Column) bool { return !c.Kind.IsNumeric() && !roles.IsEmpty(c) }

// setColumn takes nil for a column of missing values.
func setColumn(table graph.Array, column int, values []float64) error {
	for row := range table.Shape.Rows() {
		value := math.NaN()
		if values != nil {
			value = values[row]
		}
		if math.IsInf(value, 0) {
			return fmt.Errorf("row %d is infinite", row+1)
		}
		table.Row(row)[column] = value
	}
	return nil
}

// commonCodes numbers the labels of two columns in order of first appearance. A missing value is the empty label.
func commonCodes(parts [2]frame.Column) (codes [2][]float64, labels []string, err error) {
	both, err := frame.Pool(parts[0], parts[1])
	if err != nil {
		return codes, nil, fmt.Errorf("mmd: %w", err)
	}
	all := make([]float64, len(both.Codes))
	for row, code := range both.Codes {
		all[row] = float64(code)
	}
	return [2][]float64{all[:parts[0].Len()], all[parts[0].Len():]}, both.Labels, nil
}

// dependenceOf prefers the model's own word. Failing that it tries the entity, unless the rows show
// serial dependence and are not arranged by entity.
func (m Model) dependenceOf(s samples, entity string, first, second *frame.Table) (dependence, error) {
	if m.Cluster != "" {
		return s.inClusters(m.Cluster, first, second)
	}
	blocks, err := s.inBlocks(m.Block)
	if err != nil || m.Block > 0 || entity == "" {
		return blocks, err
	}
	clusters, err := s.inClusters(entity, first, second)
	runs := len(slices.Compact(slices.Clone(clusters.cluster)))
	if err != nil || blocks.block > 0 && 2*runs > s.size() {
		return blocks, nil //nolint:nilerr // A guess that does not fit is no fault.
	}
	clusters.notes = []string{fmt.Sprintf("rows that share a value of %q are taken to belong together", entity)}
	return clusters, nil
}

// inClusters makes a cluster of each value of a column. A row with no value stands alone.
func (s samples) inClusters(name string, first, second *frame.Table) (d dependence, err error) {
	parts, err := roles.Parts(name, first, second)
	if err != nil {
		return d, err
	}
	codes, labels, err := commonCodes(parts)
	if err != nil {
		return d, err
	}
	for row, code := range slices.Concat(codes[:]...) {
		if labels[int(code)] == "" {
			code = float64(len(labels) + row)
		}
		d.cluster = append(d.cluster, int(code))
	}
	for i, clusters := range [][]int{d.cluster[:len(s.x)], d.cluster[len(s.x):]} {
		if slices.Min(clusters) == slices.Max(clusters) {
			return d, fmt.Errorf("mmd: all rows of %s have one value of %q; a comparison needs two clusters in each sample", []string{first.Name, second.Name}[i], name)
		}
	}
	return d, nil
}

// Check says why two tables cannot be compared, if they cannot, for a small part of the work.
func (m Model) Check(first, second *frame.Table) error {
	s, err := m.fromTables(first, second)
	if err == nil && m.Kernel != nil {
		_, err = m.kernelFor(s.samples)
	}
	return err
}
