package job

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/gradfit/gradfit/saved"
)

var errDamaged = errors.New("the file is damaged")

// A frame is its body's length, the body's CRC, and the body: fields, each after its length.
const frameHead = 8 + 4

func frame(fields ...[]byte) []byte {
	size := frameHead
	for _, field := range fields {
		size += binary.MaxVarintLen64 + len(field)
	}
	f := make([]byte, frameHead, size)
	for _, field := range fields {
		f = append(binary.AppendUvarint(f, uint64(len(field))), field...)
	}
	binary.LittleEndian.PutUint64(f, uint64(len(f)-frameHead))
	binary.LittleEndian.PutUint32(f[8:], crc32.Checksum(f[frameHead:], castagnoli))
	return f
}

// unframe returns at least one field, or an error.
func unframe(f []byte) (fields [][]byte, err error) {
	if len(f) <= frameHead || binary.LittleEndian.Uint32(f[8:]) != crc32.Checksum(f[frameHead:], castagnoli) {
		return nil, errDamaged
	}
	for body := f[frameHead:]; len(body) > 0; {
		size, n := binary.Uvarint(body)
		if n <= 0 || size > uint64(len(body)-n) {
			return nil, errDamaged
		}
		fields, body = append(fields, body[n:n+int(size)]), body[n+int(size):]
	}
	return fields, nil
}

// mustMarshal is for types that hold only text and whole numbers.
func mustMarshal(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// journal is a file to which each group's results are added as it finishes. It keeps
// them out of memory, outlives a kill, and is what a shard hands to merge.
type journal struct {
	head    journalHead
	file    *os.File
	mutex   sync.Mutex
	size    int64
	records map[int]*record // The latest of each group, by index.
}

// journalHead is all that the results need besides the records.
type journalHead struct {
	Identity     identity
	Name, Config string
	Model        saved.Model // With no fit.
	Groups       int         // In this shard.
	Warnings     []string
}

func createJournal(path string, head journalHead) (*journal, error) {
	// Another run may still hold the old file, so it is replaced and not emptied.
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	j := &journal{head: head, file: file, records: map[int]*record{}}
	if _, err = j.append(frame(mustMarshal(head))); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return j, nil
}

// openJournal reads up to the first frame that is not whole, which a kill may have left.
func openJournal(path string, flag int) (*journal, error) {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return nil, err
	}
	j := &journal{file: file, records: map[int]*record{}}
	fields, size, err := j.frameAt(0)
	if err != nil || json.Unmarshal(fields[0], &j.head) != nil {
		return nil, errors.Join(errDamaged, file.Close())
	}
	for {
		j.size += size
		r := &record{journal: j, offset: j.size}
		if fields, size, err = j.frameAt(j.size); err != nil || len(fields) != 1+partCount || json.Unmarshal(fields[0], r) != nil {
			return j, nil
		}
		j.records[r.Index] = r
	}
}

func (j *journal) frameAt(offset int64) (fields [][]byte, size int64, err error) {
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

func (j *journal) append(f []byte) (offset int64, err error) {
	if _, err := j.file.WriteAt(f, j.size); err != nil {
		return 0, err
	}
	offset, j.size = j.size, j.size+int64(len(f))
	return offset, nil
}

// add may be called side by side.
func (j *journal) add(r *record, p parts) (err error) {
	for i, part := range p {
		r.Has[i] = len(part) > 0
	}
	f := frame(append([][]byte{mustMarshal(r)}, p[:]...)...)
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if r.offset, err = j.append(f); err == nil {
		r.journal, j.records[r.Index] = j, r
	}
	return err
}

func (r *record) parts() (parts, error) {
	fields, _, err := r.journal.frameAt(r.offset)
	if err != nil {
		return parts{}, err
	}
	return parts(fields[1:]), nil
}

func (j *journal) copyTo(w io.Writer) error {
	_, err := io.Copy(w, io.NewSectionReader(j.file, 0, j.size))
	return err
}
