package job

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/optim"
)

// ending is how a run came out, and where its results were written.
type ending struct {
	status optim.Status
	reason string
	drift  string // What differs, if a test found that anything does.
	tables []report.Table
	folder *store.Folder
}

// unfinished is what a saved model says of a run that fell short, or else empty.
func unfinished(status optim.Status, reason string) string {
	if status.OK() {
		return ""
	}
	return fmt.Sprintf("%s: %s", status, reason)
}

// conclude prints result.json or the summary, and gives the error that sets the exit code.
func (c Console) conclude(e ending, failOnDrift bool) error {
	err := c.print(e)
	if e.status == optim.Interrupted {
		message := fmt.Errorf("interrupted; the results so far are in %s, and --resume continues the run", e.folder.Path)
		return kindedError{message, ErrInterrupted}
	}
	if failOnDrift && e.drift != "" {
		err = errors.Join(err, fmt.Errorf("%w: %s", ErrDrift, e.drift))
	}
	if !e.status.OK() {
		err = errors.Join(err, kindedError{errors.New(unfinished(e.status, e.reason)), ErrUnfinished})
	}
	return err
}

func (c Console) print(e ending) error {
	if c.JSON {
		file, err := os.Open(e.folder.File(store.ResultFile))
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(c.Out, file)
		return err
	}
	if c.Quiet {
		return nil
	}
	_, first := fmt.Fprintf(c.Out, "%s: %s\n\n", e.status, e.reason)
	second := report.WriteText(c.Out, e.tables...)
	_, third := fmt.Fprintf(c.Out, "\nResults are in %s\n", e.folder.Path)
	return errors.Join(first, second, third)
}
