package job_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/job"
	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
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
	return tasktest.WriteFile(t, "sites.csv", strings.Join(lines, "\n"))
}

// eachType has a config for the sites, and a figure that it gives.
var eachType = map[string][2]string{
	"gp":     {"data: {path: %s, x: x, y: y}\nmodel: {type: gp, basis: [1, x - mean(x)]}", "gp.beta"},
	"pwlr":   {"data: {path: %s, x: x, y: y}\nmodel: {type: pwlr, segments: 2}", "pwlr.curves.0.heights"},
	"mmd":    {"data: {path: %s, x: [x, y], split_by: arm, missing: error}\nmodel: {type: mmd, permutations: 99}", "mmd.p_value"},
	"custom": {"data: {path: %s, y: y}\nmodel: {type: custom, predict: 'a*min(x, 5) + b'}\nparams: {a: 1, b: 0}", "params.a"},
}

func TestEachGroupIsFittedAsIfAlone(t *testing.T) {
	data := sites(t, true)
	for name, c := range eachType {
		t.Run(name, func(t *testing.T) {
			config := fmt.Sprintf(c[0], data)
			all := tasktest.Train(t, config, "data.group_by=site")
			table := all.CSV(store.GroupsFile)
			if all.Exit != 3 || table["site"][9] != "'=bad()" || table["status"][9] != "failed" {
				t.Errorf("exit %d with groups %q %q", all.Exit, table["site"], table["status"])
			}
			tasktest.Mentions(t, table["reason"][9], `sites.csv:402: column "y"`)
			alone := tasktest.Train(t, config, `data.where=site == "s3"`)
			tasktest.Near(t, c[1], all.Numbers(fmt.Sprintf("groups.%d.%s", slices.Index(table["site"], "s3"), c[1])), alone.Numbers(c[1]), 0, 0)

			probe := tasktest.WriteFile(t, "probe.csv", "site,x,y\ns3,2,6\n")
			if got, want := fmt.Sprint(all.Predict(probe, false)), fmt.Sprint(alone.Predict(probe, false)); got != want {
				t.Errorf("the group predicts %s, want %s", got, want)
			}
		})
	}
}

func TestShardsMergeToTheWholeRun(t *testing.T) {
	request := tasktest.RequestFor(t, fmt.Sprintf(eachType["pwlr"][0], sites(t, true)), "data.group_by=site")
	whole := tasktest.Attempt(t.Context(), t, request)
	var dirs []string
	for i := 1; i <= 3; i++ {
		request.Shard, request.Out = fmt.Sprint(i, "/3"), t.TempDir()
		tasktest.Attempt(t.Context(), t, request)
		dirs = append(dirs, request.Out)
	}
	merge := func(dirs ...string) tasktest.Run {
		out := filepath.Join(t.TempDir(), "merged")
		return tasktest.Capture(t, out, func(c job.Console) error { return job.Merge(c, dirs, out, false) })
	}
	merged := merge(dirs[2], dirs[0], dirs[1])
	for _, name := range []string{store.ResultFile, store.ModelFile, store.GroupsFile, store.HistoryFile, store.PredictionsFile, store.ReportFile} {
		if merged.File(name) != whole.File(name) || merged.Exit != whole.Exit {
			t.Errorf("the merged %s differs", name)
		}
	}
	tasktest.Mentions(t, merge(dirs[:2]...).Err.Error(), "shard 3/3 is missing")
	tasktest.Mentions(t, merge(dirs[0], dirs[0], dirs[1]).Err.Error(), "given twice")
	request.Overrides = append(request.Overrides, "model.segments=1")
	tasktest.Attempt(t.Context(), t, request)
	tasktest.Mentions(t, merge(dirs...).Err.Error(), "the config differs")
}

func TestGroupsMayAnswerWithDifferentColumns(t *testing.T) {
	data := tasktest.WriteFile(t, "few.csv", "g,x,y\na;,1,-1\na;,2,3\nb,1,1\nb,2,3.2\nb,3,4.9\nb,4,7\n")
	got := tasktest.Train(t, fmt.Sprintf(eachType["custom"][0], data), "data.group_by=g", "model.std_errors=null").CSV(store.PredictionsFile)
	if got["g"][0] != "a;" || got["y"][0] != "-1" || got["lower"][0] != "" || got["lower"][2] == "" || got["residual"][0] == "" {
		t.Errorf("the predictions are %q", got)
	}
}
