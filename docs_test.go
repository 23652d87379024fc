package gradfit

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// readAll joins the files that match any of the patterns.
func readAll(t *testing.T, patterns ...string) (all string) {
	t.Helper()
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			all += string(text)
		}
	}
	return all
}

var pages = []string{"README.md", "docs/*.md"}

func snippets(t *testing.T, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(readAll(t, pages...), -1) {
		found = append(found, match[1])
	}
	return found
}

// Each snippet is a stretch of an Example, a program or a config that the tests run.
func TestSnippetsAreExcerptsOfExamples(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for language, sources := range map[string][]string{
		"go":   {"examples/*/main.go", "*/example_test.go", "*/*/example_test.go", "saved/*_test.go"},
		"yaml": {"examples/*.yaml"},
	} {
		examples := words(readAll(t, sources...))
		for _, snippet := range snippets(t, language) {
			if !strings.Contains(examples, words(snippet)) {
				t.Errorf("no example holds this:\n%s", snippet)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, pattern := range pages {
		for _, match := range regexp.MustCompile(`\]\(([^)#:]+)[)#]`).FindAllStringSubmatch(readAll(t, pattern), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(pattern), match[1])); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestExamplesAndCommandsRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds every program")
	}
	dir := t.TempDir()
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", dir, "./cmd/train", "./examples/...").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("examples")); err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	run := func(line string) string {
		t.Helper()
		var words []string
		for _, word := range regexp.MustCompile(`'[^']*'|\S+`).FindAllString(line, -1) {
			words = append(words, strings.Trim(word, "'"))
		}
		cmd, errors := exec.Command(filepath.Join(dir, words[0]), words[1:]...), new(strings.Builder)
		cmd.Dir, cmd.Stderr = dir, errors
		output, err := cmd.Output()
		if err != nil {
			t.Errorf("%s: %v: %s", line, err, errors)
		}
		printed.WriteString(errors.String() + string(output))
		return string(output)
	}

	configs, _ := filepath.Glob("examples/*.yaml")
	for _, config := range configs {
		run("train " + config)
	}
	for program, want := range map[string]string{
		"customloss": "converged: amp 10.06, rate 0.50", "network": "probability of 1.0", "deepkernel": "0.2 with RBF, 0.0",
		"gorgonia": "converged: intercept 1.09, slope 1.94", "extend": "converged: slope 1.00; converged: mean 3.5",
		"mmdshift": "within 2.0 standard errors", "nostarts": "converged: centre 6563, width 3", "fitfile": "converged decay = 0.006",
	} {
		if got := run(program); !strings.Contains(got, want) {
			t.Errorf("%s printed %q, without %q", program, got, want)
		}
	}
	for line := range strings.Lines(strings.Join(snippets(t, "sh"), "")) {
		if line, _, _ = strings.Cut(line, " #"); strings.HasPrefix(line, "train ") {
			run(line)
		}
	}
	checkOutputsAreReal(t, printed.String()+strings.ReplaceAll(readAll(t, "*/example_test.go", "*/*/example_test.go"), "// ", ""))
	checkKeysAreDocumented(t, run("train schema"))
}

var number = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]\d+)?`)

// checkOutputsAreReal wants each line of a text block to be one that was printed. Its numbers may be rounded to three digits.
func checkOutputsAreReal(t *testing.T, printed string) {
	parse := func(line string) (words string, numbers []float64) {
		for _, text := range number.FindAllString(line, -1) {
			value, _ := strconv.ParseFloat(text, 64)
			numbers = append(numbers, value)
		}
		return strings.Join(strings.Fields(number.ReplaceAllString(line, "#")), " "), numbers
	}
	found := map[string][][]float64{}
	for line := range strings.Lines(printed) {
		words, numbers := parse(strings.TrimPrefix(strings.TrimSpace(line), "Output: "))
		found[words] = append(found[words], numbers)
	}
	for line := range strings.Lines(strings.Join(snippets(t, "text"), "")) {
		words, shown := parse(line)
		if words != "" && !slices.ContainsFunc(found[words], func(numbers []float64) bool {
			return slices.EqualFunc(numbers, shown, func(a, b float64) bool { return math.Abs(a-b) <= 5e-3*math.Abs(a) })
		}) {
			t.Errorf("nothing printed this: %s", line)
		}
	}
}

func checkKeysAreDocumented(t *testing.T, schema string) {
	type node struct {
		Properties map[string]node
		OneOf      []node
		AnyOf      []node
		AllOf      []node
		Then       *node
	}
	var root node
	if err := json.Unmarshal([]byte(schema), &root); err != nil {
		t.Fatal(err)
	}
	docs, checked := readAll(t, pages...), 0
	for todo := []node{root}; len(todo) > 0; todo = todo[1:] {
		n := todo[0]
		if todo = slices.Concat(todo, n.OneOf, n.AnyOf, n.AllOf); n.Then != nil {
			todo = append(todo, *n.Then)
		}
		for key, child := range n.Properties {
			if todo, checked = append(todo, child), checked+1; !regexp.MustCompile("[`.{ ]" + key + "[`:,}]").MatchString(docs) {
				t.Errorf("no page names the key %s", key)
			}
		}
	}
	if checked < 70 {
		t.Errorf("only %d keys were found in the schema", checked)
	}
}
