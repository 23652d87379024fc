// Command train fits the model that a YAML config describes. See docs/config.md.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/job"
	"github.com/gradfit/gradfit/cmd/train/internal/store"
	"github.com/gradfit/gradfit/cmd/train/internal/task/all"
	"github.com/gradfit/gradfit/saved"
)

const description = `Fit Gaussian processes, piecewise lines, MMD tasks and your own losses by gradient.

Start with "train init gp data.csv > fit.yaml", then "train fit.yaml".

Exit codes: 0 done; 1 failure; 2 bad config or data; 3 not converged or some groups failed, results written; 4 drift, with --fail-on-drift; 130 interrupted, results written.`

type commands struct {
	Fit     fitCommand     `cmd:"" default:"withargs" help:"Fit a config's model. The word fit may be left out."`
	Predict predictCommand `cmd:"" help:"Print a file's columns and then a saved model's answers, as CSV."`
	Check   checkCommand   `cmd:"" help:"Validate a config and its data, and check the gradient. Fit nothing."`
	Init    initCommand    `cmd:"" help:"Print a commented config for a data file."`
	Merge   mergeCommand   `cmd:"" help:"Join the results of a sharded run."`
	Schema  schemaCommand  `cmd:"" help:"Print the config's JSON Schema, for editors."`

	Set     []string         `sep:"none" placeholder:"KEY.PATH=VALUE" help:"Override a key of the config; for predict and init, one that says how to read the data, such as data.decimal=comma."`
	JSON    bool             `help:"Print result.json in place of the summary."`
	Quiet   bool             `short:"q" help:"Print no progress and no summary."`
	Version kong.VersionFlag `help:"Print the version."`
}

// invocation is what every command is given.
type invocation struct {
	ctx       context.Context
	console   job.Console
	overrides []string
}

type fitCommand struct {
	Config      string `arg:"" help:"The YAML config."`
	Out         string `placeholder:"DIR" help:"The folder for results, in place of the config's output."`
	Resume      bool   `help:"Continue an interrupted or killed run from its checkpoint."`
	OrRestart   bool   `help:"With --resume, start again if the config or the data have changed."`
	Shard       string `placeholder:"I/N" help:"Fit only share I of N of the groups."`
	FailOnDrift bool   `help:"Exit with 4 if a test finds that the samples differ."`
}

func (c fitCommand) Run(in invocation) error {
	surviveClosedPipes()
	return job.Train(in.ctx, in.console, job.Request{
		Config: c.Config, Overrides: in.overrides, Out: c.Out, Resume: c.Resume, OrRestart: c.OrRestart, Shard: c.Shard, FailOnDrift: c.FailOnDrift,
	})
}

type predictCommand struct {
	Model   string `arg:"" help:"A model.json."`
	Data    string `arg:"" optional:"" help:"The rows to answer for; - is standard input."`
	Inverse bool   `help:"Find the x at which a pwlr model reaches each y."`

	Ahead      *int   `placeholder:"N" help:"For a gp model, in place of a file: forecast N steps past the end of the series."`
	Grid       *int   `placeholder:"N" help:"For a gp model, in place of a file: answer at N even values across each column of data.x."`
	Components bool   `help:"For a gp model: add the mean and sd of each term of the kernel."`
	Samples    int    `placeholder:"N" help:"For a gp model: add N draws of the function."`
	Seed       uint64 `help:"Fixes the draws of --samples."`
}

func (c predictCommand) Run(in invocation) error {
	q := job.Query{
		Model: c.Model, Data: c.Data, Overrides: in.overrides, Inverse: c.Inverse, Ahead: c.Ahead, Grid: c.Grid,
		Extras: saved.Extras{Components: c.Components, Samples: c.Samples, Seed: c.Seed},
	}
	return job.Abandonable(in.ctx, func() error { return job.Predict(in.console, q) })
}

type checkCommand struct {
	Config string `arg:"" help:"The YAML config."`
}

func (c checkCommand) Run(in invocation) error {
	return job.Abandonable(in.ctx, func() error { return job.Check(in.console, c.Config, in.overrides) })
}

type initCommand struct {
	Type string `arg:"" enum:"gp,pwlr,mmd,custom" help:"gp, pwlr, mmd or custom."`
	Data string `arg:"" help:"The data file."`
}

func (c initCommand) Run(in invocation) error {
	return job.Abandonable(in.ctx, func() error { return job.Init(in.console, c.Type, c.Data, in.overrides) })
}

type mergeCommand struct {
	Shards      []string `arg:"" name:"shard-dir" help:"The output folder of every shard."`
	Out         string   `required:"" placeholder:"DIR" help:"The folder for the joined results."`
	FailOnDrift bool     `help:"Exit with 4 if a test finds that the samples differ."`
}

func (c mergeCommand) Run(in invocation) error {
	surviveClosedPipes()
	return job.Merge(in.console, c.Shards, c.Out, c.FailOnDrift)
}

type schemaCommand struct{}

func (schemaCommand) Run(in invocation) error {
	text, err := config.Schema()
	if err == nil {
		_, err = fmt.Fprintf(in.console.Out, "%s\n", text)
	}
	return err
}

// delayFirstCollection lets the heap reach 32 MB first. A small job then needs none, where they took a fifth of its time.
func delayFirstCollection() {
	const percent = 800 // Of the least heap, which is 4 MB.
	usual := debug.SetGCPercent(percent)
	runtime.AddCleanup(new([64]byte), func(usual int) { debug.SetGCPercent(usual) }, usual)
}

func main() {
	delayFirstCollection()
	var flags commands
	parser := kong.Must(&flags, kong.Name("train"), kong.Description(description), kong.Vars{"version": "train " + store.Version()})
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "train: %v\nRun train --help for usage.\n", err)
		os.Exit(job.ExitCode(job.ErrBadInput))
	}
	console := job.Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, JSON: flags.JSON, Quiet: flags.Quiet, Types: all.Types()}
	if err = command.Run(invocation{untilSignalled(), console, flags.Set}); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(job.ExitCode(err))
}
