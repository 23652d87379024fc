package job

import (
	"github.com/gradfit/gradfit/cmd/train/internal/store"
)

// Merge joins the results of every shard of a run into those of the whole run.
func Merge(console Console, dirs []string, out string, failOnDrift bool) error {
	journals, inputs, err := store.OpenShards(dirs)
	for _, j := range journals {
		defer j.Close()
	}
	if err != nil {
		return badInput(err)
	}
	all := gather(journals...)
	if failOnDrift && !all.head.TestsDrift {
		return badInput(errNoDriftTest)
	}
	if err := all.allFailed(); err != nil {
		return err
	}
	folder, err := store.Open(out, true, inputs)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := all.compare(console.Types[all.head.Model.Type]); err != nil {
		return err
	}
	end, err := all.publish(console, folder)
	if err != nil {
		return err
	}
	return console.conclude(end, failOnDrift)
}
