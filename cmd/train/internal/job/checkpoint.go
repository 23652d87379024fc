package job

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gradfit/gradfit/optim"
)

// identity is what must not change between a run and its resumption, or between shards.
type identity struct {
	Version, Config, Data string
	Shard                 Shard
}

func (s *setup) identity(shard Shard) identity {
	data := sha256.New()
	for _, src := range []*source{s.source, s.versus} {
		if src == nil {
			continue
		}
		for _, c := range src.table.Columns {
			fmt.Fprintf(data, "%d %x %x %q\n", c.Len(), checksum(c.Values), checksum(c.Codes), c.Labels)
		}
	}
	return identity{Version(), fmt.Sprintf("%x", sha256.Sum256([]byte(s.Settings()))), fmt.Sprintf("%x", data.Sum(nil)), shard}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum is a CRC because a column may be gigabytes long.
func checksum[T float64 | int32](values []T) (sum uint32) {
	var buffer []byte
	for chunk := range slices.Chunk(values, 1<<12) {
		buffer, _ = binary.Append(buffer[:0], binary.LittleEndian, chunk)
		sum = crc32.Update(sum, castagnoli, buffer)
	}
	return sum
}

// difference names what differs, apart from the shard.
func (a identity) difference(b identity) string {
	switch {
	case a.Config != b.Config:
		return "config"
	case a.Data != b.Data:
		return "data"
	case a.Version != b.Version:
		return "version of train"
	}
	return ""
}

func (a identity) canResume(earlier identity, path string) error {
	changed := a.difference(earlier)
	if changed == "" && a.Shard != earlier.Shard {
		changed = "shard"
	}
	if changed != "" {
		return cannotResume(path, fmt.Errorf("the %s has changed since it was written", changed))
	}
	return nil
}

func cannotResume(path string, err error) error {
	return badInput(fmt.Errorf("cannot resume from %s: %w; run without --resume to start again", path, err))
}

// checkpoints keeps the state of the fits under way, by group, in one file.
type checkpoints struct {
	folder   folder
	identity identity
	mutex    sync.Mutex
	fits     map[int]*optim.Checkpoint
}

// of returns a group's checkpoint, which is fresh unless it was loaded.
func (c *checkpoints) of(group int) *optim.Checkpoint {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.fits[group] == nil {
		c.fits[group] = new(optim.Checkpoint)
	}
	return c.fits[group]
}

func (c *checkpoints) drop(group int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.fits, group)
}

// checkpointHead is the first field of the file. The state of each of its groups follows.
type checkpointHead struct {
	Identity identity
	Groups   []int
}

func (c *checkpoints) save() error {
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
	return c.folder.put(bytesOutput(checkpointFile, frame(fields...)))
}

// load does nothing if there is no file.
func (c *checkpoints) load() error {
	path := c.folder.file(checkpointFile)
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
		if err := c.of(group).UnmarshalBinary(fields[1+i]); err != nil {
			return cannotResume(path, err)
		}
	}
	return nil
}

// keepSaving saves each second, or less often where that would take over 2% of the time.
func (c *checkpoints) keepSaving(warnings io.Writer) (stop func()) {
	const restPerSave = 50
	var warned sync.Once
	return repeat(time.Second, func() time.Duration {
		start := time.Now()
		if err := c.save(); err != nil {
			warned.Do(func() { printWarnings(warnings, "no checkpoint: "+err.Error()) })
		}
		return max(time.Second, restPerSave*time.Since(start))
	})
}
