package family

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
)

func parse(text string) (Loss, error) {
	call, err := formula.Parse(text)
	if err != nil {
		return Loss{}, err
	}
	return Parse(call, formula.Scope{})
}

func negativeBinomial(y, mean, theta float64) float64 {
	p := theta * -math.Log1p(mean/theta)
	for k := range int(y) {
		p += math.Log((theta + float64(k)) / float64(k+1) * mean / (mean + theta))
	}
	return p
}

// Each family's loss on one row of weight 4 and frequency 3, against its definition.
func TestLossesFollowTheirDefinitions(t *testing.T) {
	for _, c := range []struct {
		loss          string
		mean, y, want float64
	}{
		{"squared", 1, 3, 16},
		{"absolute", 1, 3, 8},
		{"quantile(0.25)", 1, 3, 2},
		{"huber(3)", 1, 3, 3 * (4 - 1.5)},
		{"cauchy(2)", 1, 3, 2 * math.Log(5)},
		{"gaussian(3)", 1, 3, -distuv.Normal{Mu: 1, Sigma: 1.5}.LogProb(3)},
		{"student_t(3, 5)", 1, 3, -distuv.StudentsT{Mu: 1, Sigma: 1.5, Nu: 5}.LogProb(3)},
		{"logistic", 0.2, 1, -4 * math.Log(0.2)},
		{"binomial(7)", 0.2, 3, -4 * distuv.Binomial{N: 7, P: 0.2}.LogProb(3)},
		{"poisson", 2, 3, -4 * distuv.Poisson{Lambda: 2}.LogProb(3)},
		{"negative_binomial(1.5)", 2, 3, -4 * negativeBinomial(3, 2, 1.5)},
		{"negative_binomial(2500)", 2, 30, -4 * negativeBinomial(30, 2, 2500)},
		{"negative_binomial(1e13)", 2, 3, -4 * negativeBinomial(3, 2, 1e13)},
		{"gamma(5)", 2, 3, -4 * distuv.Gamma{Alpha: 5, Beta: 2.5}.LogProb(3)},
	} {
		l, err := parse(c.loss)
		if err != nil {
			t.Fatal(err)
		}
		row := func(v float64) graph.Expr { return graph.Vector([]float64{v, v}) }
		got, err := graph.Eval(l.Of(l.Link.Linear(row(c.mean)), row(c.y), graph.Vector([]float64{4, 0}), row(3)))
		if err != nil || math.Abs(got.Scalar()-3*c.want) > 1e-10*c.want {
			t.Errorf("%s is %v (%v), want %g", c.loss, got.Data, err, 3*c.want)
		}
	}
}

func TestFrequenciesRepeatRowsInTheDeviation(t *testing.T) {
	got := Squared().Deviation([]float64{1, -2, 5, 9}, Weights{Weight: []float64{1, 4, 1, 0}, Frequency: []float64{2, 1, 3, 7}})
	if want := Squared().Deviation([]float64{1, 1, 4, 5, 5, 5}, Weights{}); got != want {
		t.Errorf("got %g, want %g", got, want)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for text, want := range map[string]string{"hubr": `"huber"`, "quantile(2)": "1:10: tau is 2", "huber(-1)": "above 0", "poisson(1)": "no arguments"} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
