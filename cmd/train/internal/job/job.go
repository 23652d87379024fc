// Package job carries out the commands of train. It plans a run, fits each group, and gathers the
// results. It knows the types of model only through package task.
package job

import (
	"context"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
)

// Console is where a command reads and prints, and the types of model that it knows.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	JSON     bool // Print result.json in place of the summary.
	Quiet    bool // Print no progress and no summary.
	Types    map[string]task.Type
}

func (c Console) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(c.Err, "warning:", warning)
	}
}

// plan is a config with its data read and its model built.
type plan struct {
	setup *task.Setup
	data  *input.Data
	model task.Model
}

func (c Console) plan(cfg *config.Config) (p plan, err error) {
	kind := c.Types[cfg.Model.Type]
	if p.data, err = input.Read(cfg, kind.Needs(cfg), c.In); err != nil {
		return p, badInput(err)
	}
	if p.setup, err = task.NewSetup(cfg, p.data); err != nil {
		return p, badInput(err)
	}
	if p.model, err = kind.New(p.setup); err != nil {
		return p, badInput(err)
	}
	// By default garbage may grow as large as the table. That holds no pointers, so collecting sooner costs little.
	const manyCells, garbagePercent = 1_000_000, 35
	if t := p.data.Tables(); t != nil && t[0].Rows*len(t[0].Columns) > manyCells {
		debug.SetGCPercent(garbagePercent)
	}
	c.warn(p.setup.Warnings()...)
	return p, nil
}

// Abandonable waits for work that cannot be cancelled, but only until ctx ends. A panic becomes an error.
func Abandonable(ctx context.Context, work func() error) error {
	_, err := abandonable(ctx, func() (struct{}, error) { return struct{}{}, work() })
	return err
}

func abandonable[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer recoverTo(&err)
		value, err = work()
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ErrInterrupted
	}
}
