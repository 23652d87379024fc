package gradfit

import (
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/gradfit/gradfit/"

// layers reads the first table of docs/architecture.md: the patterns of each row, from the top.
func layers(t *testing.T) (rows [][]string) {
	_, table, _ := strings.Cut(readAll(t, "docs/architecture.md"), "|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	for line := range strings.Lines(table) {
		var row []string
		for _, match := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(strings.Split(line, "|")[1], -1) {
			row = append(row, match[1])
		}
		rows = append(rows, row)
	}
	return rows
}

// owner is the package whose internal folder holds a package that has no row, and otherwise the package itself.
func owner(rows [][]string, name string) (_ string, layer int) {
	layer = slices.IndexFunc(rows, func(row []string) bool {
		return slices.ContainsFunc(row, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
	})
	if outer := strings.LastIndex(name, "/internal/"); layer < 0 && outer > 0 && !strings.HasPrefix(name, "cmd/") {
		return owner(rows, name[:outer])
	}
	return name, layer
}

func TestImportsRunOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	rows := layers(t)
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		name, isInside := strings.CutPrefix(fields[0], module)
		if !isInside || strings.HasPrefix(name, "examples") || strings.HasPrefix(name, "bench") {
			continue
		}
		home, layer := owner(rows, name)
		if layer < 0 {
			t.Errorf("%s is in no layer", name)
		}
		for _, imported := range fields[1:] {
			own, isOwn := strings.CutPrefix(imported, module)
			importedHome, importedLayer := owner(rows, own)
			host, _, _ := strings.Cut(imported, "/")
			isLibrarys := !strings.Contains(host, ".") || host == "gorgonia.org" || strings.HasPrefix(imported, "gonum.org/v1/gonum") ||
				slices.Contains([]string{"golang.org/x/sys/cpu", "github.com/chewxy/hm", "github.com/agnivade/levenshtein"}, imported)
			switch {
			case isOwn && importedHome != home && importedLayer <= layer:
				t.Errorf("%s imports %s, which is not below it", name, own)
			case imported == "gorgonia.org/gorgonia" && name != "graph/internal/bridge" && name != "graph/fromgorgonia":
				t.Errorf("%s imports gorgonia, which only the bridge and the importer may", name)
			case !isOwn && !isLibrarys && !strings.HasPrefix(name, "cmd/") && home != "table":
				t.Errorf("%s imports %s, which only the command and the file readers may", name, imported)
			}
		}
	}
}
