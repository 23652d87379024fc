package job

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// sites has nine groups of different sizes, interleaved, and optionally one with an empty cell.
func sites(t *testing.T, withBadGroup bool) string {
	random, lines := rand.New(rand.NewPCG(4, 0)), []string{"site,arm,x,y"}
	for i := range 400 {
		site, x := random.IntN(9), 10*random.Float64()
		lines = append(lines, fmt.Sprintf("s%d,%c,%.4f,%.4f", site, 'a'+i%2, x, float64(site)*min(x, 5)+0.3*random.NormFloat64()))
	}
	if withBadGroup {
		lines = append(lines, "=bad(),a,1,")
	}
	return writeFile(t, "sites.csv", strings.Join(lines, "\n"))
}

// eachType has a config for the sites, and a figure that it gives.
var eachType = map[string][2]string{
	"gp":     {"data: {path: %s, x: x, y: y}\nmodel: {type: gp, basis: [1, x - mean(x)]}", "gp.beta"},
	"pwlr":   {"data: {path: %s, x: x, y: y}\nmodel: {type: pwlr, segments: 2}", "pwlr.curves.0.heights"},
	"mmd":    {"data: {path: %s, x: [x, y], split_by: arm}\nmodel: {type: mmd, permutations: 99}", "mmd.p_value"},
	"custom": {"data: {path: %s, y: y}\nmodel: {type: custom, predict: 'a*min(x, 5) + b'}\nparams: {a: 1, b: 0}", "params.a"},
}

func TestEachGroupIsFittedAsIfAlone(t *testing.T) {
	data := sites(t, true)
	for name, c := range eachType {
		t.Run(name, func(t *testing.T) {
			config := fmt.Sprintf(c[0], data)
			all := train(t, config, "data.group_by=site")
			table := all.csv(groupsFile)
			if all.exit != 3 || table["site"][9] != "'=bad()" || table["status"][9] != "failed" {
				t.Errorf("exit %d with groups %q %q", all.exit, table["site"], table["status"])
			}
			mentions(t, table["reason"][9], `sites.csv:402: column "y"`)
			alone := train(t, config, `data.where=site == "s3"`)
			near(t, c[1], all.numbers(fmt.Sprintf("groups.%d.%s", slices.Index(table["site"], "s3"), c[1])), alone.numbers(c[1]), 0, 0)

			probe := writeFile(t, "probe.csv", "site,x,y\ns3,2,6\n")
			if got, want := fmt.Sprint(all.predict(probe, false)), fmt.Sprint(alone.predict(probe, false)); got != want {
				t.Errorf("the group predicts %s, want %s", got, want)
			}
		})
	}
}

func TestShardsMergeToTheWholeRun(t *testing.T) {
	request := requestFor(t, fmt.Sprintf(eachType["pwlr"][0], sites(t, true)), "data.group_by=site")
	whole := attempt(t.Context(), t, request)
	var dirs []string
	for i := 1; i <= 3; i++ {
		request.Shard, request.Out = Shard{i, 3}, t.TempDir()
		attempt(t.Context(), t, request)
		dirs = append(dirs, request.Out)
	}
	merge := func(dirs ...string) ran {
		out := filepath.Join(t.TempDir(), "merged")
		return capture(t, out, func(c Console) error { return Merge(c, dirs, out) })
	}
	merged := merge(dirs[2], dirs[0], dirs[1])
	for _, name := range []string{resultFile, modelFile, groupsFile, historyFile, predictionsFile, reportFile} {
		if merged.file(name) != whole.file(name) || merged.exit != whole.exit {
			t.Errorf("the merged %s differs", name)
		}
	}
	mentions(t, merge(dirs[:2]...).err.Error(), "shard 3/3 is missing")
	mentions(t, merge(dirs[0], dirs[0], dirs[1]).err.Error(), "given twice")
	request.Overrides = append(request.Overrides, "model.segments=1")
	attempt(t.Context(), t, request)
	mentions(t, merge(dirs...).err.Error(), "the config differs")
}
