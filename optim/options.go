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

	// Starts are tried beside the parameters' own start, and so are Restarts
	// random ones. All run in parallel, and the lowest loss wins.
	Starts   [][]graph.Assignment
	Restarts int
	// Seed fixes the random starts, the batches and the rows held out.
	Seed uint64

	// Batch is the number of rows that each step of Adam or SGD sees. Sums are
	// scaled up to all rows, so a penalty keeps its strength. Zero means all rows.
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
