package saved_test

import (
	"encoding/csv"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/saved"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// Each fixture is a model.json of a released format, beside what train predict printed for it then.
func TestFixturesStillPredict(t *testing.T) {
	paths, _ := filepath.Glob("testdata/format*/*.json")
	if len(paths) < 4 {
		t.Fatalf("the fixtures are %q", paths)
	}
	for _, path := range paths {
		records, _ := csv.NewReader(strings.NewReader(read(t, strings.TrimSuffix(path, "json")+"csv"))).ReadAll()
		columns := make([]saved.Column, len(records[0]))
		for j, name := range records[0] {
			for _, record := range records[1:] {
				if value, err := strconv.ParseFloat(record[j], 64); err == nil {
					columns[j].Values = append(columns[j].Values, value)
				} else if name == "arm" {
					columns[j].Text = append(columns[j].Text, record[j])
				} else {
					columns[j].Values = append(columns[j].Values, math.NaN())
				}
			}
			columns[j].Name = name
		}
		const inputs = 3
		m, err := saved.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		answers, err := m.Predict(columns[:inputs]...)
		if err != nil || len(answers) != len(columns)-inputs {
			t.Fatalf("%s: got %v, %v", path, answers, err)
		}
		for j, want := range columns[inputs:] {
			// Processors round differently, so the bits are the same only on one kind.
			agree := func(a, b float64) bool {
				return math.Abs(a-b) <= 1e-6*(1+math.Abs(b)) || math.IsNaN(a) && math.IsNaN(b)
			}
			if answers[j].Name != want.Name || !slices.EqualFunc(answers[j].Values, want.Values, agree) {
				t.Errorf("%s: got %v, want %v", path, answers[j], want)
			}
		}
	}
}

func TestDamagedModelsAreRefused(t *testing.T) {
	text := read(t, "testdata/format1/pwlr.json")
	for want, damaged := range map[string]string{
		"newer":            strings.Replace(text, `"format":1`, `"format":99`, 1),
		"truncated":        text[:len(text)/2],
		"edited":           strings.Replace(text, `"heights":[`, `"heights":[1,`, 1),
		"no format number": `{"status": "converged"}`,
	} {
		if _, err := saved.Read(strings.NewReader(damaged)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := saved.Read(strings.NewReader(strings.ReplaceAll(text, ",", ",\r\n  "))); err != nil {
		t.Errorf("an indented model was refused: %v", err)
	}
}

func ExampleLoad() {
	model, err := saved.Load("testdata/format1/custom.json")
	if err != nil {
		log.Fatal(err)
	}
	answers, err := model.Predict(saved.Column{Name: "x", Values: []float64{1, 4}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %.0f\n", answers[0].Name, answers[0].Values)
	// Output: fit: [3 12]
}
