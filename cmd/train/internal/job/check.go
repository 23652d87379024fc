package job

import (
	"errors"
	"fmt"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/suggest"
)

// Check validates a config and its data, and compares the gradient at the start with finite differences.
func Check(console Console, path string, overrides []string) error {
	c, err := config.Load(path, overrides...)
	if err != nil {
		return badInput(err)
	}
	p, err := console.plan(c)
	if err != nil {
		return err
	}
	fmt.Fprintf(console.Out, "config: %s is a valid model of type %s\n", c.File, c.Model.Type)
	if err := p.checkData(console); err != nil {
		return badInput(err)
	}
	finding, err := p.checkGradient()
	if err != nil {
		return badInput(p.placed(err))
	}
	_, err = fmt.Fprintf(console.Out, "gradient: %s\n", finding)
	return err
}

func (p plan) checkData(console Console) error {
	if p.data.Tables() == nil {
		return nil
	}
	const shown = 10
	var faults []error
	rows, groups := 0, 0
	for _, g := range p.data.Groups {
		d, err := p.setup.Dataset(g)
		if err == nil {
			rows, groups = rows+d.Rows, groups+1
			if groups <= shown {
				console.warn(d.Warnings...)
			}
		} else if !errors.Is(err, input.ErrNoRows) {
			faults = append(faults, fmt.Errorf("group %q: %w", g.Key, err))
		}
	}
	if len(faults) > shown {
		faults = append(faults[:shown], fmt.Errorf("and %d more", len(faults)-shown))
	}
	if faults != nil {
		return errors.Join(faults...)
	}
	usable := suggest.Count(rows, "row")
	if p.data.GroupBy != nil {
		usable += " in " + suggest.Count(groups, "group")
	}
	_, err := fmt.Fprintf(console.Out, "data: %s gives %s\n", p.data.Tables()[0].Name, usable)
	return err
}

func (p plan) checkGradient() (string, error) {
	loss, err := p.model.Loss(p.setup.First)
	if err != nil || loss.IsZero() {
		return "none, as this task lowers no loss", err
	}
	start, err := loss.Value()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("agrees with finite differences at the start, where the loss is %.6g", start.Scalar()), graph.CheckGradient(loss)
}
