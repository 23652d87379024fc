package input

import (
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/table"
)

// planCandidates reads every column that no other key has taken, under the name that it has in the first file, if any.
func (s *source) planCandidates(first *source) {
	taken := usesOf(s.labelColumns(s.needs.Labels), slices.Concat(s.groupBy, []*term{s.splitBy, s.weight, s.sigma, s.frequency})...)
	var names []string
	for _, use := range taken {
		names = append(names, s.fields[s.spellings[use].field].Name)
	}
	for _, f := range s.data.Exclude {
		if found, err := s.file.Find(f.Text); err == nil {
			names = append(names, found.Name)
		} else if first != nil && !first.has(f.Text) || first == nil && s.data.Versus == "" {
			s.fail(f, err)
		}
	}
	for _, f := range s.file.Fields {
		if slices.Contains(names, f.Name) {
			continue
		}
		name := f.Name
		if first != nil {
			if twin, err := first.file.Find(f.Name); err == nil {
				name = twin.Name
			}
		}
		s.offered = append(s.offered, s.use(name, f, asFound))
	}
}

// planAlso marks for reading the columns that Needs.Also picks, unless the config uses them itself.
func (s *source) planAlso() {
	for _, f := range s.file.Fields {
		if s.needs.Also(f.Name) && !slices.ContainsFunc(s.fields, func(used table.Field) bool { return used.Name == f.Name }) {
			s.carried = append(s.carried, s.use(f.Name, f, asText))
		}
	}
}

// candidates gives the columns on offer, as one sample or as the two that data.split_by marks.
func (s *source) candidates() (samples [2]*table.Table, err error) {
	p := preparation{source: s, rows: frame.All(s.table.Rows), dropsMissing: true} // Each group reports its own gaps.
	if s.where != nil {
		if err := p.applyWhere(); err != nil {
			return samples, err
		}
	}
	samples[0] = s.spelled(s.offered).Select(p.rows)
	if s.splitBy != nil {
		if sides := frame.Groups(p.rows.Len(), p.rows.Of(s.table.Columns[s.splitBy.uses[0]])); len(sides) == 2 {
			samples[0], samples[1] = samples[0].Select(sides[0].Rows), samples[0].Select(sides[1].Rows)
		}
	}
	return samples, nil
}

// take makes the chosen columns part of each dataset.
func (s *source) take(choice Choice) error {
	offered := s.spelled(s.offered)
	for i, name := range slices.Concat(choice.X, choice.Also) {
		if _, err := offered.Column(name); err != nil {
			return err
		}
		use := s.offered[slices.Index(offered.Names(), name)]
		if i < len(choice.X) {
			s.x = append(s.x, &term{Text: name, name: name, uses: []int{use}})
		} else {
			s.carried = append(s.carried, use)
		}
	}
	return nil
}

func (d *Data) chooseX(c *config.Config) error {
	samples, err := d.source.candidates()
	if err == nil && d.comparesColumns() {
		var second [2]*table.Table
		second, err = d.versus.candidates()
		samples[1] = second[0]
	}
	if err != nil {
		return err
	}
	if d.needs.Versus != nil {
		samples[1] = nil
	}
	choice, err := d.needs.DefaultX(samples[0], samples[1])
	if d.warn(choice.Warnings...); err != nil {
		return c.Errorf("data.x", "%w", err)
	}
	if d.Presence = choice.Presence; len(choice.X) == 0 {
		return c.Errorf("data.x", "%s has no column to use by default; list the columns in data.x", d.source.file.Name)
	}
	if err = d.source.take(choice); err == nil && d.comparesColumns() {
		err = d.versus.take(choice)
	}
	if err != nil {
		return c.Errorf("data.x", "%w", err)
	}
	return nil
}
