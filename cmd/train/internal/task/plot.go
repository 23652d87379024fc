package task

import (
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/table"
)

// AxisOf titles an axis by a column.
func AxisOf(c table.Column) report.Axis {
	return report.Axis{Title: c.Name, Dates: c.Kind == table.Date}
}

// ResistsOutliers reports whether a fit under a loss, as a config writes it, gives far rows little weight.
func ResistsOutliers(loss string) bool {
	name, _, _ := strings.Cut(loss, "(")
	named, _ := family.Named(strings.TrimSpace(name))
	return named.Kind == family.Robust || named.Name == "student_t"
}
