package saved

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/gradfit/gradfit/internal/lazy"
)

// Format is the version of model.json that this package writes. It reads that and every earlier one.
const Format = 2

// A file is one JSON object. Its first member is the format and its last is the SHA-256
// of what comes before, without white space, so that indenting the file does no harm.
var opening = lazy.Regexp(`^\s*\{\s*"format"\s*:\s*(\d+)`)

const closing = `,"sha256":"%x"}`

// Load reads a model.json. It refuses one that is newer, cut short or edited.
func Load(path string) (*Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Read is Load from a stream.
func Read(r io.Reader) (*Model, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var format int
	if start := opening().FindSubmatch(text); start != nil {
		if format, _ = strconv.Atoi(string(start[1])); format > Format {
			return nil, fmt.Errorf("the model has format %d, which is newer than format %d of this version; update gradfit", format, Format)
		}
	} else if !bytes.Contains(text, []byte(`"sha256"`)) {
		return nil, errors.New("not a model.json written by train: it has no format number")
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return nil, fmt.Errorf("the model is truncated or damaged: %w", err)
	}
	content := compact.Bytes()[:max(0, compact.Len()-len(fmt.Sprintf(closing, [sha256.Size]byte{})))]
	if !bytes.HasSuffix(compact.Bytes(), fmt.Appendf(nil, closing, sha256.Sum256(content))) {
		return nil, errors.New("the model was edited or damaged after train wrote it: its checksum does not match")
	}
	m := new(Model)
	if err := json.Unmarshal(compact.Bytes(), m); err != nil {
		return nil, fmt.Errorf("the model is damaged: %w", err)
	}
	for _, fields := range [][]Field{m.Inputs, m.InverseInputs} {
		for i := 0; i < len(fields) && format == 1; i++ {
			fields[i].Verbatim = fields[i].Text
		}
	}
	return m, nil
}

// Write writes the model as Read takes it.
func (m *Model) Write(w io.Writer) error {
	text, err := json.Marshal(struct {
		Format int `json:"format"`
		*Model
	}{Format, m})
	if err != nil {
		return err
	}
	content := bytes.TrimSuffix(text, []byte("}"))
	if _, err := w.Write(content); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, closing+"\n", sha256.Sum256(content))
	return err
}
