package runfolder

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

// MaxFileSize is the most bytes that a JSON file of a run folder may hold.
const MaxFileSize = 256 << 20

// WriteFile is [WriteExact] without the values that this process knows to be secret.
func WriteFile(path string, write func(io.Writer) error) error {
	return WriteExact(path, func(file io.Writer) error {
		hiding := secret.NewWriter(file)
		w := bufio.NewWriterSize(hiding, 64<<10)
		return errors.Join(write(w), w.Flush(), hiding.Flush())
	})
}

// WriteExact makes path hold what write produces, whole or not at all, even if
// the machine loses power. It hides no secret, so it is only for copies, users'
// own files, and files that say what to run.
func WriteExact(path string, write func(io.Writer) error) (err error) {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeDevice != 0 {
		return fmt.Errorf("write %s: it is a device, not a plain file", path)
	}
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
func WriteBytes(path string, data []byte) error { return WriteFile(path, content(data)) }

func content(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Rewrite is [WriteExact] for a user's file, old or new. It keeps the file's
// mode, and any symbolic link to it.
func Rewrite(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, statErr := os.Stat(path)
	if err := WriteExact(path, content(data)); err != nil || statErr != nil {
		return err
	}
	return os.Chmod(path, old.Mode().Perm())
}

// WriteJSON writes v to path, indented, as [WriteFile] does.
func WriteJSON(path string, v any) error {
	data, err := indented(v)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return WriteExact(path, content(secret.HideKnownInJSON(data)))
}

// WriteExactJSON writes v to path, indented, with [WriteExact].
func WriteExactJSON(path string, v any) error {
	data, err := indented(v)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return WriteExact(path, content(data))
}

func indented(v any) ([]byte, error) {
	var data bytes.Buffer
	enc := json.NewEncoder(&data)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(v)
	return data.Bytes(), err
}

// resultFiles tell what happened. Unlike a job's file, nothing is launched from them.
var resultFiles = []string{RecordFile, EvalRecordFile, AggregateFile, ExperimentFile, ExplanationFile, StatusFile}

// ReadJSON reads the file at path into v. Broken JSON is a [diag.List] that
// gives the line. Results are read without the credentials that older versions
// left in them.
func ReadJSON(path string, v any) error {
	data, err := ReadFile(path)
	if err != nil {
		return err
	}
	if slices.Contains(resultFiles, filepath.Base(path)) {
		data = secret.HideJSON(data)
	}
	if err = json.Unmarshal(data, v); err == nil {
		return nil
	}
	at := diag.Place{File: path}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at.Line = 1 + bytes.Count(data[:max(0, syntax.Offset-1)], []byte("\n"))
	}
	var faults diag.List
	faults.Add(at, "bad-json", cmp.Or(textfile.Check(data), err).Error(), "restore the file from a copy of the run folder, or measure again")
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

// ReadFile returns the text of a plain file of at most [MaxFileSize] bytes.
func ReadFile(path string) ([]byte, error) {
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
