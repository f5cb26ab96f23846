package result

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

// MaxFileSize is the most bytes that a JSON file of a run folder may hold.
const MaxFileSize = 256 << 20

// WriteFile makes path hold what write produces, whole or not at all, even if
// the machine loses power.
func WriteFile(path string, write func(io.Writer) error) (err error) {
	tmp, err := os.CreateTemp(filepath.Dir(path), ".partial-*")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer func() {
		if err != nil {
			_ = os.Remove(tmp.Name())
			err = fmt.Errorf("write %s: %w", path, err)
		}
	}()
	w := bufio.NewWriter(tmp)
	if err := errors.Join(write(w), w.Flush(), tmp.Chmod(0o644), tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	return os.Rename(tmp.Name(), path)
}

// WriteBytes is [WriteFile] for content that is at hand.
func WriteBytes(path string, data []byte) error {
	return WriteFile(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Rewrite is [WriteBytes] for a user's file: it keeps the file's mode, and any
// symbolic link to it.
func Rewrite(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, statErr := os.Stat(path)
	if err := WriteBytes(path, data); err != nil || statErr != nil {
		return err
	}
	return os.Chmod(path, old.Mode().Perm())
}

// WriteJSON writes v to path with [WriteFile], indented.
func WriteJSON(path string, v any) error {
	return WriteFile(path, func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetEscapeHTML(false)
		enc.SetIndent("", "  ")
		return enc.Encode(v)
	})
}

// ReadJSON reads the file at path into v. Broken JSON is a [diag.List] that
// gives the line.
func ReadJSON(path string, v any) error {
	data, err := readFile(path)
	if err != nil {
		return err
	}
	if err = json.Unmarshal(data, v); err == nil {
		return nil
	}
	at := diag.Place{File: path}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at.Line = 1 + bytes.Count(data[:max(0, syntax.Offset-1)], []byte("\n"))
	}
	var faults diag.List
	faults.Add(at, "bad-json", err.Error(), "restore the file from a copy of the run folder, or measure again")
	return faults
}

// ReadOptional reads a JSON file with [ReadJSON], and returns nil if there is none.
func ReadOptional[T any](path string) (*T, error) {
	var v T
	if err := ReadJSON(path, &v); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &v, nil
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > MaxFileSize {
		return nil, fmt.Errorf("read %s: not a plain file of at most %d MiB", path, MaxFileSize>>20)
	}
	data, err := os.ReadFile(path)
	return textfile.Decode(data), err
}
