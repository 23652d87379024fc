package job

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/table"
)

// Init prints a commented config of a model type for a data file.
func Init(console Console, modelType, path string, overrides []string) error {
	file, err := console.openData(path, overrides)
	if err != nil {
		return badInput(err)
	}
	defer file.Close()
	t, err := file.Read(file.Fields...)
	if err != nil {
		return badInput(err)
	}
	printWarnings(console.Err, file.Notes...)
	rest, err := modelTypes[modelType].starter(guessColumns(t))
	if err != nil {
		return badInput(fmt.Errorf("%s: %w", file.Name, err))
	}
	if _, err := os.Stat(path); err == nil && path != config.StandardInput {
		// Paths in a config are taken from its folder, and there is no knowing where it will be saved.
		if path, err = filepath.Abs(path); err != nil {
			return err
		}
	}
	text := "# Run with: train THIS_FILE\ndata:\n  path: " + yamlText(path) + " # Or relative to this file.\n"
	for _, override := range overrides {
		key, value, _ := strings.Cut(strings.TrimPrefix(override, "data."), "=")
		if !strings.HasPrefix(value, "[") {
			value = yamlText(value)
		}
		text += "  " + key + ": " + value + "\n"
	}
	if !strings.Contains(rest, "\n  missing:") && slices.ContainsFunc(t.Columns, func(c table.Column) bool { return firstMissing(c) >= 0 }) {
		text += "  missing: drop # Some cells are empty. Rows that lack a value in use are left out, and counted.\n"
	}
	_, err = fmt.Fprint(console.Out, text, rest)
	return err
}

// guessColumns takes the last number for the response, and the first date or number for the
// input, unless columns are named x and y. It passes over a row counter if it can.
func guessColumns(t *table.Table) guess {
	g := guess{table: t}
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
		if c.Kind == table.Number && !strings.EqualFold(g.y.Name, "y") && !strings.EqualFold(c.Name, "x") {
			g.y = c
		}
	}
	for _, c := range usable {
		if c.Name == g.y.Name {
			continue
		}
		if g.inputs = append(g.inputs, c); g.x.Name == "" || strings.EqualFold(c.Name, "x") {
			g.x = c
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
	return counterName.MatchString(c.Name)
}

var (
	counterName = regexp.MustCompile(`(?i)^(|id|index|row|rownames|no\.?|#|unnamed.*|column_?\d+)$`)
	plainYAML   = regexp.MustCompile(`^[\w/][\w./ ()*+^-]*$`)
)

// yamlText quotes text unless YAML would read it back as it is, in a list too.
func yamlText(text string) string {
	if plainYAML.MatchString(text) && !strings.HasSuffix(text, " ") && !strings.EqualFold(text, "null") {
		return text
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSpace(quoted.String())
}

// yamlList writes one name bare, and several as a list.
func yamlList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = yamlText(name)
	}
	if len(names) == 1 {
		return quoted[0]
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
