package store

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/optim"
)

// Checkpoints keeps the state of the fits under way, by group, in one file.
type Checkpoints struct {
	folder   *Folder
	identity Identity
	mutex    sync.Mutex
	fits     map[int]*optim.Checkpoint
}

// Checkpoints starts with none.
func (f *Folder) Checkpoints(id Identity) *Checkpoints {
	return &Checkpoints{folder: f, identity: id, fits: map[int]*optim.Checkpoint{}}
}

// Of returns a group's checkpoint, which is fresh unless it was loaded.
func (c *Checkpoints) Of(group int) *optim.Checkpoint {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.fits[group] == nil {
		c.fits[group] = new(optim.Checkpoint)
	}
	return c.fits[group]
}

// Drop forgets a group that has finished.
func (c *Checkpoints) Drop(group int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.fits, group)
}

// checkpointHead is the first field of the file. The state of each of its groups follows.
type checkpointHead struct {
	Identity Identity
	Groups   []int
}

// Save writes the file. It may be called while fits run.
func (c *Checkpoints) Save() error {
	c.mutex.Lock()
	fits := maps.Clone(c.fits)
	c.mutex.Unlock()
	head := checkpointHead{c.identity, slices.Sorted(maps.Keys(fits))}
	fields := [][]byte{mustMarshal(head)}
	for _, group := range head.Groups {
		state, err := fits[group].MarshalBinary()
		if err != nil {
			return err
		}
		fields = append(fields, state)
	}
	return c.folder.put(Bytes(checkpointFile, frame(fields...)))
}

// Load reads the checkpoints, if there are any. It refuses those, or a journal, of another run.
func (c *Checkpoints) Load() error {
	if j, err := openJournal(c.folder.File(journalFile), os.O_RDONLY); err == nil {
		if err := errors.Join(c.identity.canResume(j.Head.Identity, j.file.Name()), j.Close()); err != nil {
			return err
		}
	}
	path := c.folder.File(checkpointFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var head checkpointHead
	fields, err := unframe(content)
	if err != nil || json.Unmarshal(fields[0], &head) != nil || len(fields) != 1+len(head.Groups) {
		return cannotResume(path, errDamaged)
	}
	if err := c.identity.canResume(head.Identity, path); err != nil {
		return err
	}
	for i, group := range head.Groups {
		if err := c.Of(group).UnmarshalBinary(fields[1+i]); err != nil {
			return cannotResume(path, err)
		}
	}
	return nil
}
