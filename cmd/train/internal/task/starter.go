package task

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/internal/lazy"
	"github.com/gradfit/gradfit/table"
)

// Guess is what `train init` makes of a file.
type Guess struct {
	Table  *table.Table   // Every column, as the kind that it appears to be.
	X, Y   table.Column   // The likeliest input and response; without a name if there is none.
	Inputs []table.Column // The numeric and date columns other than Y.
}

// GuessColumns takes the last number for the response, and the first date or number for the
// input, unless columns are named x and y. It passes over a row counter if it can.
func GuessColumns(t *table.Table) Guess {
	g := Guess{Table: t}
	var usable []table.Column
	for _, c := range t.Columns {
		if c.Kind != table.Text && varies(c) {
			usable = append(usable, c)
		}
	}
	if len(usable) > 2 && isCounter(usable[0]) {
		usable = usable[1:]
	}
	for _, c := range usable {
		if c.Kind == table.Number && !strings.EqualFold(g.Y.Name, "y") && !strings.EqualFold(c.Name, "x") {
			g.Y = c
		}
	}
	for _, c := range usable {
		if c.Name == g.Y.Name {
			continue
		}
		if g.Inputs = append(g.Inputs, c); g.X.Name == "" || strings.EqualFold(c.Name, "x") {
			g.X = c
		}
	}
	return g
}

func varies(c table.Column) bool {
	first := slices.IndexFunc(c.Values, func(v float64) bool { return !math.IsNaN(v) })
	return first >= 0 && slices.ContainsFunc(c.Values, func(v float64) bool { return v < c.Values[first] || v > c.Values[first] })
}

func isCounter(c table.Column) bool {
	for i, v := range c.Values {
		if v != c.Values[0]+float64(i) {
			return false
		}
	}
	return CounterName().MatchString(c.Name)
}

var (
	// CounterName matches what a column that numbers the rows is usually called.
	CounterName = lazy.Regexp(`(?i)^(|id|index|row|rownames|no\.?|#|unnamed.*|column_?\d+)$`)
	plainYAML   = lazy.Regexp(`^[\w/][\w./ ()*+^-]*$`)
)

// YAMLText quotes text unless YAML would read it back as it is, in a list too.
func YAMLText(text string) string {
	if plainYAML().MatchString(text) && !strings.HasSuffix(text, " ") && !strings.EqualFold(text, "null") {
		return text
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSpace(quoted.String())
}

// YAMLList writes one name bare, and several as a list.
func YAMLList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = YAMLText(name)
	}
	if len(names) == 1 {
		return quoted[0]
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
