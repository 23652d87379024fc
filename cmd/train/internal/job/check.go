package job

import (
	"errors"
	"fmt"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/graph"
)

// Check validates a config and its data, and compares the gradient at the start with finite differences.
func Check(console Console, path string, overrides []string) error {
	c, err := config.Load(path, overrides...)
	if err != nil {
		return badInput(err)
	}
	s, err := console.setUp(c)
	if err != nil {
		return err
	}
	fmt.Fprintf(console.Out, "config: %s is a valid model of type %s\n", c.File, c.Model.Type)
	if err := s.checkData(console); err != nil {
		return badInput(err)
	}
	finding, err := s.checkGradient()
	if err != nil {
		return badInput(s.placed(err))
	}
	_, err = fmt.Fprintf(console.Out, "gradient: %s\n", finding)
	return err
}

func (s *setup) checkData(console Console) error {
	if s.source == nil {
		return nil
	}
	const shown = 10
	var faults []error
	rows, groups := 0, 0
	for _, g := range s.groups {
		d, err := s.dataset(g)
		if err == nil {
			rows, groups = rows+d.rows, groups+1
			if groups <= shown {
				printWarnings(console.Err, d.warnings...)
			}
		} else if !errors.Is(err, errNoRows) {
			faults = append(faults, fmt.Errorf("group %q: %w", groupName(g.key), err))
		}
	}
	if len(faults) > shown {
		faults = append(faults[:shown], fmt.Errorf("and %d more", len(faults)-shown))
	}
	if faults != nil {
		return errors.Join(faults...)
	}
	usable := count(rows, "row")
	if s.isGrouped() {
		usable += " in " + count(groups, "group")
	}
	_, err := fmt.Fprintf(console.Out, "data: %s gives %s\n", s.source.file.Name, usable)
	return err
}

func (s *setup) checkGradient() (string, error) {
	loss, err := s.model.loss(s.first)
	if err != nil || loss.IsZero() {
		return "none, as this task lowers no loss", err
	}
	start, err := loss.Value()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("agrees with finite differences at the start, where the loss is %.6g", start.Scalar()), graph.CheckGradient(loss)
}
