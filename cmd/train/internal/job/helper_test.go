package job

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// ran is a run of train.
type ran struct {
	t              testing.TB
	dir            string
	stdout, stderr string
	err            error
	exit           int
	result         any
}

func writeFile(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var relativePath = regexp.MustCompile(`\b(path|versus): ((?:\.\.|testdata)/)`)

// requestFor saves a config. Its paths that begin with ../ or testdata/ are taken from this package's folder.
func requestFor(t testing.TB, config string, overrides ...string) Request {
	t.Helper()
	here, err := os.Getwd()
	must(t, err)
	path := writeFile(t, "fit.yaml", relativePath.ReplaceAllString(config, "$1: "+here+"/$2"))
	return Request{Config: path, Overrides: overrides, Out: filepath.Join(filepath.Dir(path), "out")}
}

// capture runs a command whose results, if any, go to dir.
func capture(t testing.TB, dir string, command func(Console) error) ran {
	t.Helper()
	var stdout, stderr strings.Builder
	err := command(Console{In: strings.NewReader(""), Out: &stdout, Err: &stderr})
	r := ran{t: t, dir: dir, stdout: stdout.String(), stderr: stderr.String(), err: err, exit: ExitCode(err)}
	if text, err := os.ReadFile(filepath.Join(dir, resultFile)); err == nil {
		must(t, json.Unmarshal(text, &r.result))
	}
	return r
}

func attempt(ctx context.Context, t testing.TB, request Request) ran {
	t.Helper()
	return capture(t, request.Out, func(c Console) error { return Train(ctx, c, request) })
}

// train runs a config, and fails the test unless it exits with 0 or 3.
func train(t testing.TB, config string, overrides ...string) ran {
	t.Helper()
	r := attempt(t.Context(), t, requestFor(t, config, overrides...))
	if r.exit != 0 && r.exit != 3 {
		t.Fatal(r.err)
	}
	return r
}

// refusal is the error of a config that must be refused as bad input.
func refusal(t testing.TB, config string) error {
	t.Helper()
	r := attempt(t.Context(), t, requestFor(t, config))
	if !errors.Is(r.err, ErrBadInput) {
		t.Fatalf("got exit %d (%v), want 2", r.exit, r.err)
	}
	return r.err
}

// value finds a path such as "pwlr.curves.0.knots" in result.json.
func (r ran) value(path string) any {
	r.t.Helper()
	value, ok := lookUp(r.result, path)
	if !ok {
		r.t.Fatalf("result.json has no %s: %v", path, r.result)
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

func (r ran) text(path string) string {
	r.t.Helper()
	return r.value(path).(string)
}

func (r ran) number(path string) float64 {
	r.t.Helper()
	return numberOrNaN(r.value(path))
}

// numbers takes a single number too, and a matrix row by row.
func (r ran) numbers(path string) (values []float64) {
	r.t.Helper()
	items, isList := r.value(path).([]any)
	if !isList {
		return []float64{r.number(path)}
	}
	for _, item := range items {
		if row, isRow := item.([]any); isRow {
			values = append(values, ran{t: r.t, result: map[string]any{"row": row}}.numbers("row")...)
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

func (r ran) file(name string) string {
	r.t.Helper()
	text, err := os.ReadFile(filepath.Join(r.dir, name))
	must(r.t, err)
	return string(text)
}

func (r ran) csv(name string) map[string][]string {
	r.t.Helper()
	return parseCSV(r.t, r.file(name))
}

func (r ran) predict(dataPath string, inverse bool) map[string][]string {
	r.t.Helper()
	p := capture(r.t, r.dir, func(c Console) error { return Predict(c, filepath.Join(r.dir, modelFile), dataPath, inverse, nil) })
	must(r.t, p.err)
	return parseCSV(r.t, p.stdout)
}

func parseCSV(t testing.TB, text string) map[string][]string {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	must(t, err)
	columns := map[string][]string{}
	for _, record := range records[1:] {
		for j, cell := range record {
			columns[records[0][j]] = append(columns[records[0][j]], cell)
		}
	}
	return columns
}

// near compares numbers within abs + rel·|want|, and takes NaN to equal NaN.
func near(t testing.TB, what string, got, want []float64, abs, rel float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(g, w float64) bool { return math.Abs(g-w) <= abs+rel*math.Abs(w) || math.IsNaN(g) && math.IsNaN(w) }) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func (r ran) near(path string, tolerance float64, want ...float64) {
	r.t.Helper()
	near(r.t, path, r.numbers(path), want, tolerance, 0)
}

func (r ran) is(path, want string) {
	r.t.Helper()
	if got := fmt.Sprint(r.value(path)); got != want {
		r.t.Errorf("%s is %s, want %s; %v", path, got, want, r.value("reason"))
	}
}

func mentions(t testing.TB, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q does not mention %q", got, part)
		}
	}
}

// floatsOf takes an empty cell for NaN.
func floatsOf(t testing.TB, cells []string) (values []float64) {
	t.Helper()
	for _, cell := range cells {
		value, err := strconv.ParseFloat(cmp.Or(cell, "NaN"), 64)
		must(t, err)
		values = append(values, value)
	}
	return values
}

// tableFile writes a CSV file whose rows come from a function.
func tableFile(t testing.TB, header string, rows int, row func(i int) []float64) string {
	t.Helper()
	lines := []string{header}
	for i := range rows {
		lines = append(lines, strings.ReplaceAll(strings.Trim(fmt.Sprint(row(i)), "[]"), " ", ","))
	}
	return writeFile(t, "data.csv", strings.Join(lines, "\n")+"\n")
}

// flow writes a value as YAML on one line.
func flow[T any](t testing.TB, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}

// numberList is a number or nested lists of them, in a reference file.
type numberList struct {
	values []float64
	text   string
}

func (l *numberList) UnmarshalJSON(text []byte) error {
	l.text = strings.Join(strings.Fields(string(text)), "")
	return json.Unmarshal([]byte("["+strings.NewReplacer("[", "", "]", "").Replace(l.text)+"]"), &l.values)
}

const examples = "../../../../examples/"

// example reads one of the example configs, so that it finds its data from anywhere.
func example(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(examples + name + ".yaml")
	must(t, err)
	return strings.ReplaceAll(string(text), ": data/", ": "+examples+"data/")
}
