package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/optim"
)

// Request asks for a config to be run.
type Request struct {
	Config      string
	Overrides   []string
	Out         string // In place of the config's output.
	Resume      bool
	OrRestart   bool   // With Resume, start again if the config or the data have changed.
	Shard       string // As "2/4".
	FailOnDrift bool
}

// run is a request under way.
type run struct {
	plan
	console     Console
	config      *config.Config
	request     Request
	identity    store.Identity
	folder      *store.Folder
	checkpoints *store.Checkpoints
}

// Train fits a config's model and writes its results. When ctx ends it writes the best point so far.
func Train(ctx context.Context, console Console, request Request) error {
	c, err := config.Load(request.Config, request.Overrides...)
	if err != nil {
		return badInput(err)
	}
	r, out := &run{console: console, config: c, request: request}, c.Output
	shard, err := r.checkRequest()
	if err != nil {
		return badInput(err)
	} else if shard.Count > 0 {
		out = filepath.Join(out, fmt.Sprintf("shard-%d", shard.Index))
	}
	if r.plan, err = abandonable(ctx, func() (plan, error) { return console.plan(c) }); err != nil {
		return err
	}
	isGrouped := r.data.GroupBy != nil
	if shard.Count > 0 && !isGrouped {
		return badInput(c.Errorf("data", "--shard shares out groups, and this config has no data.group_by"))
	}
	if r.folder, err = store.Open(cmp.Or(request.Out, out), isGrouped, console.inputs(c)); err != nil {
		return err
	}
	defer r.folder.Close()
	r.identity = store.Identify(c.Settings(), r.data.Tables(), shard)
	if err := r.resume(); err != nil {
		return err
	}
	if isGrouped {
		return r.trainGroups(ctx)
	}
	return r.trainOne(ctx)
}

func (r *run) checkRequest() (store.Shard, error) {
	shard, err := store.ParseShard(r.request.Shard)
	switch {
	case r.request.FailOnDrift && !r.testsDrift():
		return shard, errNoDriftTest
	case r.request.FailOnDrift && shard.Count > 0:
		return shard, errors.New("--fail-on-drift judges all groups together, so give it to merge and not with --shard")
	}
	return shard, err
}

func (r *run) testsDrift() bool {
	tests := r.console.Types[r.config.Model.Type].TestsDrift
	return tests != nil && tests(r.config)
}

// inputs lists the files that a run reads.
func (c Console) inputs(cfg *config.Config) (files []os.FileInfo) {
	for _, path := range append(cfg.Files(), cfg.File) {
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

// resume loads what an unfinished run left, or else clears it away.
func (r *run) resume() error {
	r.checkpoints = r.folder.Checkpoints(r.identity)
	switch isUnfinished := r.folder.IsUnfinished(); {
	case isUnfinished && r.request.Resume:
		err := r.checkpoints.Load()
		if !r.request.OrRestart || !errors.Is(err, store.ErrCannotResume) {
			return err
		}
		r.checkpoints = r.folder.Checkpoints(r.identity)
		r.console.warn(fmt.Sprintf("starting again, as the unfinished run in %s cannot be continued", r.folder.Path))
	case isUnfinished:
		r.console.warn(fmt.Sprintf("starting again over the unfinished run in %s, which --resume would have continued", r.folder.Path))
	case r.request.Resume && !r.console.Quiet:
		fmt.Fprintf(r.console.Err, "%s has no checkpoint, so the run starts from the beginning\n", r.folder.Path)
	}
	return r.folder.Finish()
}

// watch shows progress and saves checkpoints while work runs: each second, or less often where
// that would take over 2% of the time.
func (r *run) watch(p *progress, work func()) {
	const restPerSave = 50
	var warned sync.Once
	defer repeat(time.Second, func() time.Duration {
		start := time.Now()
		if err := r.checkpoints.Save(); err != nil {
			warned.Do(func() { r.console.warn("no checkpoint: " + err.Error()) })
		}
		return max(time.Second, restPerSave*time.Since(start))
	})()
	if !r.console.Quiet {
		defer p.show(r.console.Err)()
	}
	work()
}

// settle keeps the checkpoint of an interrupted run, and removes that of any other.
func (r *run) settle(status optim.Status) error {
	if status == optim.Interrupted {
		return r.checkpoints.Save()
	}
	return r.folder.Finish()
}

// fit is Model.Fit with a panic as an error, so that one group cannot take the others with it.
func (p plan) fit(ctx context.Context, d *input.Dataset, opts optim.Options) (o *task.Outcome, err error) {
	defer recoverTo(&err)
	if o, err = p.model.Fit(ctx, d, opts); err != nil && ctx.Err() != nil {
		return nil, kindedError{errors.New("interrupted before there was any result"), ErrInterrupted}
	} else if errors.Is(err, optim.ErrNotLeastSquares) && p.setup.Optimizer.Type == "lm" {
		return nil, p.setup.Errorf("optimizer.type", "optimizer.type lm needs a sum of squares, and this model has none, given %s; leave the type out", strings.Join(p.setup.ShapingKeys(), ", "))
	} else if err != nil {
		return nil, err
	}
	o.Warnings, o.Saved.Frozen = slices.Concat(d.Warnings, o.Warnings), d.Frozen
	return o, nil
}

// placed gives an error of the model the position of the model's section, if it has none.
func (p plan) placed(err error) error {
	if _, hasPosition := errors.AsType[*config.Error](err); hasPosition || err == nil {
		return err
	}
	return p.setup.Errorf("model", "%w", err)
}
