package job

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/gradfit/gradfit/cmd/train/internal/store"
)

// The errors that have an exit code of their own.
var (
	ErrBadInput    = errors.New("bad config or data")
	ErrUnfinished  = errors.New("not converged, or some groups failed") // The results were written.
	ErrDrift       = errors.New("drift")
	ErrInterrupted = errors.New("interrupted")
)

var errNoDriftTest = errors.New("--fail-on-drift needs a two-sample test, and this config runs none")

// ExitCode is the exit code of a command that returned err.
func ExitCode(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, ErrInterrupted):
		return 130
	case errors.Is(err, ErrBadInput), errors.Is(err, store.ErrOverwrite), errors.Is(err, store.ErrCannotResume):
		return 2
	case errors.Is(err, ErrDrift):
		return 4
	case errors.Is(err, ErrUnfinished):
		return 3
	}
	return 1
}

// kindedError matches one of the errors above with errors.Is, and keeps its own message.
type kindedError struct {
	error
	kind error
}

func (e kindedError) Is(target error) bool { return target == e.kind }

func badInput(err error) error {
	if err == nil || errors.Is(err, ErrInterrupted) || errors.Is(err, errInternal) {
		return err
	}
	return kindedError{err, ErrBadInput}
}

// errInternal marks a panic, which is a fault of the program and not of its input.
var errInternal = errors.New("internal error, which is a bug in gradfit")

func recoverTo(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v\n%s", errInternal, cause, debug.Stack())
	}
}
