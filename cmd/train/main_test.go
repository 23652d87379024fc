//go:build unix

package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for the command.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_TRAIN") != "" {
		main()
	}
	os.Exit(m.Run())
}

func command(dir string, args ...string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "RUN_AS_TRAIN=1")
	return cmd
}

func run(t *testing.T, dir string, wantExit int, args ...string) string {
	t.Helper()
	cmd := command(dir, args...)
	output, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != wantExit {
		t.Fatalf("train %q exits with %d, want %d: %s", args, got, wantExit, output)
	}
	return string(output)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// project writes a config and its data to a new folder.
func project(t *testing.T, optimizer string) string {
	dir, data := t.TempDir(), "x,y\n"
	for i := range 2000 {
		data += fmt.Sprintf("%v,%v\n", float64(i)/400, 3*math.Exp(-float64(i)/800)+0.1*math.Sin(float64(i*i)))
	}
	config := "data: {path: data.csv, y: y}\nmodel: {type: custom, predict: a*exp(-b*x)}\nparams: {a: 1, b: 1}\noptimizer: " + optimizer
	for name, text := range map[string]string{"data.csv": data, "fit.yaml": config} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestPredictWarnsOfNewLevels(t *testing.T) {
	dir, data := t.TempDir(), "site,y\n"
	for i := range 20 {
		data += fmt.Sprintf("%d,%v\n", i%4, float64(i%4)+0.1*math.Sin(float64(i*i)))
	}
	config := "data: {path: data.csv, y: y}\nmodel: {type: custom, predict: a}\nparams: {a: {random: site}}"
	for name, text := range map[string]string{"data.csv": data, "fit.yaml": config, "new.csv": "site\n1\n7\n8\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	run(t, dir, 0, "fit.yaml")
	if got := run(t, dir, 0, "predict", "out/fit/model.json", "new.csv"); !strings.Contains(got, `not fitted on 2 rows, such as "7" at new.csv:3`) {
		t.Error(got)
	}
}

func TestExitCodesAndStreams(t *testing.T) {
	dir := project(t, "auto")
	if got := run(t, dir, 0, "fit.yaml", "--json"); got != read(t, dir, "out/fit/result.json") {
		t.Errorf("--json printed %s", got)
	}
	if got := run(t, dir, 0, "fit.yaml", "--quiet"); got != "" {
		t.Errorf("--quiet printed %s", got)
	}
	for _, c := range []struct {
		exit       int
		args, want string
	}{
		{0, "--help", "predict"}, {0, "--version", "train "}, {0, "schema", `"max_segments"`}, {0, "check fit.yaml", "agrees with finite differences"},
		{0, "predict out/fit/model.json data.csv", "x,y,fit,lower"},
		{2, "missing.yaml", "missing.yaml"}, {2, "fit.yaml --jsno", "--json"}, {2, "predict fit.yaml data.csv", "not a model.json"},
		{3, "fit.yaml --set optimizer.max_iterations=1", "limit"},
	} {
		if got := run(t, dir, c.exit, strings.Fields(c.args)...); !strings.Contains(got, c.want) {
			t.Errorf("train %s printed %q, without %q", c.args, got, c.want)
		}
	}
	piped := command(dir, "fit.yaml", "--set", "data.path=-")
	piped.Stdin = strings.NewReader(read(t, dir, "data.csv"))
	if output, err := piped.Output(); err != nil || !bytes.HasPrefix(output, []byte("converged")) {
		t.Errorf("standard input gave %s, %v", output, err)
	}
}

// stopMidway calls stop once a run has made a checkpoint. It reports false if the run ended first.
func stopMidway(t *testing.T, cmd *exec.Cmd, stop func()) bool {
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil {
				t.Fatal(err)
			}
			return false
		case <-time.After(10 * time.Millisecond):
		}
		if info, err := os.Stat(filepath.Join(cmd.Dir, "broken/checkpoint.bin")); err == nil && info.Size() > 2000 {
			stop()
			return <-ended != nil
		}
	}
}

func TestResumeEndsWithTheBitsOfAnUnbrokenRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for checkpoints")
	}
	for signal, wantExit := range map[syscall.Signal]int{syscall.SIGKILL: -1, syscall.SIGINT: 130} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			var dir string
			var cmd *exec.Cmd
			for steps := 10_000; cmd == nil || !stopMidway(t, cmd, func() { _ = cmd.Process.Signal(signal) }); steps *= 2 {
				dir = project(t, fmt.Sprintf("{type: adam, rate: 1e-5, batch: 1000, max_iterations: %d}", steps))
				cmd = command(dir, "fit.yaml", "--out", "broken")
			}
			if got := cmd.ProcessState.ExitCode(); got != wantExit {
				t.Errorf("the exit code is %d, want %d", got, wantExit)
			}
			if signal == syscall.SIGINT && !strings.Contains(read(t, dir, "broken/result.json"), `"interrupted"`) {
				t.Error("the best point so far was not written")
			}
			if got := run(t, dir, 2, "fit.yaml", "--out", "broken", "--resume", "--set", "seed=1"); !strings.Contains(got, "config has changed") {
				t.Errorf("a changed config gave %s", got)
			}
			run(t, dir, 0, "fit.yaml", "--out", "broken", "--resume")
			run(t, dir, 0, "fit.yaml", "--out", "whole")
			for _, name := range []string{"result.json", "model.json", "history.csv"} {
				if read(t, dir, "broken", name) != read(t, dir, "whole", name) {
					t.Errorf("the resumed %s differs", name)
				}
			}
		})
	}
}

func TestAnInterruptedRerunLosesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for checkpoints")
	}
	for name, signals := range map[string][]syscall.Signal{"timeout": {syscall.SIGTERM, syscall.SIGTERM}, "hangup": {syscall.SIGHUP}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if signal.Ignored(signals[0]) {
				t.Skip("the tests run under nohup")
			}
			dir := project(t, "{type: adam, rate: 1e-7, batch: 1000, max_iterations: 1000000000}")
			run(t, dir, 0, "fit.yaml", "--out", "broken", "--set", "optimizer=null")
			finished := read(t, dir, "broken/result.json")

			cmd := command(dir, "fit.yaml", "--out", "broken")
			reader, writer, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer writer.Close()
			cmd.Stdout, cmd.Stderr = writer, writer
			stopMidway(t, cmd, func() {
				if got := run(t, dir, 1, "fit.yaml", "--out", "broken", "--resume"); !strings.Contains(got, "another run") {
					t.Errorf("a second run in the folder gave %s", got)
				}
				reader.Close() // The terminal has gone.
				for _, s := range signals {
					_ = cmd.Process.Signal(s)
					time.Sleep(time.Millisecond)
				}
			})
			if got := cmd.ProcessState.ExitCode(); got != 130 || read(t, dir, "broken/result.json") != finished {
				t.Errorf("the exit code is %d, or the finished result was replaced", got)
			}
			if got := run(t, dir, 0, "predict", "broken/partial/model.json", "data.csv"); !strings.Contains(got, "partial model") {
				t.Error("predict does not say that the model is partial")
			}
		})
	}
}
