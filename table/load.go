package table

import "os"

// Load reads every column of a file, each as the kind that it appears to hold. "-" reads standard input.
// To read only some columns, or one as another kind, use [Open].
func Load(path string, opts Options) (*Table, error) {
	f, err := Open(path, os.Stdin, opts)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Read(f.Fields...)
}
