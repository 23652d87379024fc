package gradfit

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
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
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", dir, "./cmd/train", "./examples/...").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("examples")); err != nil {
		t.Fatal(err)
	}
	run := func(line string) string {
		t.Helper()
		words := strings.Fields(line)
		cmd, errors := exec.Command(filepath.Join(dir, words[0]), words[1:]...), new(strings.Builder)
		cmd.Dir, cmd.Stderr = dir, errors
		output, err := cmd.Output()
		if err != nil {
			t.Errorf("%s: %v: %s", line, err, errors)
		}
		return string(output)
	}

	configs, _ := filepath.Glob("examples/*.yaml")
	for _, config := range configs {
		run("train " + config)
	}
	for program, want := range map[string]string{
		"customloss": "converged: amp 10.06, rate 0.50", "network": "probability of 1.0", "deepkernel": "0.2 with RBF, 0.0",
		"gorgonia": "converged: intercept 1.09, slope 1.94", "extend": "converged: slope 1.00; converged: mean 3.5",
		"mmdshift": "within 2.0 standard errors",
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
	checkKeysAreDocumented(t, run("train schema"))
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
