package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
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
func mustMarshal[T checkpointHead | Head | *Record](value T) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
