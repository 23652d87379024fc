package optim

import (
	"slices"

	"github.com/gradfit/gradfit/internal/vec"
)

var bySeverity = []Status{Evaluated, Converged, Completed, Limit, Stalled, Interrupted}

func (s Status) worseThan(other Status) bool {
	return slices.Index(bySeverity, s) > slices.Index(bySeverity, other)
}

// Chain describes the stages of one fit. It is the last of them, with the iterations,
// evaluations, history and warnings of all in turn. Nil stages are skipped.
func Chain(stages ...*Result) *Result {
	var whole *Result
	for _, stage := range stages {
		if stage == nil {
			continue
		}
		next := *stage
		if whole != nil {
			next.follow(whole, 0)
		}
		whole = &next
	}
	return whole
}

// Sum describes fits of separate losses, run in turn, as one fit of their sum. It has
// the worst of their statuses and all of their parameters, but no [Result.Uncertainty].
func Sum(fits ...*Result) *Result {
	whole := &Result{Status: Evaluated}
	for _, fit := range fits {
		start := fit.Loss
		if len(fit.History) > 0 {
			start = fit.History[0].Loss
		}
		for i := range whole.History {
			whole.History[i].Loss += start
		}
		next := Result{
			Status: whole.Status, Reason: whole.Reason, Method: whole.Method, Loss: whole.Loss + fit.Loss,
			Iterations: fit.Iterations, Evaluations: fit.Evaluations, History: fit.History, Warnings: fit.Warnings,
			Params: slices.Concat(whole.Params, fit.Params), X: slices.Concat(whole.X, fit.X),
			Diverging: slices.Concat(whole.Diverging, fit.Diverging), given: slices.Concat(whole.given, fit.given),
		}
		if whole.Reason == "" || fit.Status.worseThan(whole.Status) {
			next.Status, next.Reason, next.Method = fit.Status, fit.Reason, fit.Method
		}
		next.follow(whole, whole.Loss)
		whole = &next
	}
	return whole
}

// follow puts the work of an earlier fit before r's own, whose losses it raises by offset. It changes no shared memory.
func (r *Result) follow(earlier *Result, offset float64) {
	history := slices.Clone(earlier.History)
	for _, record := range r.History {
		if record.Iteration == 0 && len(earlier.History) > 0 {
			continue // a start is no step
		}
		record.Iteration += earlier.Iterations
		record.Evaluations += earlier.Evaluations
		record.Loss += offset
		history = append(history, record)
	}
	r.History, r.Iterations, r.Evaluations = history, r.Iterations+earlier.Iterations, r.Evaluations+earlier.Evaluations
	warnings := slices.Clone(earlier.Warnings)
	for _, warning := range r.Warnings {
		vec.IndexOrAdd(&warnings, warning)
	}
	r.Warnings = warnings
}
