package store

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"runtime/debug"
	"slices"

	"github.com/gradfit/gradfit/table"
)

// layout changes with the form of a checkpoint, a journal or a shard, so that builds
// with no version number tell each other apart too.
const layout = 2

// Version is that of the module, or of its commit.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Identity is what must not change between a run and its resumption, or between shards.
type Identity struct {
	Layout                int
	Version, Config, Data string
	Shard                 Shard
}

// Identify describes a run by its config's settings and the columns that it read.
func Identify(settings string, tables []*table.Table, shard Shard) Identity {
	data := sha256.New()
	for _, t := range tables {
		for _, c := range t.Columns {
			fmt.Fprintf(data, "%d %x %x %q\n", c.Len(), checksum(c.Values), checksum(c.Codes), c.Labels)
		}
	}
	return Identity{layout, Version(), fmt.Sprintf("%x", sha256.Sum256([]byte(settings))), fmt.Sprintf("%x", data.Sum(nil)), shard}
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

func (a Identity) isOfThisVersion() bool { return a.Layout == layout && a.Version == Version() }

// difference names what differs, apart from the shard.
func (a Identity) difference(b Identity) string {
	switch {
	case a.Layout != b.Layout || a.Version != b.Version:
		return "version of train"
	case a.Config != b.Config:
		return "config"
	case a.Data != b.Data:
		return "data"
	}
	return ""
}

// ErrCannotResume marks a checkpoint or a journal that is damaged, or is of another run.
var ErrCannotResume = errors.New("cannot resume")

func (a Identity) canResume(earlier Identity, path string) error {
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
	return fmt.Errorf("%w from %s: %w; run without --resume to start again", ErrCannotResume, path, err)
}
