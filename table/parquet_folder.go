package table

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/gradfit/gradfit/internal/lazy"
)

// A partitionKey is a folder named key=value, as Hive, Spark and Arrow write them. It is a column of the parts inside.
type partitionKey struct{ name, value string }

func (f *File) openFolder() error {
	parts, err := f.findParts("", nil)
	if err != nil {
		return err
	}
	if len(parts) == 0 {
		return errors.New("this is a folder with no Parquet files; name one file, or a folder of Parquet parts")
	}
	return f.openParquet(parts)
}

var (
	// bookkeeping matches what writers leave beside the parts, such as _SUCCESS and checksums.
	bookkeeping = lazy.Regexp(`^\.|^_[^=]*$|\.crc$|_\$folder\$$`)
	// versionLog matches the logs of Delta Lake, Hudi and Iceberg, whose folders also keep the rows that were deleted.
	versionLog = lazy.Regexp(`^(_delta_log|\.hoodie|.*\.metadata\.json)$`)
	digitRun   = lazy.Regexp(`\d+`)
)

// findParts lists the parts under a subfolder.
func (f *File) findParts(folder string, keys []partitionKey) (parts []*parquetPart, err error) {
	entries, err := naturalOrder(filepath.Join(f.Name, folder))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry)
		if versionLog().MatchString(entry) {
			return nil, fmt.Errorf("%s shows this to be a versioned table, whose files include deleted rows; export it as plain Parquet", name)
		}
		if bookkeeping().MatchString(entry) {
			continue
		}
		path := filepath.Join(f.Name, name)
		switch info, err := os.Stat(path); {
		case err != nil:
			return nil, err
		case info.IsDir():
			inside, err := f.findParts(name, withKey(keys, entry))
			if err != nil {
				return nil, err
			}
			parts = append(parts, inside...)
		case info.Mode().IsRegular() && (strings.HasSuffix(entry, ".parquet") || !isOtherFormat(path)):
			parts = append(parts, &parquetPart{whole: io.NewSectionReader(closedFile(path), 0, info.Size()), name: name, keys: keys})
		default:
			f.note("passed over %s, which is not Parquet", name)
		}
	}
	return parts, nil
}

// A closedFile is a path that is opened for each read, since a folder may have more parts than can be open at once.
type closedFile string

func (path closedFile) ReadAt(p []byte, offset int64) (int, error) {
	file, err := os.Open(string(path))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.ReadAt(p, offset)
}

// naturalOrder lists a folder with part.2 before part.10.
func naturalOrder(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	padded := map[string]string{}
	for _, entry := range entries {
		names = append(names, entry.Name())
		padded[entry.Name()] = digitRun().ReplaceAllStringFunc(entry.Name(), func(digits string) string { return fmt.Sprintf("%020s", digits) })
	}
	slices.SortStableFunc(names, func(a, b string) int { return strings.Compare(padded[a], padded[b]) })
	return names, err
}

// isOtherFormat is false for a file that cannot be opened, so that the attempt to read it says why.
func isOtherFormat(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(parquetMagic))))
	return err == nil && string(start) != parquetMagic
}

func withKey(keys []partitionKey, folder string) []partitionKey {
	name, value, isKey := strings.Cut(folder, "=")
	if !isKey {
		return keys
	}
	if value == "__HIVE_DEFAULT_PARTITION__" {
		value = ""
	}
	return append(slices.Clip(keys), partitionKey{unescape(name), unescape(value)})
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// addKeys makes a column of each key that the part does not also store.
func (p *parquetPart) addKeys() {
	for _, key := range p.keys {
		if p.has(key.name) {
			continue
		}
		kind, present := cellKind(key.value, nil)
		value := parquet.ByteArrayValue([]byte(key.value))
		p.columns = append(p.columns, parquetColumn{
			Name: key.name, Kind: kind, untyped: !present, key: true,
			decoder: parquetDecoder{kind: Text, label: stringLabel}, implied: func(int) parquet.Value { return value },
		})
	}
}

// alignParts puts each part's columns in the order of the first's, and gives what they have in common.
func alignParts(parts []*parquetPart) ([]parquetColumn, error) {
	dropPartialIndex(parts)
	first := parts[0]
	common, typedBy := slices.Clone(first.columns), slices.Repeat(parts[:1], len(first.columns))
	for _, p := range parts[1:] {
		for i := range common {
			c := &common[i]
			at := slices.IndexFunc(p.columns[i:], func(other parquetColumn) bool { return other.Name == c.Name })
			if at < 0 {
				return nil, errOnlyIn(c.Name, first, p)
			}
			p.columns[i], p.columns[i+at] = p.columns[i+at], p.columns[i]
			if c.untyped {
				typedBy[i] = p
			}
			if other := p.columns[i]; !c.merge(other) {
				return nil, fmt.Errorf("column %q holds %s in %s and %s in %s", c.Name, c.holds(), typedBy[i].name, other.holds(), p.name)
			}
		}
		if len(p.columns) > len(common) {
			return nil, errOnlyIn(p.columns[len(common)].Name, p, first)
		}
	}
	return common, nil
}

func errOnlyIn(column string, has, lacks *parquetPart) error {
	return fmt.Errorf("column %q is in %s but not in %s; the parts of a table must have the same columns", column, has.name, lacks.name)
}

// dropPartialIndex drops an unnamed index that some parts lack: pandas stores one only where it is not a plain range.
func dropPartialIndex(parts []*parquetPart) {
	unnamed := func(c parquetColumn) bool { return c.index && c.Name == rowNames }
	if slices.ContainsFunc(parts, func(p *parquetPart) bool { return !slices.ContainsFunc(p.columns, unnamed) }) {
		for _, p := range parts {
			p.columns = slices.DeleteFunc(p.columns, unnamed)
		}
	}
}

// merge widens c to cover the same column of another part, if it can.
func (c *parquetColumn) merge(other parquetColumn) bool {
	length := commonLength(c.length, other.length)
	switch {
	case c.key != other.key:
		return false
	case other.untyped && (c.list || !other.list):
	case c.untyped && (other.list || !c.list):
		*c = other
	case c.key && c.Kind != other.Kind:
		c.Kind = Text
	case c.holds() != other.holds():
		return false
	}
	c.length = length
	return true
}

func (c *parquetColumn) holds() string {
	what := map[Kind]string{Number: "numbers", Date: "dates", Text: "text"}[c.Kind]
	switch {
	case c.key:
		return "a folder's name"
	case c.decoder.duration:
		what = "durations"
	}
	if c.list {
		return "lists of " + what
	}
	return what
}
