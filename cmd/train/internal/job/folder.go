package job

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// The files of an output folder.
const (
	resultFile      = "result.json"
	modelFile       = "model.json"
	historyFile     = "history.csv"
	predictionsFile = "predictions.csv"
	plotFile        = "plot.svg"
	reportFile      = "report.html"
	groupsFile      = "groups.csv"
	shardFile       = "shard.bin"      // A finished shard's groups, for merge.
	checkpointFile  = "checkpoint.bin" // The fits under way, for --resume.
	journalFile     = "journal.bin"    // The groups finished so far, for --resume.

	stagingPrefix = ".staging-"
)

var outputFiles = []string{
	resultFile, modelFile, historyFile, predictionsFile, plotFile, reportFile, groupsFile, shardFile, checkpointFile, journalFile,
}

// folder is where a run's results go.
type folder struct{ path string }

// output is a file to be written.
type output struct {
	name  string
	write func(io.Writer) error
}

func bytesOutput(name string, content []byte) output {
	return output{name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}}
}

func (f folder) file(name string) string { return filepath.Join(f.path, name) }

// openFolder makes sure, before any time is spent, that results can be written and will replace no input.
func openFolder(path string, isGrouped bool, inputs []os.FileInfo) (folder, error) {
	f := folder{path}
	for _, name := range outputFiles {
		existing, err := os.Stat(f.file(name))
		if err != nil || name == groupsFile && !isGrouped && !slices.Contains(f.earlierFiles(), name) {
			continue
		}
		if slices.ContainsFunc(inputs, func(input os.FileInfo) bool { return os.SameFile(input, existing) }) {
			return f, badInput(fmt.Errorf("the results would overwrite %s, an input of this run; choose another folder with --out", f.file(name)))
		}
		if existing.IsDir() {
			return f, f.unwritable(fmt.Errorf("%s is a folder", name))
		}
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return f, f.unwritable(err)
	}
	const leastRoom = 32 << 10 // Less than any run's results.
	staging, err := f.stage(bytesOutput("probe", make([]byte, leastRoom)))
	return f, errors.Join(err, os.RemoveAll(staging))
}

func (f folder) unwritable(err error) error {
	return fmt.Errorf("cannot write results to %s: %w", f.path, err)
}

// stage writes files to a hidden folder beside their final places. The caller removes it.
func (f folder) stage(outputs ...output) (staging string, err error) {
	if staging, err = os.MkdirTemp(f.path, stagingPrefix); err != nil {
		return "", f.unwritable(err)
	}
	for _, o := range outputs {
		if err := writeDurably(filepath.Join(staging, o.name), o.write); err != nil {
			return staging, f.unwritable(fmt.Errorf("%s: %w", o.name, err))
		}
	}
	return staging, nil
}

func writeDurably(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err = write(buffered); err == nil {
		err = errors.Join(buffered.Flush(), file.Sync())
	}
	return errors.Join(err, file.Close())
}

// put replaces no file until all have been written whole, and then replaces them in order.
func (f folder) put(outputs ...output) error {
	staging, err := f.stage(outputs...)
	defer os.RemoveAll(staging)
	if err != nil {
		return err
	}
	for _, o := range outputs {
		if err := os.Rename(filepath.Join(staging, o.name), f.file(o.name)); err != nil {
			return f.unwritable(err)
		}
	}
	return nil
}

// publish puts a run's results, with result.json last, and removes those of an earlier run that it has not replaced.
func (f folder) publish(outputs []output, result func(w io.Writer, files []string) error) error {
	earlier, files := f.earlierFiles(), []string{resultFile}
	for _, o := range outputs {
		files = append(files, o.name)
	}
	if err := f.put(append(outputs, output{resultFile, func(w io.Writer) error { return result(w, files) }})...); err != nil {
		return err
	}
	return f.remove(slices.DeleteFunc(earlier, func(name string) bool {
		return slices.Contains(files, name) || !slices.Contains(outputFiles, name)
	})...)
}

// earlierFiles reads the list of files near the top of an earlier result.json, so
// that a user's own file of the same name is never taken for one of ours.
func (f folder) earlierFiles() (files []string) {
	file, err := os.Open(f.file(resultFile))
	if err != nil {
		return nil
	}
	defer file.Close()
	const head = 1 << 16
	decoder := json.NewDecoder(io.LimitReader(file, head))
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if token == "files" && decoder.Decode(&files) == nil {
			return files
		}
	}
	return nil
}

func (f folder) remove(names ...string) error {
	for _, name := range names {
		if err := os.Remove(f.file(name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// sweep removes what a killed run had staged.
func (f folder) sweep() {
	entries, _ := os.ReadDir(f.path)
	for _, entry := range entries {
		if isStaging, _ := filepath.Match(stagingPrefix+"[0-9]*", entry.Name()); isStaging {
			_ = os.RemoveAll(f.file(entry.Name())) // Litter is no reason to stop.
		}
	}
}
