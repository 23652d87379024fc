// Package tasktest runs configs for the tests of job and of each type of model.
package tasktest

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/job"
	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task/all"
)

// Run is a run of train.
type Run struct {
	t              testing.TB
	Dir            string
	Stdout, Stderr string
	Err            error
	Exit           int
	Result         any
}

// WriteFile saves text in a new folder.
func WriteFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Must(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var relativePath = regexp.MustCompile(`\b(path|versus): ((?:\.\.|testdata)/)`)

// The tests' heaps are so small that collecting them at the usual pace would take a fifth of their time.
func init() { debug.SetGCPercent(800) }

// RequestFor saves a config. Its paths that begin with ../ or testdata/ are taken from this package's folder.
func RequestFor(t testing.TB, config string, overrides ...string) job.Request {
	t.Helper()
	here, err := os.Getwd()
	Must(t, err)
	path := WriteFile(t, "fit.yaml", relativePath.ReplaceAllString(config, "$1: "+here+"/$2"))
	return job.Request{Config: path, Overrides: overrides, Out: filepath.Join(filepath.Dir(path), "out")}
}

// Capture runs a command whose results, if any, go to dir.
func Capture(t testing.TB, dir string, command func(job.Console) error) Run {
	t.Helper()
	var stdout, stderr strings.Builder
	err := command(job.Console{In: strings.NewReader(""), Out: &stdout, Err: &stderr, Types: all.Types()})
	r := Run{t: t, Dir: dir, Stdout: stdout.String(), Stderr: stderr.String(), Err: err, Exit: job.ExitCode(err)}
	if text, err := os.ReadFile(filepath.Join(dir, store.ResultFile)); err == nil {
		Must(t, json.Unmarshal(text, &r.Result))
	}
	return r
}

// Attempt runs a request, whatever comes of it.
func Attempt(ctx context.Context, t testing.TB, request job.Request) Run {
	t.Helper()
	return Capture(t, request.Out, func(c job.Console) error { return job.Train(ctx, c, request) })
}

// Train runs a config, and fails the test unless it exits with 0 or 3.
func Train(t testing.TB, config string, overrides ...string) Run {
	t.Helper()
	r := Attempt(t.Context(), t, RequestFor(t, config, overrides...))
	if r.Exit != 0 && r.Exit != 3 {
		t.Fatal(r.Err)
	}
	return r
}

// Refusal is the error of a config that must be refused as bad input.
func Refusal(t testing.TB, config string) error {
	t.Helper()
	r := Attempt(t.Context(), t, RequestFor(t, config))
	if r.Exit != 2 {
		t.Fatalf("got exit %d (%v), want 2", r.Exit, r.Err)
	}
	return r.Err
}

// Value finds a path such as "pwlr.curves.0.knots" in result.json.
func (r Run) Value(path string) any {
	r.t.Helper()
	value, ok := lookUp(r.Result, path)
	if !ok {
		r.t.Fatalf("result.json has no %s: %v", path, r.Result)
	}
	return value
}

func lookUp(value any, path string) (any, bool) {
	members, _ := value.(map[string]any)
	if member, ok := members[path]; ok {
		return member, true
	}
	key, rest, goesOn := strings.Cut(path, ".")
	child, ok := members[key]
	if items, isList := value.([]any); isList {
		if i, err := strconv.Atoi(key); err == nil && i < len(items) {
			child, ok = items[i], true
		}
	}
	if ok && goesOn {
		return lookUp(child, rest)
	}
	return child, ok
}

// Text is a string in result.json.
func (r Run) Text(path string) string {
	r.t.Helper()
	return r.Value(path).(string)
}

// Number is a number in result.json, or NaN for null.
func (r Run) Number(path string) float64 {
	r.t.Helper()
	return numberOrNaN(r.Value(path))
}

// Numbers takes a single number too, and a matrix row by row.
func (r Run) Numbers(path string) (values []float64) {
	r.t.Helper()
	items, isList := r.Value(path).([]any)
	if !isList {
		return []float64{r.Number(path)}
	}
	for _, item := range items {
		if row, isRow := item.([]any); isRow {
			values = append(values, Run{t: r.t, Result: map[string]any{"row": row}}.Numbers("row")...)
		} else {
			values = append(values, numberOrNaN(item))
		}
	}
	return values
}

func numberOrNaN(value any) float64 {
	if value == nil {
		return math.NaN()
	}
	return value.(float64)
}

// File reads one of the results.
func (r Run) File(name string) string {
	r.t.Helper()
	return ReadFile(r.t, filepath.Join(r.Dir, name))
}

// ReadFile ends the test if it cannot.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return string(text)
}

// CSV reads one of the tables.
func (r Run) CSV(name string) map[string][]string {
	r.t.Helper()
	return ParseCSV(r.t, r.File(name))
}

// Predict runs train predict with the run's model.
func (r Run) Predict(dataPath string, inverse bool) map[string][]string {
	r.t.Helper()
	p := Capture(r.t, r.Dir, func(c job.Console) error {
		return job.Predict(c, job.Query{Model: filepath.Join(r.Dir, store.ModelFile), Data: dataPath, Inverse: inverse})
	})
	Must(r.t, p.Err)
	return ParseCSV(r.t, p.Stdout)
}

// ParseCSV gives the cells of each column.
func ParseCSV(t testing.TB, text string) map[string][]string {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	Must(t, err)
	columns := map[string][]string{}
	for _, record := range records[1:] {
		for j, cell := range record {
			columns[records[0][j]] = append(columns[records[0][j]], cell)
		}
	}
	return columns
}

// Near compares numbers within abs + rel·|want|, and takes NaN to equal NaN.
func Near(t testing.TB, what string, got, want []float64, abs, rel float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(g, w float64) bool { return math.Abs(g-w) <= abs+rel*math.Abs(w) || math.IsNaN(g) && math.IsNaN(w) }) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// Near compares numbers of result.json.
func (r Run) Near(path string, tolerance float64, want ...float64) {
	r.t.Helper()
	Near(r.t, path, r.Numbers(path), want, tolerance, 0)
}

// Is compares a value of result.json as printed.
func (r Run) Is(path, want string) {
	r.t.Helper()
	if got := fmt.Sprint(r.Value(path)); got != want {
		r.t.Errorf("%s is %s, want %s; %v", path, got, want, r.Value("reason"))
	}
}

// Mentions wants each part in the text.
func Mentions(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q does not mention %q", got, part)
		}
	}
}

// FloatsOf takes an empty cell for NaN.
func FloatsOf(t testing.TB, cells []string) (values []float64) {
	t.Helper()
	for _, cell := range cells {
		value, err := strconv.ParseFloat(cmp.Or(cell, "NaN"), 64)
		Must(t, err)
		values = append(values, value)
	}
	return values
}

// TableFile writes a CSV file whose rows come from a function.
func TableFile(t testing.TB, header string, rows int, row func(i int) []float64) string {
	t.Helper()
	lines := []string{header}
	for i := range rows {
		lines = append(lines, strings.ReplaceAll(strings.Trim(fmt.Sprint(row(i)), "[]"), " ", ","))
	}
	return WriteFile(t, "data.csv", strings.Join(lines, "\n")+"\n")
}

// Flow writes a value as YAML on one line.
func Flow[T any](t testing.TB, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	Must(t, err)
	return string(text)
}

// NumberList is a number or nested lists of them, in a reference file.
type NumberList struct {
	Values []float64
	Text   string
}

// UnmarshalJSON flattens the lists.
func (l *NumberList) UnmarshalJSON(text []byte) error {
	l.Text = strings.Join(strings.Fields(string(text)), "")
	return json.Unmarshal([]byte("["+strings.NewReplacer("[", "", "]", "").Replace(l.Text)+"]"), &l.Values)
}

// Root is the folder of the module, from that of any package in it.
func Root() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Examples is the folder of the example configs, with a closing slash.
func Examples() string { return filepath.Join(Root(), "examples") + "/" }

// Example reads one of the example configs, so that it finds its data from anywhere.
func Example(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(Examples() + name + ".yaml")
	Must(t, err)
	return strings.ReplaceAll(string(text), ": data/", ": "+Examples()+"data/")
}

// Has reports whether result.json has a path.
func (r Run) Has(path string) bool {
	_, ok := lookUp(r.Result, path)
	return ok
}
