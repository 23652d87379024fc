package job_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/job"
	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/cmd/train/internal/task/tasktest"
	"github.com/gradfit/gradfit/optim"
)

// An option is one or more overrides, separated by semicolons. None changes the right answer.
var (
	dataOptions = []string{
		"data.weight=w", "data.sigma=0.05*w", "data.frequency=n", "data.where=x != 0.5 and g > \"a\"", "data.every=2",
		"data.group_by=g", "data.missing=drop;data.where=gap < 9", "predictions=false",
	}
	optimizerOptions = []string{
		"optimizer.type=lbfgs", "optimizer.type=lm", "optimizer.type=adam", "optimizer.type=adam;optimizer.batch=8;optimizer.max_iterations=1500",
		"optimizer.holdout=0.2", "optimizer.restarts=2", "optimizer.tolerance=1e-6",
	}
	// riders pick rows or add a result, and so lead no other option past any of its work. A pair's run can try one of them too.
	riders = []string{"data.every", "data.where", "data.missing", "model.derived", "model.level", "optimizer.tolerance"}
)

// pairCase is a model of the table that rising writes.
type pairCase struct {
	config  string
	options []string
	answer  string // The column that predict gives, or empty for a test.
}

var pairCases = map[string]pairCase{
	"custom": {"data: {path: %s, y: y}\nmodel: {type: custom, predict: a + b*(x - mean(x))}\nparams: {a: 1, b: 1}", []string{
		"model.loss=huber", "model.loss=gaussian", "model.loss=quantile", "model.loss=student_t", "model.loss=(y - fit)^2",
		"model.penalty=0.01*b^2", "params.b.prior=normal(0, 10)", "params.b.min=0", "params.b={start: 2, fixed: true}", "params.a={}",
		"model.std_errors=true", "model.level=0.8", "model.intervals=bootstrap;model.resamples=40", "model.intervals=sandwich",
		"params.a.per=g", "params.b.random=n", "model.derived={ratio: b/2}", "model.constraints=b <= 5",
	}, "fit"},
	"gp": {"data: {path: %s, x: x, y: y}\nmodel: {type: gp, kernel: matern32(lengthscale=2), plug_in: true}", []string{
		"model.noise=0.003", "model.basis=[1, x - mean(x)]", "model.basis_prior={mean: 0, variance: 100}", "model.solver=statespace",
		"model.inducing=6", "model.loo=true", "model.solver=vecchia;model.neighbours=6", "model.likelihood=student_t", "model.plug_in=false",
	}, "mean"},
	"pwlr": {"data: {path: %s, x: x, y: y}\nmodel: {type: pwlr, gap: 0.25}", []string{
		"model.gap=null;model.segments=2", "model.gap=null;model.max_segments=3", "model.direction=increasing;model.monotone=true",
		"model.direction=increasing;model.penalty=2", "model.loss=huber", "model.loss=quantile", "model.drop_trailing_zeros=true",
		"model.correlation=none", "model.through=[0, 1]", "model.covariates=w",
	}, "fit"},
	"mmd": {"data: {path: %s, x: [x, shifted], split_by: side}\nmodel: {type: mmd, permutations: 99}", []string{
		"data.x=null", "model.kernel=aggregated", "model.kernel=rbf()", "model.task=learn", "model.standardize=false",
		"model.exact_rows=8", "model.level=0.1", "model.block=2",
	}, ""},
}

// rising has y = 1 + 2x on ordered rows in two groups, and a column that differs between two sides.
func rising(t *testing.T) string {
	const rows = 80
	random, lines := rand.New(rand.NewPCG(7, 0)), []string{"x,y,w,n,g,side,shifted,gap"}
	for i := range rows {
		x, side, gap := float64(i)/rows, random.IntN(2), "1"
		if i%23 == 5 {
			gap = ""
		}
		lines = append(lines, fmt.Sprintf("%.4f,%.4f,%.2f,%d,%c,%d,%.4f,%s",
			x, 1+2*x+0.025*random.NormFloat64(), 1+random.Float64(), 1+i%3, 'a'+random.IntN(2), side, 4*float64(side)+random.NormFloat64(), gap))
	}
	return tasktest.WriteFile(t, "rising.csv", strings.Join(lines, "\n"))
}

// keysOf lists the keys that an option sets.
func keysOf(option string) (keys []string) {
	for override := range strings.SplitSeq(option, ";") {
		key, _, _ := strings.Cut(override, "=")
		keys = append(keys, key)
	}
	return keys
}

// overlap reports whether two options set one key, or one sets a key inside the other's.
func overlap(a, b string) bool {
	return slices.ContainsFunc(keysOf(a), func(first string) bool {
		return slices.ContainsFunc(keysOf(b), func(second string) bool {
			return strings.HasPrefix(first+".", second+".") || strings.HasPrefix(second+".", first+".")
		})
	})
}

// names reports whether a message has the last word of a key that the option sets, or its value.
func names(message, option string) bool {
	return slices.ContainsFunc(strings.Split(option, ";"), func(override string) bool {
		key, value, _ := strings.Cut(override, "=")
		isWord := len(value) > 1 && !strings.ContainsAny(value, "0123456789")
		return strings.Contains(strings.ToLower(message), key[strings.LastIndex(key, ".")+1:]) || isWord && strings.Contains(message, value)
	})
}

func TestEveryPairOfOptionsWorksOrIsRefusedByName(t *testing.T) {
	for name, c := range pairCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			request, probe := tasktest.RequestFor(t, fmt.Sprintf(c.config, rising(t))), tasktest.WriteFile(t, "probe.csv", "x,g,w,n\n0.3,b,1.5,1\n0.7,b,1.5,1\n")
			try := func(options ...string) (refusal string) {
				request.Overrides = strings.Split(strings.Join(options, ";"), ";")
				defer os.RemoveAll(request.Out)
				r := tasktest.Capture(t, request.Out, func(console job.Console) error {
					if len(options) > 1 {
						console.Types[name] = undrawn(console.Types[name])
					}
					return job.Train(t.Context(), console, request)
				})
				if r.Exit == 2 {
					// The place of a fault repeats the override, which would name any option.
					return overridePlace.ReplaceAllString(r.Err.Error(), "")
				} else if fault := c.fault(t, r, probe); fault != "" {
					t.Errorf("%q: %s", options, fault)
				}
				return ""
			}
			options := slices.DeleteFunc(slices.Concat(dataOptions, optimizerOptions, c.options), func(option string) bool {
				refusal := try(option)
				if refusal != "" && (!names(refusal, option) || slices.Contains(c.options, option)) {
					t.Errorf("%q alone is refused with: %s", option, refusal)
				}
				return refusal != ""
			})
			if !testing.Short() {
				tryPairs(t, options, try)
			}
		})
	}
}

// tryPairs runs each pair of options, with a rider if that tries further pairs. A refusal is judged on a pair alone.
func tryPairs(t *testing.T, options []string, try func(options ...string) (refusal string)) {
	isRider := func(option string) bool { return slices.Contains(riders, keysOf(option)[0]) }
	riding := slices.DeleteFunc(slices.Clone(options), func(option string) bool { return !isRider(option) })
	options = append(slices.DeleteFunc(options, isRider), riding...)
	tried := map[[2]string]bool{}
	for i, b := range options {
		for _, a := range options[:i] {
			if overlap(a, b) || tried[[2]string{a, b}] {
				continue
			}
			k := slices.IndexFunc(riding, func(r string) bool {
				return !isRider(b) && !overlap(a, r) && !overlap(b, r) && (!tried[[2]string{a, r}] || !tried[[2]string{b, r}])
			})
			if k >= 0 && try(a, b, riding[k]) == "" {
				tried[[2]string{a, riding[k]}], tried[[2]string{b, riding[k]}] = true, true
			} else if refusal := try(a, b); refusal != "" && (!names(refusal, a) || !names(refusal, b)) {
				t.Errorf("%q with %q is refused with: %s", a, b, refusal)
			}
		}
	}
}

// undrawn makes and checks a type's figures, but spares their drawing, which no option bears on.
func undrawn(of task.Type) task.Type {
	newModel := of.New
	of.New = func(s *task.Setup) (task.Model, error) {
		m, err := newModel(s)
		return undrawnModel{m}, err
	}
	return of
}

type undrawnModel struct{ task.Model }

func (m undrawnModel) Fit(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	o, err := m.Model.Fit(ctx, d, opts)
	if err == nil && o.Figures != nil {
		figures := o.Figures
		o.Figures = func() (_, _ report.Figure, err error) {
			fit, residuals, err := figures()
			return nil, nil, errors.Join(err, fit.Check(), residuals.Check())
		}
	}
	return o, err
}

var overridePlace = regexp.MustCompile(`(?m)^--set .*?: `)

// fault says what is wrong with a run, if anything.
func (c pairCase) fault(t *testing.T, r tasktest.Run, probe string) string {
	if r.Exit != 0 {
		return fmt.Sprintf("exit %d: %v", r.Exit, r.Err)
	}
	if c.answer == "" {
		group := ""
		if r.Has("groups") {
			group = "groups.0."
		}
		if p := r.Number(group + "mmd.p_value"); p > 0.05 {
			return fmt.Sprintf("p is %g", p)
		}
		return ""
	}
	got := tasktest.FloatsOf(t, r.Predict(probe, false)[c.answer])
	if miss := max(math.Abs(got[0]-1.6), math.Abs(got[1]-2.4)); !(miss < 0.06) {
		return fmt.Sprintf("it predicts %.3f for 1.6 and 2.4", got)
	}
	return ""
}
