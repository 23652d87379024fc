package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Output is a file to be written.
type Output struct {
	Name  string
	Write func(io.Writer) error
}

// Bytes is an output whose content is in hand.
func Bytes(name string, content []byte) Output {
	return Output{name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}}
}

// Files are replaced as a transaction. The new ones are written whole in a hidden folder. Then all the
// old ones move out, and only then do the new ones move in, so the two are never mixed. The name of the
// folder that holds the old ones says which way a killed run's transaction must go.
const (
	stagingPrefix = ".staging-"
	newFiles      = "new"
	leavingFiles  = "leaving"  // Not all have left: they go back.
	replacedFiles = "replaced" // All have left: the new ones come in.
)

// rename is a variable so that tests can make it fail.
var rename = os.Rename

// replace writes the outputs and removes the stale files, or else changes nothing.
func (f *Folder) replace(stale []string, outputs ...Output) error {
	staging, err := f.stage(outputs...)
	if err == nil {
		var names []string
		for _, o := range outputs {
			names = append(names, o.Name)
		}
		if err = f.swap(staging, stale, names); err != nil && f.settle(staging) != nil {
			return f.Unwritable(fmt.Errorf("%w; the earlier results are in %s, and the next run puts the folder in order", err, staging))
		}
	}
	if err = errors.Join(err, os.RemoveAll(staging)); err != nil {
		return f.Unwritable(err)
	}
	return nil
}

// put replaces one file, which a rename does at once.
func (f *Folder) put(o Output) error {
	staging, err := f.stage(o)
	if err == nil {
		err = rename(filepath.Join(staging, newFiles, o.Name), f.File(o.Name))
	}
	if err = errors.Join(err, os.RemoveAll(staging)); err != nil {
		return f.Unwritable(err)
	}
	return nil
}

func (f *Folder) stage(outputs ...Output) (staging string, err error) {
	if staging, err = os.MkdirTemp(f.Path, stagingPrefix); err == nil {
		err = os.Mkdir(filepath.Join(staging, newFiles), 0o777)
	}
	for i := 0; i < len(outputs) && err == nil; i++ {
		if err = writeDurably(filepath.Join(staging, newFiles, outputs[i].Name), outputs[i].Write); err != nil {
			err = fmt.Errorf("%s: %w", outputs[i].Name, err)
		}
	}
	return staging, err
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

// swap leaves a transaction that settle undoes, if it fails.
func (f *Folder) swap(staging string, stale, names []string) error {
	fresh, leaving, replaced := filepath.Join(staging, newFiles), filepath.Join(staging, leavingFiles), filepath.Join(staging, replacedFiles)
	if i := slices.IndexFunc(names, func(name string) bool { return isFolder(f.File(name)) }); i >= 0 {
		return fmt.Errorf("%s is a folder", names[i])
	}
	if err := os.Mkdir(leaving, 0o777); err != nil {
		return err
	}
	old := resultLast(slices.Concat(stale, names))
	slices.Reverse(old)
	if err := move(f.Path, leaving, old); err != nil {
		return err
	}
	if err := rename(leaving, replaced); err != nil {
		return err
	}
	err := move(fresh, f.Path, resultLast(names))
	if err != nil && move(f.Path, fresh, names) == nil {
		err = errors.Join(err, rename(replaced, leaving))
	}
	return err
}

// settle completes or undoes a transaction that was cut short.
func (f *Folder) settle(staging string) error {
	from := filepath.Join(staging, leavingFiles)
	if exists(filepath.Join(staging, replacedFiles)) {
		from = filepath.Join(staging, newFiles)
	}
	return move(from, f.Path, resultLast(resultFiles))
}

// recover settles and removes what a killed run had staged.
func (f *Folder) recover() error {
	entries, _ := os.ReadDir(f.Path)
	for _, entry := range entries {
		if staging := f.File(entry.Name()); strings.HasPrefix(entry.Name(), stagingPrefix) {
			if err := f.settle(staging); err != nil {
				return f.Unwritable(err)
			}
			_ = os.RemoveAll(staging) // Litter is no reason to stop.
		}
	}
	return nil
}

// resultLast orders files so that a folder with a result.json has all that it lists.
func resultLast(names []string) []string {
	others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == ResultFile })
	if len(others) < len(names) {
		others = append(others, ResultFile)
	}
	return others
}

// move skips the files that are not there.
func move(from, to string, names []string) error {
	for _, name := range names {
		if path := filepath.Join(from, name); exists(path) {
			if err := rename(path, filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
