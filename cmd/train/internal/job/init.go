package job

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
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
	console.warn(file.Notes...)
	rest, err := console.Types[modelType].Starter(task.GuessColumns(t))
	if err != nil {
		return badInput(fmt.Errorf("%s: %w", file.Name, err))
	}
	if _, err := os.Stat(path); err == nil && path != config.StandardInput {
		// Paths in a config are taken from its folder, and there is no knowing where it will be saved.
		if path, err = filepath.Abs(path); err != nil {
			return err
		}
	}
	text := "# Run with: train THIS_FILE\ndata:\n  path: " + task.YAMLText(path) + " # Or relative to this file.\n"
	for _, override := range overrides {
		key, value, _ := strings.Cut(strings.TrimPrefix(override, "data."), "=")
		if !strings.HasPrefix(value, "[") {
			value = task.YAMLText(value)
		}
		text += "  " + key + ": " + value + "\n"
	}
	if !strings.Contains(rest, "\n  missing:") && slices.ContainsFunc(t.Columns, func(c table.Column) bool { return c.FirstMissing() >= 0 }) {
		text += "  missing: drop # Some cells are empty. Rows that lack a value in use are left out, and counted.\n"
	}
	_, err = fmt.Fprint(console.Out, text, rest)
	return err
}
