// Package reference gives tests the reference cases, which are kept outside the
// repository because not all of their data may be redistributed.
package reference

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Path locates a file under $GRADFIT_REFERENCE, and skips the test when that is unset.
func Path(t testing.TB, name string) string {
	t.Helper()
	root := os.Getenv("GRADFIT_REFERENCE")
	if root == "" {
		t.Skip("GRADFIT_REFERENCE is unset, so the reference cases are not available")
	}
	return filepath.Join(root, name)
}

// JSON decodes a reference file.
func JSON[T any](t testing.TB, name string) T {
	t.Helper()
	text, err := os.ReadFile(Path(t, name))
	check(t, err)
	var value T
	check(t, json.Unmarshal(text, &value))
	return value
}

// CSV reads a numeric table: its column names in order, and the columns by name.
func CSV(t testing.TB, name string) (names []string, columns map[string][]float64) {
	t.Helper()
	file, err := os.Open(Path(t, name))
	check(t, err)
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	check(t, err)
	names, columns = records[0], map[string][]float64{}
	for _, record := range records[1:] {
		for j, cell := range record {
			value, err := strconv.ParseFloat(cell, 64)
			check(t, err)
			columns[names[j]] = append(columns[names[j]], value)
		}
	}
	return names, columns
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
