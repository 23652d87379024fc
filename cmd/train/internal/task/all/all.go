// Package all lists the types of model.
package all

import (
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/cmd/train/internal/task/custom"
	"github.com/gradfit/gradfit/cmd/train/internal/task/gp"
	"github.com/gradfit/gradfit/cmd/train/internal/task/mmd"
	"github.com/gradfit/gradfit/cmd/train/internal/task/pwlr"
)

// Types gives each value of model.type its meaning.
func Types() map[string]task.Type {
	return map[string]task.Type{"custom": custom.Type, "gp": gp.Type, "mmd": mmd.Type, "pwlr": pwlr.Type}
}
