package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/saved"
)

// Console is where a command reads and prints.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	JSON     bool // Print result.json in place of the summary.
	Quiet    bool // Print no progress and no summary.
}

// Request asks for a config to be run.
type Request struct {
	Config    string
	Overrides []string
	Out       string // In place of the config's output.
	Resume    bool
	Shard     Shard
}

// Version is that of the module, or of its commit.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// run is a request under way.
type run struct {
	*setup
	Console
	request     Request
	folder      folder
	checkpoints *checkpoints
}

// Train fits a config's model and writes its results. When ctx ends it writes the best point so far.
func Train(ctx context.Context, console Console, request Request) error {
	c, err := config.Load(request.Config, request.Overrides...)
	if err != nil {
		return badInput(err)
	}
	r, out := &run{Console: console, request: request}, c.Output
	if request.Shard != (Shard{}) {
		if c.Data.GroupBy == nil {
			return badInput(c.Errorf("data", "--shard shares out groups, and this config has no data.group_by"))
		}
		out = filepath.Join(out, fmt.Sprintf("shard-%d", request.Shard.Index))
	}
	if r.setup, err = abandonable(ctx, func() (*setup, error) { return console.setUp(c) }); err != nil {
		return err
	}
	if r.folder, err = openFolder(cmp.Or(request.Out, out), r.isGrouped(), console.inputs(c)); err != nil {
		return err
	}
	r.checkpoints = &checkpoints{folder: r.folder, identity: r.identity(request.Shard), fits: map[int]*optim.Checkpoint{}}
	if err := r.resume(); err != nil {
		return err
	}
	if r.isGrouped() {
		return r.trainGroups(ctx)
	}
	return r.trainOne(ctx)
}

func (c Console) setUp(cfg *config.Config) (*setup, error) {
	s, err := newSetup(cfg, c.In)
	if err != nil {
		return nil, badInput(err)
	}
	// By default garbage may grow as large as the table. That holds no pointers, so collecting sooner costs little.
	const manyCells, garbagePercent = 1_000_000, 35
	if s.source != nil && s.source.table.Rows*len(s.source.table.Columns) > manyCells {
		debug.SetGCPercent(garbagePercent)
	}
	printWarnings(c.Err, s.warnings...)
	return s, nil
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

// inputs lists the files that a run reads.
func (c Console) inputs(cfg *config.Config) (files []os.FileInfo) {
	for _, path := range []string{cfg.File, cfg.Data.Path, cfg.Data.Versus} {
		info, err := os.Stat(path)
		if in, ok := c.In.(*os.File); ok && path == config.StandardInput {
			info, err = in.Stat()
		}
		if err == nil {
			files = append(files, info)
		}
	}
	return files
}

func (r *run) resume() error {
	_, noCheckpoint := os.Stat(r.folder.file(checkpointFile))
	_, noJournal := os.Stat(r.folder.file(journalFile))
	isUnfinished := noCheckpoint == nil || noJournal == nil
	switch {
	case r.request.Resume && isUnfinished:
		r.folder.sweep()
		return r.checkpoints.load()
	case r.request.Resume && !r.Quiet:
		fmt.Fprintf(r.Err, "%s has no checkpoint, so the run starts from the beginning\n", r.folder.path)
	case !r.request.Resume && isUnfinished:
		printWarnings(r.Err, fmt.Sprintf("starting again over the unfinished run in %s, which --resume would have continued", r.folder.path))
	}
	return nil
}

// watch shows progress and saves checkpoints while work runs.
func (r *run) watch(p *progress, work func()) {
	defer r.checkpoints.keepSaving(r.Err)()
	if !r.Quiet {
		defer p.show(r.Err)()
	}
	work()
}

// settle keeps the checkpoint of an interrupted run, and removes that of any other.
func (r *run) settle(status optim.Status) error {
	if status == optim.Interrupted {
		return r.checkpoints.save()
	}
	return r.folder.remove(checkpointFile, journalFile)
}

// fit is model.fit with a panic as an error, so that one group cannot take the others with it.
func (s *setup) fit(ctx context.Context, d *dataset, opts optim.Options) (o *outcome, err error) {
	defer recoverTo(&err)
	if o, err = s.model.fit(ctx, d, opts); err != nil && ctx.Err() != nil {
		return nil, kindedError{errors.New("interrupted before there was any result"), ErrInterrupted}
	} else if err != nil {
		return nil, err
	}
	o.warnings, o.saved.Frozen = append(d.warnings, o.warnings...), d.frozen
	return o, nil
}

// savedModel is model.json without its fits.
func (s *setup) savedModel() saved.Model {
	m := saved.Model{Type: s.Model.Type}
	if s.source != nil {
		s.source.describe(&m)
	}
	return m
}
