package regress

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/optim"
)

// mostForStdErrors is where standard errors, whose cost is cubic in the number of parameters, must be
// asked for. Those of the column with the most levels do not count, as their cost is linear.
const mostForStdErrors = 200

func (f *fitting) isCheap() bool {
	byColumn, most := map[string]int{}, 0
	for _, p := range f.params {
		if slices.Contains(f.free, p.Expr) {
			byColumn[p.per] += len(p.levels)
			most = max(most, byColumn[p.per])
		}
	}
	return len(f.result.X)-most <= mostForStdErrors
}

func (f *fitting) isLikelihood() bool {
	return f.family.Kind == family.Likelihood || f.family.Name == "" && f.Likelihood
}

// A noTheory says why a loss has no standard errors as it stands, and how to get some.
type noTheory string

func (e noTheory) Error() string { return string(e) }

func (f *fitting) asksForErrors() bool {
	return f.StdErrors != nil && *f.StdErrors || f.Intervals != ""
}

func (f *fitting) wantsErrors() bool { return f.asksForErrors() || f.derived != nil }

// assess works out the standard errors and the intervals, if the loss has any.
func (f *fitting) assess(ctx context.Context) error {
	asked := f.asksForErrors()
	switch {
	case f.StdErrors != nil && !*f.StdErrors, len(f.result.X) == 0, f.result.Status == optim.Interrupted:
		return nil
	case f.opts.Holdout > 0 && f.wantsErrors():
		return errors.New("with holdout the fit stops short of a minimum")
	case f.opts.Holdout > 0, !asked && f.result.Status != optim.Converged, len(f.result.Diverging) > 0:
		return nil
	case !asked && !f.isLikelihood() && f.table.Rows == 0:
		return nil
	case !asked && !f.isCheap() && (f.isLikelihood() || f.penalty.IsZero()):
		return fmt.Errorf("for more than %d parameters, ask for them with std_errors: true", mostForStdErrors)
	}
	u, err := f.uncertainty()
	if err == nil {
		err = f.setStdErrors(u)
	}
	if err == nil && f.Intervals != Profile && f.Intervals != Wald {
		f.noise = sync.OnceValues(f.assessNoise) // With other intervals than the default, only predictions need it.
	}
	if f.Intervals == Bootstrap {
		return f.bootstrap(ctx)
	}
	if err != nil {
		return err
	}
	f.warnOfOverdispersion()
	f.setIntervals(ctx)
	f.allowForUnevenNoise(ctx)
	return nil
}

// uncertainty applies the theory that fits the loss.
func (f *fitting) uncertainty() (*optim.Uncertainty, error) {
	theory := optim.LeastSquares
	switch {
	case !f.isLikelihood() && !f.penalty.IsZero():
		return nil, noTheory("with a penalty they need a likelihood, such as loss: gaussian; or choose intervals: bootstrap")
	case f.isResidual() && (f.usesSandwich() || !f.prior.IsZero()):
		return f.mEstimate()
	case f.usesSandwich():
		theory = optim.Sandwich
	case f.isLikelihood():
		theory = optim.Likelihood
	case !f.prior.IsZero():
		return nil, noTheory("with a prior the loss must be a named one, or a negative log likelihood with likelihood: true")
	case f.Sigma != "":
		theory = optim.ChiSquared
	}
	u, err := f.result.Uncertainty(theory, f.assumptions()...)
	if errors.Is(err, optim.ErrNotLeastSquares) {
		return nil, noTheory("the loss is not a sum of squares; if it is a negative log likelihood, set likelihood: true, and otherwise choose intervals: sandwich or bootstrap")
	} else if err == nil && theory == optim.Likelihood {
		u.Observations = f.observations()
		f.allowForScale(u)
		f.allowForLevels(u)
	}
	return u, err
}

func (f *fitting) assumptions() []optim.Assumption {
	if f.Frequency == "" {
		return nil
	}
	return []optim.Assumption{optim.Frequencies(f.weights.Frequency[:f.table.Rows])}
}

func (f *fitting) usesSandwich() bool {
	return f.family.Kind == family.Robust || f.Intervals == Sandwich || f.widened
}

// allowForScale widens the intervals of a family whose scale was learned, as Student's t does for least squares.
func (f *fitting) allowForScale(u *optim.Uncertainty) {
	if f.responses == nil || f.responses[0].autoScale.IsZero() {
		return
	}
	used := float64(inference.Rank(&u.Normal) - len(f.responses))
	u.DegreesOfFreedom, u.LearnedScale = max(u.Observations-used, 1), true
}

// stdErrors are those of f.entries.
func (f *fitting) stdErrors(u *optim.Uncertainty) ([]float64, error) {
	if f.derivative == nil {
		return inference.StdErrors(&u.Normal), nil
	}
	derived, err := f.derivative.At(f.result.Assignments()).StdErrors(&u.Normal)
	return append(inference.StdErrors(&u.Normal), derived...), err
}

// setStdErrors gives the estimates their errors, and names those that have none.
func (f *fitting) setStdErrors(u *optim.Uncertainty) error {
	stdErrors, err := f.stdErrors(u)
	if err != nil {
		return err
	}
	u.OnBound, u.Unidentified, f.fit.Uncertainty = nil, nil, u
	for i, e := range f.entries() {
		switch e.StdError = stdErrors[i]; {
		case i >= len(u.Units) && e.StdError == 0 && u.OnBound != nil: // Such as the square of a spread of 0.
			e.StdError = math.NaN()
		case i >= len(u.Units) || !math.IsNaN(e.StdError):
		case u.Units[i] == 0:
			u.OnBound = append(u.OnBound, e.Name)
		default:
			u.Unidentified = append(u.Unidentified, e.Name)
		}
	}
	var steps []string
	unidentified := slices.DeleteFunc(slices.Clone(u.Unidentified), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "[")
		isStep := slices.Contains(f.thresholds(), name)
		if isStep {
			steps = append(steps, entry)
		}
		return isStep
	})
	if steps != nil {
		f.warn("the loss changes only by steps in %s, which therefore has no standard error, and the other errors take it as known; a smooth step such as sigmoid((x - k)/width) has one", listed(steps))
	}
	if len(unidentified) > 0 {
		f.warn("not identified, so without a standard error: %s; other values fit as well, or there are too few rows to tell%s", listed(unidentified), f.baselineAdvice())
	}
	if u.Blocks != nil && f.Intervals == Sandwich {
		f.warn("with this many levels, only the errors of what the levels share are sandwich estimates")
	}
	if u.OnBound != nil {
		held := "on a bound"
		if f.result.Active != nil {
			held += " or held by a constraint"
		}
		f.warn("%s, so without a standard error: %s", held, listed(u.OnBound))
	}
	return nil
}
