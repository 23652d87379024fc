package store

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func open(t *testing.T, path string) *Folder {
	t.Helper()
	f, err := Open(path, true, nil)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// publish writes files that each hold the label.
func publish(f *Folder, status, label string, names ...string) (*Folder, error) {
	var outputs []Output
	for _, name := range names {
		outputs = append(outputs, Bytes(name, []byte(label)))
	}
	return f.Publish(status == "interrupted", outputs, func(w io.Writer, files []string) error {
		_, err := fmt.Fprintf(w, `{"status": %q, "files": ["%s"], "label": %q}`, status, strings.Join(files, `", "`), label)
		return err
	})
}

func contents(t *testing.T, path string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(path)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		if text, _ := os.ReadFile(filepath.Join(path, entry.Name())); entry.Name() != lockFile {
			files[entry.Name()] = string(text)
		}
	}
	return files
}

func TestAFolderHasOneRunAtATime(t *testing.T) {
	path := t.TempDir()
	first := open(t, path)
	if _, err := Open(path, true, nil); err == nil || !strings.Contains(err.Error(), "another run") {
		t.Errorf("a second run got %v", err)
	}
	if err := errors.Join(first.Close(), open(t, path).Close()); err != nil || exists(first.File(lockFile)) {
		t.Errorf("the lock was left behind: %v", err)
	}
}

func TestAPartialResultNeverReplacesAFinishedOne(t *testing.T) {
	f := open(t, t.TempDir())
	defer f.Close()
	for _, c := range []struct{ status, label, top, partial string }{
		{"interrupted", "a", "a", ""}, {"interrupted", "b", "b", ""}, {"limit", "c", "c", ""},
		{"interrupted", "d", "c", "d"}, {"interrupted", "e", "c", "e"}, {"converged", "f", "f", ""},
	} {
		to, err := publish(f, c.status, c.label, ModelFile)
		if err != nil {
			t.Fatal(err)
		}
		partial, _ := os.ReadFile(f.partial().File(ModelFile))
		if top := contents(t, f.Path)[ModelFile]; top != c.top || string(partial) != c.partial || contents(t, to.Path)[ModelFile] != c.label {
			t.Errorf("after %s the folder has %q, and its partial results %q", c.label, top, partial)
		}
	}
	if exists(f.partial().Path) {
		t.Error("the partial results outlived a finished run")
	}
}

// Each rename in turn fails once, or fails along with all after it, as if the run were killed there.
func TestResultsAreReplacedAllOrNone(t *testing.T) {
	t.Cleanup(func() { rename = os.Rename })
	rerun := func(fails func(call int) bool) (before, between, after map[string]string, err error) {
		f := open(t, t.TempDir())
		if _, err := publish(f, "converged", "old", ModelFile, GroupsFile, PlotFile); err != nil {
			t.Fatal(err)
		}
		before, calls := contents(t, f.Path), 0
		rename = func(from, to string) error {
			if calls++; fails(calls) {
				return errors.New("no rename")
			}
			return os.Rename(from, to)
		}
		_, err = publish(f, "converged", "new", ModelFile, HistoryFile, PlotFile)
		rename, between = os.Rename, contents(t, f.Path)
		if err := errors.Join(f.Close(), open(t, f.Path).Close()); err != nil {
			t.Fatal(err)
		}
		return before, between, contents(t, f.Path), err
	}
	_, _, replaced, _ := rerun(func(int) bool { return false })
	const renames = 4 + 1 + 4
	for first := 1; first <= renames; first++ {
		if before, between, _, err := rerun(func(call int) bool { return call == first }); err == nil || !maps.Equal(between, before) {
			t.Errorf("a failure of rename %d gave %v, and left %v", first, err, between)
		}
		before, between, after, _ := rerun(func(call int) bool { return call >= first })
		if text := fmt.Sprint(between); strings.Contains(text, "old") && strings.Contains(text, "new") {
			t.Errorf("a stop at rename %d mixed the files: %v", first, between)
		}
		if !maps.Equal(after, before) && !maps.Equal(after, replaced) {
			t.Errorf("after a stop at rename %d, the next run found %v", first, after)
		}
	}
}

func TestAShardOfAnotherVersionIsRefused(t *testing.T) {
	dir, id := t.TempDir(), Identify("", nil, Shard{1, 1})
	id.Layout--
	j, err := createJournal(filepath.Join(dir, ShardFile), Head{Identity: id})
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	journals, _, err := OpenShards([]string{dir})
	if err == nil || !strings.Contains(err.Error(), "another version") {
		t.Errorf("got %v", err)
	}
	_ = journals[0].Close()
}
