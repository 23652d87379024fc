package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/gradfit/gradfit/saved"
)

// Journal is a file to which each group's results are added as it finishes. It keeps
// them out of memory, outlives a kill, and is what a shard hands to merge.
type Journal struct {
	Head    Head
	file    *os.File
	mutex   sync.Mutex
	size    int64
	Records map[int]*Record // The latest of each group, by index.
}

// Head is all that the results need besides the records.
type Head struct {
	Identity     Identity
	Name, Config string
	Model        saved.Model // With no fit.
	Groups       int         // In this shard.
	Warnings     []string
	TestsDrift   bool
}

// Journal starts the folder's journal, or goes on with the one that [Checkpoints.Load] has accepted.
func (f *Folder) Journal(head Head) (*Journal, error) {
	path := f.File(journalFile)
	if j, err := openJournal(path, os.O_RDWR); err == nil {
		return j, nil
	}
	j, err := createJournal(path, head)
	if err != nil {
		return nil, f.Unwritable(err)
	}
	return j, nil
}

// Close may be called more than once.
func (j *Journal) Close() error {
	if err := j.file.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

func createJournal(path string, head Head) (*Journal, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	j := &Journal{Head: head, file: file, Records: map[int]*Record{}}
	if _, err = j.append(frame(mustMarshal(head))); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return j, nil
}

// openJournal reads up to the first frame that is not whole, which a kill may have left.
func openJournal(path string, flag int) (*Journal, error) {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return nil, err
	}
	j := &Journal{file: file, Records: map[int]*Record{}}
	fields, size, err := j.frameAt(0)
	if err != nil || json.Unmarshal(fields[0], &j.Head) != nil {
		return nil, errors.Join(errDamaged, file.Close())
	}
	for {
		j.size += size
		r := &Record{journal: j, offset: j.size}
		if fields, size, err = j.frameAt(j.size); err != nil || len(fields) != 1+partCount || json.Unmarshal(fields[0], r) != nil {
			return j, nil
		}
		j.Records[r.Index] = r
	}
}

func (j *Journal) frameAt(offset int64) (fields [][]byte, size int64, err error) {
	var head [frameHead]byte
	if _, err := j.file.ReadAt(head[:], offset); err != nil {
		return nil, 0, err
	}
	info, err := j.file.Stat()
	if err != nil {
		return nil, 0, err
	}
	length := binary.LittleEndian.Uint64(head[:])
	if length > uint64(info.Size()-offset) {
		return nil, 0, errDamaged
	}
	f := make([]byte, frameHead+length)
	if _, err := j.file.ReadAt(f, offset); err != nil {
		return nil, 0, err
	}
	fields, err = unframe(f)
	return fields, int64(len(f)), err
}

func (j *Journal) append(f []byte) (offset int64, err error) {
	if _, err := j.file.WriteAt(f, j.size); err != nil {
		return 0, err
	}
	offset, j.size = j.size, j.size+int64(len(f))
	return offset, nil
}

// Add may be called side by side.
func (j *Journal) Add(r *Record, p Parts) (err error) {
	for i, part := range p {
		r.Has[i] = len(part) > 0
	}
	f := frame(append([][]byte{mustMarshal(r)}, p[:]...)...)
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if r.offset, err = j.append(f); err == nil {
		r.journal, j.Records[r.Index] = j, r
	}
	return err
}

// Parts reads the record's parts from its journal.
func (r *Record) Parts() (Parts, error) {
	fields, _, err := r.journal.frameAt(r.offset)
	if err != nil {
		return Parts{}, err
	}
	return Parts(fields[1:]), nil
}

// Shard is the journal as the file that a finished shard hands to merge.
func (j *Journal) Shard() Output {
	return Output{ShardFile, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(j.file, 0, j.size))
		return err
	}}
}
