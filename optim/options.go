package optim

import (
	"errors"
	"fmt"
	"math"

	"github.com/gradfit/gradfit/graph"
)

// Options steer a fit. The zero value suits most losses.
type Options struct {
	// Method proposes the steps. Nil chooses one from the form of the loss.
	Method Method
	// MaxIterations limits the steps of each start. Zero means the method's default; see also [NoSteps].
	MaxIterations int
	// Tolerance ends the fit once the gain still expected is below this share
	// of the loss. Zero means to go on until rounding stops the descent.
	Tolerance float64
	// GradientTolerance ends the fit once no entry of the gradient is larger,
	// in the parameters' own units. Zero means no such test.
	GradientTolerance float64

	// Starts are tried beside the parameters' own start, and the lowest loss wins. Restarts has a formula
	// searched even if its fit looks right, with so many more descents. For any other loss they are random starts.
	Starts   [][]graph.Assignment
	Restarts int
	// NoSearch keeps the minimum nearest the starts, even if the fit looks wrong.
	NoSearch bool
	// AllowInfinite lets a fit converge with a parameter on its way to infinity, as suits
	// a lengthscale whose input is irrelevant. The test for that is then skipped.
	AllowInfinite bool
	// Seed fixes the random starts, the batches and the rows held out.
	Seed uint64

	// Schedule shortens the steps as the run goes on. Nil means none.
	Schedule Schedule
	// Clip cuts a longer gradient to this Euclidean length. Zero means no limit.
	Clip float64
	// WeightDecay times each parameter is added to its gradient, as by a ridge penalty that Result.Loss leaves out.
	WeightDecay float64

	// Batch is the number of rows that each step sees. Sums are scaled up
	// to all rows, so a penalty keeps its strength. Zero means all rows.
	// Under Batch and Holdout, summaries such as mean(x) keep their values on all
	// rows, and a loss that a part of the rows cannot stand for is an error.
	Batch int
	// Holdout is the share of the rows kept out of the loss. The fit then
	// returns the point that did best on them.
	Holdout float64
	// Patience is the number of passes over the data without a better held-out
	// loss that ends the fit. Zero means 20.
	Patience int
	// Rows are the inputs that Batch and Holdout split. Those of equal length
	// are split alike. Nil means the inputs that have the most rows.
	Rows []graph.Expr

	// Callback is called after each step. Calls from one fit never overlap.
	// To stop early, cancel the context.
	Callback func(Progress)
	// Checkpoint, if not nil, keeps what is needed to resume the fit.
	Checkpoint *Checkpoint
}

// NoSteps is the MaxIterations that has the start evaluated and nothing fitted.
const NoSteps = -1

// Progress is what a callback learns about a step.
type Progress struct {
	Record
	Restart int       // Which start this is; 0 is the parameters' own.
	X       []float64 // As Result.X. It is valid only during the call.
	// Screened counts the starts tried so far. It is above 0 only in reports from the search, whose X and Loss are its best so far.
	Screened int
}

func (opts Options) validate() error {
	if opts.MaxIterations == NoSteps {
		opts.MaxIterations = 0
	}
	return errors.Join(
		notNegative("MaxIterations", opts.MaxIterations),
		fraction("Tolerance", opts.Tolerance),
		notNegative("GradientTolerance", opts.GradientTolerance),
		notNegative("Restarts", opts.Restarts),
		notNegative("Clip", opts.Clip),
		notNegative("WeightDecay", opts.WeightDecay),
		notNegative("Batch", opts.Batch),
		fraction("Holdout", opts.Holdout),
		notNegative("Patience", opts.Patience),
	)
}

func notNegative[T int | float64](name string, value T) error {
	if value >= 0 && !math.IsInf(float64(value), 1) {
		return nil
	}
	return fmt.Errorf("optim: %s is %v; it must be finite and not negative", name, value)
}

func fraction(name string, value float64) error {
	if value >= 0 && value < 1 {
		return nil
	}
	return fmt.Errorf("optim: %s is %v; it must be at least 0 and below 1", name, value)
}
