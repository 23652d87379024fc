package mmd

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/table"
)

func starter(g task.Guess) (string, error) {
	compared, _ := mmd.Model{}.Choose(g.Table, g.Table)
	numbers, _ := mmd.Model{}.Choose(g.Table, nil)
	measured := numbers.X
	for _, c := range slices.Backward(g.Table.Columns) {
		others := slices.DeleteFunc(slices.Clone(compared.X), func(name string) bool { return name == c.Name })
		if hasTwoValues(c) && len(others) > 0 {
			return fmt.Sprintf(`  x: %s
  split_by: %s  # Its two values mark the samples. For a second file, use versus: FILE.
model:
  type: mmd
  task: test  # or estimate, learn
  permutations: 999
  level: 0.05
`, task.YAMLList(others), task.YAMLText(c.Name)), nil
		}
	}
	if len(measured) == 0 {
		return "", errors.New("a starter for type mmd needs a numeric column")
	}
	return fmt.Sprintf(`  x: %s
  # To test this table against another, add versus: FILE here, and change the model to task: test.
model:
  type: mmd
  task: compress
  points: %d  # These few points are to stand for the rows.
`, task.YAMLList(measured), int(math.Ceil(min(math.Sqrt(float64(g.Table.Rows))/2, 10)))), nil
}

// hasTwoValues reports whether a column splits the rows into two samples of two rows or more.
func hasTwoValues(c table.Column) bool {
	counts := map[float64]int{}
	for i := 0; i < c.Len() && len(counts) <= 2; i++ {
		if c.Missing(i) {
			continue
		}
		if c.Kind == table.Text {
			counts[float64(c.Codes[i])]++
		} else {
			counts[c.Values[i]]++
		}
	}
	return len(counts) == 2 && slices.Min(slices.Collect(maps.Values(counts))) >= 2
}
