package gp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// A Ranked is one kernel's fit in a comparison.
type Ranked struct {
	Index       int // Its place among the kernels given.
	Posterior   *Posterior
	LeaveOneOut *LeaveOneOut
	// BIC is twice the negative log likelihood, plus the logarithm of the rows for each hyperparameter. Without
	// that charge a kernel could never lose to one that it contains.
	BIC float64
	// The ranks count from 1, by BIC and by the leave-one-out log density.
	Rank, LeaveOneOutRank int
}

// Compare fits m with each of the kernels, and lists the fits by [Ranked.BIC], best first.
// If ctx is cancelled, it lists those that it began.
func (m Model) Compare(ctx context.Context, kernels []kernel.Kernel, x, y graph.Expr, opts optim.Options) (ranked []Ranked, err error) {
	if len(kernels) == 0 {
		return nil, errors.New("gp: there is no kernel to compare")
	}
	for i := 0; i < len(kernels) && (i == 0 || ctx.Err() == nil); i++ {
		r := Ranked{Index: i}
		if r.Posterior, err = m.withKernel(kernels[i], kernels).Fit(ctx, x, y, opts); err == nil {
			r.LeaveOneOut, err = r.Posterior.LeaveOneOut()
		}
		if err != nil {
			return nil, fmt.Errorf("kernel %d of the list: %w", i+1, err)
		}
		r.BIC = float64(len(r.Posterior.Fit.X))*math.Log(float64(r.Posterior.rows.count())) - 2*r.Posterior.LogMarginalLikelihood
		ranked = append(ranked, r)
	}
	slices.SortStableFunc(ranked, func(a, b Ranked) int { return cmp.Compare(b.LeaveOneOut.LogDensity, a.LeaveOneOut.LogDensity) })
	for i := range ranked {
		ranked[i].LeaveOneOutRank = i + 1
	}
	slices.SortStableFunc(ranked, func(a, b Ranked) int { return cmp.Compare(a.BIC, b.BIC) })
	for i, r := range ranked {
		if ranked[i].Rank = i + 1; i > 0 && !r.Posterior.Fit.Status.OK() {
			ranked[0].Posterior.warn("the fit of kernel %d of the list, %s, ended as %s, so it may deserve a better rank",
				r.Index+1, strings.Join(r.Posterior.Terms(), " + "), r.Posterior.Fit.Status)
		}
	}
	return ranked, nil
}

// withKernel is m for one kernel of a list. A column that labels groups in any of them does so in all, and the
// parameters that only the others use drop out of Search and Prior.
func (m Model) withKernel(k kernel.Kernel, all []kernel.Kernel) Model {
	m.Kernel, m.labels = k, covariance.Labels(kernel.Sum(all...))
	uses := func(k kernel.Kernel, param graph.Expr) bool {
		return slices.ContainsFunc(covariance.Slots(k), func(s covariance.Slot) bool { return !s.Value.IsZero() && s.Value.DependsOn(param) })
	}
	isOthers := func(param graph.Expr) bool {
		return uses(kernel.Sum(all...), param) && !uses(k, param) && (m.Noise.IsZero() || !m.Noise.DependsOn(param))
	}
	if m.Search = slices.DeleteFunc(slices.Clone(m.Search), isOthers); !m.Prior.IsZero() {
		for _, param := range graph.Params(m.Prior) {
			if isOthers(param.Expr) {
				m.Prior = graph.Substitute(m.Prior, param.To(param.Start.Expr()))
			}
		}
	}
	return m
}
