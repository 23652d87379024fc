package gradfit

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/gradfit/gradfit/"

// layers is the table in docs/architecture.md, from the top. A package may import only from the rows below its own.
var layers = [][]string{
	{"cmd/train"},
	{"cmd/train/internal/job"},
	{"cmd/train/internal/config", "cmd/train/internal/report"},
	{"saved", "table"},
	{"models/gp", "models/pwlr", "models/mmd"},
	{"models/kernel"},
	{"internal/frame"},
	{"loss", "optim"},
	{"graph/formula", "graph/kalman"},
	{"graph"},
	{"graph/internal/bridge", "graph/internal/exec", "graph/internal/simplify"},
	{"internal/ir"},
	{"internal/linalg", "internal/polyline"},
	{"internal/simd", "internal/parallel", "internal/suggest", "internal/epoch", "internal/vec", "internal/reference", "graph/kalman/internal/unroll"},
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, name) })
}

func TestImportsRunOneWay(t *testing.T) {
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		name, isInside := strings.CutPrefix(fields[0], module)
		if !isInside || strings.HasPrefix(name, "examples") || strings.HasPrefix(name, "bench") {
			continue
		}
		if layerOf(name) < 0 {
			t.Errorf("%s is in no layer", name)
		}
		for _, imported := range fields[1:] {
			own, isOwn := strings.CutPrefix(imported, module)
			host, _, _ := strings.Cut(imported, "/")
			isLibrarys := !strings.Contains(host, ".") || host == "gorgonia.org" || strings.HasPrefix(imported, "gonum.org/v1/gonum") ||
				slices.Contains([]string{"golang.org/x/sys/cpu", "github.com/chewxy/hm", "github.com/agnivade/levenshtein"}, imported)
			switch {
			case isOwn && layerOf(own) <= layerOf(name):
				t.Errorf("%s imports %s, which is not below it", name, own)
			case imported == "gorgonia.org/gorgonia" && name != "graph/internal/bridge":
				t.Errorf("%s imports gorgonia, which only the bridge may", name)
			case !isOwn && !isLibrarys && !strings.HasPrefix(name, "cmd/") && name != "table":
				t.Errorf("%s imports %s, which only the command may", name, imported)
			}
		}
	}
}
