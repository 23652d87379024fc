package job

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/optim"
)

// Shard is one of Count shares of the groups. Index Count is the same as index 0, so
// that a job array may count from either 0 or 1. The zero Shard holds every group.
type Shard struct{ Index, Count int }

// ParseShard reads "2/4". Empty text is the zero Shard.
func ParseShard(text string) (Shard, error) {
	if text == "" {
		return Shard{}, nil
	}
	first, second, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(first)
	n, badCount := strconv.Atoi(second)
	if badIndex != nil || badCount != nil || n < 1 || index < 0 || index > n {
		return Shard{}, badInput(fmt.Errorf("--shard is %q; it must be I/N, with I from 1 to N", text))
	}
	return Shard{index, n}, nil
}

// holds goes by the group's name alone, so that adding or reordering groups moves no other.
func (s Shard) holds(key []string) bool {
	if s.Count == 0 {
		return true
	}
	sum := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	return binary.LittleEndian.Uint64(sum[:])%uint64(s.Count) == uint64(s.Index%s.Count)
}

// Merge joins the results of every shard of a run into those of the whole run.
func Merge(console Console, dirs []string, out string) error {
	var journals []*journal
	var inputs []os.FileInfo
	groups := 0
	for _, dir := range dirs {
		j, err := openShard(dir)
		if err != nil {
			return badInput(err)
		}
		defer j.file.Close()
		info, err := j.file.Stat()
		if err != nil {
			return err
		}
		journals, inputs, groups = append(journals, j), append(inputs, info), groups+j.head.Groups
	}
	if err := checkShards(dirs, journals); err != nil {
		return badInput(err)
	}
	all := newGroupResults(journals[0].head, groups, journals...)
	if err := all.allFailed(); err != nil {
		return err
	}
	f, err := openFolder(out, true, inputs)
	if err != nil {
		return err
	}
	if err := all.publish(console, f); err != nil {
		return err
	}
	return verdict(all.status, all.reason)
}

func openShard(dir string) (*journal, error) {
	path := filepath.Join(dir, shardFile)
	j, err := openJournal(path, os.O_RDONLY)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s holds no finished shard: it has no %s", dir, shardFile)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case j.head.Identity.Shard.Count < 1 || newGroupResults(j.head, j.head.Groups, j).status == optim.Interrupted:
		return nil, errors.Join(fmt.Errorf("%s: %w; run that shard again", path, errDamaged), j.file.Close())
	}
	return j, nil
}

func checkShards(dirs []string, journals []*journal) error {
	first := journals[0].head.Identity
	n, holder := first.Shard.Count, map[int]string{}
	for i, j := range journals {
		id := j.head.Identity
		if changed := id.difference(first); changed != "" {
			return fmt.Errorf("%s and %s are not shards of one run: the %s differs", dirs[0], dirs[i], changed)
		}
		if id.Shard.Count != n {
			return fmt.Errorf("%s is one of %d shards, and %s is one of %d", dirs[0], n, dirs[i], id.Shard.Count)
		}
		if other, ok := holder[id.Shard.Index%n]; ok {
			return fmt.Errorf("shard %d/%d is given twice: %s and %s", id.Shard.Index, n, other, dirs[i])
		}
		holder[id.Shard.Index%n] = dirs[i]
	}
	for index := 1; index <= n; index++ {
		if _, ok := holder[index%n]; !ok {
			return fmt.Errorf("shard %d/%d is missing: %d of the %d were given", index, n, len(journals), n)
		}
	}
	return nil
}
