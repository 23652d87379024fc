package custom

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph/formula"
)

func starter(g task.Guess) (string, error) {
	if g.X.Name == "" || g.Y.Name == "" {
		return "", errors.New("a starter for type custom needs two numeric columns")
	}
	intercept, slope := "intercept", "slope"
	for _, c := range slices.Concat(g.Table.Columns, g.Table.Columns) {
		if c.Name == intercept || c.Name == slope {
			intercept, slope = intercept+"_", slope+"_"
		}
	}
	return fmt.Sprintf(`  x: %s
  y: %s
model:
  type: custom
  # Any formula of columns and parameters, with + - * / ^, exp, log, sqrt, sigmoid, where, ...
  predict: %s
  loss: squared  # or huber, quantile(tau=0.9), poisson, logistic, ...
params:  # a rough start, or {start: 1, min: 0, max: 10}
  %s: 0
  %s: 0
`, task.YAMLText(g.X.Name), task.YAMLText(g.Y.Name), task.YAMLText(intercept+" + "+slope+"*"+formula.Quote(g.X.Name)), intercept, slope), nil
}
