package mmd

import "github.com/gradfit/gradfit/models/mmd/internal/relabel"

// categoryParts test the shares of all categories, however many, and whether one sample has more of the rare ones.
// The second finds categories that are new, even if none of them comes twice.
func (u units) categoryParts(column int, l relabel.Labels) []relabel.Statistic {
	const rareRows = 5
	categories, counts := u.categories(column)
	parts := []relabel.Statistic{l.ChiSquare(categories, len(u.members) == u.size())}
	for _, count := range counts {
		if count <= rareRows {
			rarity := u.features(1, func(out, row []float64) { out[0] = 1 / float64(counts[row[column]]) })
			return append(parts, l.Parts(rarity)...)
		}
	}
	return parts
}

// categories gives each unit's share of rows in each category, and each category's count of rows.
func (u units) categories(column int) (all []relabel.Category, counts map[float64]int) {
	places, counts := map[float64]int{}, map[float64]int{}
	for unit, rows := range u.members {
		for _, row := range rows {
			code := u.row(row)[column]
			if counts[code]++; counts[code] == 1 {
				places[code], all = len(all), append(all, relabel.Category{})
			}
			c := &all[places[code]]
			if len(c.Units) == 0 || c.Units[len(c.Units)-1] != unit {
				c.Units, c.Shares = append(c.Units, unit), append(c.Shares, 0)
			}
			c.Shares[len(c.Shares)-1] += 1 / float64(len(rows))
		}
	}
	return all, counts
}
