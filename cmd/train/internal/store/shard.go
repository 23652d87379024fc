package store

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
		return Shard{}, fmt.Errorf("--shard is %q; it must be I/N, with I from 1 to N", text)
	}
	return Shard{index, n}, nil
}

// Holds goes by the group's name alone, so that adding or reordering groups moves no other.
func (s Shard) Holds(key []string) bool {
	if s.Count == 0 {
		return true
	}
	sum := sha256.Sum256([]byte(strings.Join(key, "\x00")))
	return binary.LittleEndian.Uint64(sum[:])%uint64(s.Count) == uint64(s.Index%s.Count)
}

// OpenShards reads the journals of a run's shards, and refuses one that is missing, doubled or of another run.
// It also describes their files, which the merged results must not replace. The caller closes them.
func OpenShards(dirs []string) (journals []*Journal, files []os.FileInfo, err error) {
	for _, dir := range dirs {
		path := filepath.Join(dir, ShardFile)
		j, err := openJournal(path, os.O_RDONLY)
		if errors.Is(err, os.ErrNotExist) {
			return journals, nil, fmt.Errorf("%s holds no finished shard: it has no %s", dir, ShardFile)
		} else if err != nil {
			return journals, nil, fmt.Errorf("%s: %w", path, err)
		}
		info, err := j.file.Stat()
		journals, files = append(journals, j), append(files, info)
		switch id := j.Head.Identity; {
		case err != nil:
			return journals, nil, err
		case !id.isOfThisVersion():
			return journals, nil, fmt.Errorf("%s was written by another version of train, %s; merge it with that, or run the shard again", path, id.Version)
		case id.Shard.Count < 1 || !j.isComplete():
			return journals, nil, fmt.Errorf("%s: %w; run that shard again", path, errDamaged)
		}
	}
	return journals, files, checkShards(dirs, journals)
}

func (j *Journal) isComplete() bool {
	for _, r := range j.Records {
		if r.Status == optim.Interrupted {
			return false
		}
	}
	return len(j.Records) == j.Head.Groups
}

func checkShards(dirs []string, journals []*Journal) error {
	first := journals[0].Head.Identity
	n, holder := first.Shard.Count, map[int]string{}
	for i, j := range journals {
		id := j.Head.Identity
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
