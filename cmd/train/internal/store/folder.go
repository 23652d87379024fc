// Package store keeps a run's files safe: it locks the output folder, replaces its results all at
// once, and holds the checkpoints, the journal of groups and the shards.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// The files of an output folder.
const (
	ResultFile      = "result.json"
	ModelFile       = "model.json"
	HistoryFile     = "history.csv"
	PredictionsFile = "predictions.csv"
	PlotFile        = "plot.svg"
	ReportFile      = "report.html"
	GroupsFile      = "groups.csv"
	ShardFile       = "shard.bin"      // A finished shard's groups, for merge.
	checkpointFile  = "checkpoint.bin" // The fits under way, for --resume.
	journalFile     = "journal.bin"    // The groups finished so far, for --resume.
	lockFile        = ".lock"
	partialFolder   = "partial" // An interrupted run's results, where the folder has finished ones.
)

var resultFiles = []string{ResultFile, ModelFile, HistoryFile, PredictionsFile, PlotFile, ReportFile, GroupsFile, ShardFile}

// ErrOverwrite marks a folder whose results would replace an input.
var ErrOverwrite = errors.New("the results would overwrite")

// Folder is where a run's results go.
type Folder struct {
	Path string
	lock *flock.Flock
}

// File is the path of a file in the folder.
func (f *Folder) File(name string) string { return filepath.Join(f.Path, name) }

// Open locks a folder until [Folder.Close]. It makes sure, before any time is spent, that results
// can be written and will replace no input.
func Open(path string, isGrouped bool, inputs []os.FileInfo) (*Folder, error) {
	f := &Folder{Path: path}
	if err := errors.Join(f.checkPlaces(isGrouped, inputs), f.partial().checkPlaces(isGrouped, inputs)); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, f.Unwritable(err)
	}
	if err := f.acquire(); err != nil {
		return nil, err
	}
	const leastRoom = 32 << 10 // Less than any run's results.
	err := errors.Join(f.recover(), f.partial().recover())
	if err == nil {
		err = f.put(Bytes(".probe", make([]byte, leastRoom)))
	}
	if err = errors.Join(err, f.remove(".probe")); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Folder) checkPlaces(isGrouped bool, inputs []os.FileInfo) error {
	for _, name := range append([]string{checkpointFile, journalFile}, resultFiles...) {
		existing, err := os.Stat(f.File(name))
		if err != nil || name == GroupsFile && !isGrouped && !slices.Contains(f.earlier().files, name) {
			continue
		}
		if slices.ContainsFunc(inputs, func(input os.FileInfo) bool { return os.SameFile(input, existing) }) {
			return fmt.Errorf("%w %s, an input of this run; choose another folder with --out", ErrOverwrite, f.File(name))
		}
		if existing.IsDir() {
			return f.Unwritable(fmt.Errorf("%s is a folder", name))
		}
	}
	return nil
}

// acquire takes a lock that the system drops when the process ends, however it does.
func (f *Folder) acquire() error {
	for {
		f.lock = flock.New(f.File(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
		locked, err := f.lock.TryLock()
		switch {
		case errors.Is(err, errors.ErrUnsupported): // Some clusters' file systems have no locks.
			return nil
		case err != nil:
			return f.Unwritable(err)
		case !locked:
			return fmt.Errorf("%s is locked: another run of train is using it; wait for that, or choose another folder with --out", f.Path)
		}
		// The last holder removes the file, and may have done so since it was opened here.
		held, err := f.lock.Stat()
		if named, missing := os.Stat(f.lock.Path()); err != nil || missing == nil && os.SameFile(held, named) {
			return err
		}
		if err := f.lock.Close(); err != nil {
			return err
		}
	}
}

// Close unlocks the folder.
func (f *Folder) Close() error {
	_ = os.Remove(f.lock.Path()) // Windows keeps a file that is open, which does no harm.
	return f.lock.Close()
}

// Unwritable says in which folder a write failed.
func (f *Folder) Unwritable(err error) error {
	return fmt.Errorf("cannot write results to %s: %w", f.Path, err)
}

func (f *Folder) partial() *Folder { return &Folder{Path: f.File(partialFolder)} }

// Result writes result.json, given the names of all the files.
type Result func(w io.Writer, files []string) error

// Publish replaces the results of any earlier run, and returns the folder that it wrote to. That is a
// folder within this one if the results are partial and the earlier ones are not.
func (f *Folder) Publish(isPartial bool, outputs []Output, result Result) (*Folder, error) {
	earlier := f.earlier()
	if isPartial && earlier.isFinished() {
		if err := os.MkdirAll(f.partial().Path, 0o777); err != nil {
			return nil, f.Unwritable(err)
		}
		return f.partial(), f.partial().publish(outputs, result)
	}
	if err := f.publish(outputs, result); err != nil {
		return nil, err
	}
	if stale := f.partial().earlier().files; stale != nil {
		_ = errors.Join(f.partial().remove(stale...), os.Remove(f.partial().Path)) // The user may keep files there too.
	}
	return f, nil
}

func (f *Folder) publish(outputs []Output, result Result) error {
	files := []string{ResultFile}
	for _, o := range outputs {
		files = append(files, o.Name)
	}
	return f.replace(f.earlier().files, append(outputs, Output{ResultFile, func(w io.Writer) error { return result(w, files) }})...)
}

// manifest is the top of a result.json.
type manifest struct {
	status string
	files  []string
}

func (m manifest) isFinished() bool { return m.files != nil && m.status != "interrupted" }

// earlier reads the list of files from an earlier result.json, so that a user's own file of
// the same name is never taken for one of ours.
func (f *Folder) earlier() (m manifest) {
	file, err := os.Open(f.File(ResultFile))
	if err != nil {
		return m
	}
	defer file.Close()
	const head = 1 << 16
	decoder := json.NewDecoder(io.LimitReader(file, head))
	for token, err := decoder.Token(); err == nil && m.files == nil; token, err = decoder.Token() {
		if token == "status" && decoder.Decode(&m.status) != nil || token == "files" && decoder.Decode(&m.files) != nil {
			return manifest{}
		}
	}
	m.files = slices.DeleteFunc(m.files, func(name string) bool { return !slices.Contains(resultFiles, name) })
	return m
}

// IsUnfinished reports whether the folder holds a run that can be resumed.
func (f *Folder) IsUnfinished() bool {
	return exists(f.File(checkpointFile)) || exists(f.File(journalFile))
}

// Finish removes what resuming would need.
func (f *Folder) Finish() error { return f.remove(checkpointFile, journalFile) }

func (f *Folder) remove(names ...string) error {
	for _, name := range names {
		if err := os.Remove(f.File(name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
