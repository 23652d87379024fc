package roles

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/internal/vec"
)

// Choice is the columns of two tables that are worth comparing.
type Choice struct {
	X        []string
	Presence []string // The identifiers and dates in X, which one table often lacks.
	Entity   string   // As from [Choice.FindEntity].
	Notes    []string // They name the columns that were left out.
}

// Choose picks all columns but identifiers, dates, those excluded and that of the clusters. With a nil second table it picks numbers alone.
func Choose(first, second *frame.Table, exclude []string, cluster string) (choice Choice, err error) {
	tables := slices.DeleteFunc([]*frame.Table{first, second}, func(t *frame.Table) bool { return t == nil })
	var names []string
	for _, t := range tables {
		for _, name := range t.Names() {
			vec.IndexOrAdd(&names, name)
		}
	}
	for _, name := range exclude {
		if !slices.Contains(names, name) {
			return choice, fmt.Errorf("mmd: there is no column %q to exclude%s", name, suggest.Hint(name, names))
		}
	}
	left := map[role][]string{}
	for _, name := range names {
		if slices.Contains(exclude, name) || name == cluster && name != "" {
			continue
		}
		var parts []frame.Column
		var lacking *frame.Table
		for _, t := range tables {
			if c, err := t.Column(name); err == nil {
				parts = append(parts, c)
			} else {
				lacking = t
			}
		}
		switch r := roleOf(parts); {
		case (r == identifier || r == date) && len(parts) == 2 && isBroken(parts, r):
			choice.X, choice.Presence = append(choice.X, name), append(choice.Presence, name)
		case r == identifier || r == date:
			left[r] = append(left[r], name)
		case len(parts) == 1 && (r == code || !parts[0].Kind.IsNumeric()):
			left[code] = append(left[code], name)
		case lacking != nil:
			err = errors.Join(err, fmt.Errorf("%s lacks the column %q, which the other table has; exclude it, or list the columns to compare", lacking.Name, name))
		default:
			choice.X = append(choice.X, name)
		}
	}
	if len(names) == 1 && left[identifier] != nil && !identifierName().MatchString(names[0]) { // A lone column is the measurement.
		return Choice{X: names}, err
	}
	for _, r := range []role{identifier, date} {
		if left[r] != nil {
			choice.Notes = append(choice.Notes, fmt.Sprintf("left out %q, as %s; list the columns to use them too", left[r], r))
		}
	}
	if left[code] != nil {
		choice.Notes = append(choice.Notes, fmt.Sprintf("left out %q, as labels that no second sample has", left[code]))
	}
	if second != nil {
		choice.Entity = choice.FindEntity(first, second, exclude)
	}
	return choice, err
}

// FindEntity finds an identifier that marks clusters among the columns whose values are not compared. It is empty if there is none.
func (choice Choice) FindEntity(first, second *frame.Table, exclude []string) string {
	for _, name := range first.Names() {
		if slices.Contains(choice.X, name) && !slices.Contains(choice.Presence, name) || slices.Contains(exclude, name) {
			continue
		}
		parts, err := Parts(name, first, second)
		if err == nil && (NamesEntity(name) || hasTurnedOver(parts[:])) && roleOf(parts[:]) == identifier && isShared(parts[:]) {
			return name
		}
	}
	return ""
}

// Parts is the column of that name in each table.
func Parts(name string, first, second *frame.Table) (parts [2]frame.Column, err error) {
	if parts[0], err = first.Column(name); err == nil {
		parts[1], err = second.Column(name)
	}
	return parts, err
}
