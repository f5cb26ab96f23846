package tokenizer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

const largestFile = 128 << 20

// A source is where a model's files are: a folder or a Hub repository.
type source struct {
	name   string // as the user gave it
	folder string
	main   string // the tokenizer's file in folder, if the user named one
	repo   *hub.Repo
}

func openSource(name string) (source, error) {
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		return source{name: name, folder: name}, nil
	case err == nil:
		return source{name: name, folder: filepath.Dir(name), main: filepath.Base(name)}, nil
	case hub.IsID(name) && !strings.HasSuffix(name, ".json") && filepath.Base(name) != tiktokenFile:
		repo, err := hub.Open(hub.Model, name)
		return source{name: name, repo: repo}, err
	case errors.Is(err, fs.ErrNotExist):
		return source{}, refuse(fmt.Errorf("the tokenizer %q is not a file, a folder or a Hub id (ORG/NAME)", name))
	}
	return source{}, err
}

type file struct {
	path string
	data []byte // without a byte order mark
}

func (f file) isTiktoken() bool { return filepath.Base(f.path) == tiktokenFile }

// isAbsent reports whether an error of read leaves other files worth trying.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, hub.ErrNoFile) || errors.Is(err, hub.ErrNotCached)
}

func (s source) read(ctx context.Context, name string) (file, error) {
	path := filepath.Join(s.folder, name)
	if s.repo != nil {
		var err error
		if path, err = s.repo.File(ctx, name, largestFile); err != nil {
			return file{}, err
		}
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return file{}, err
	case !info.Mode().IsRegular():
		return file{}, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > largestFile:
		return file{}, refuse(fmt.Errorf("%s is larger than the limit of %d MiB", path, largestFile>>20))
	}
	data, err := os.ReadFile(path)
	if bytes.HasPrefix(data, []byte("version https://git-lfs")) {
		err = diag.WithFix(fmt.Errorf("%s is a Git LFS pointer, not the file itself", path), "run git lfs pull in its folder")
	}
	return file{path, textfile.Decode(data)}, err
}

func (s source) readTokenizer(ctx context.Context) (file, error) {
	if s.main != "" {
		return s.read(ctx, s.main)
	}
	f, first := s.read(ctx, jsonFile)
	if !isAbsent(first) {
		return f, first
	}
	f, second := s.read(ctx, tiktokenFile)
	switch {
	case !isAbsent(second):
		return f, second
	case errors.Is(first, hub.ErrNotCached):
		return f, diag.WithFix(first, "%s; or give --tokenizer the model's folder", diag.Fix(first))
	case errors.Is(second, hub.ErrNotCached):
		return f, second
	}
	return f, refuse(fmt.Errorf("%s has neither %s nor %s", s.name, jsonFile, tiktokenFile))
}

// explain adds the file's name to a fault in it, and the line to one in its JSON.
func (f file) explain(err error) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset, err = syntax.Offset, fmt.Errorf("not JSON: %w", err)
	} else if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = mistyped.Offset, fmt.Errorf("unexpected %s at %q", mistyped.Value, "."+mistyped.Field)
	} else {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	line := 1 + bytes.Count(f.data[:min(offset, int64(len(f.data)))], []byte("\n"))
	return damaged(fmt.Errorf("%s:%d: %w", f.path, line, err))
}

// damaged is the error for a file that Python would not read either.
func damaged(err error) error {
	return diag.WithFix(err, "get the file again from the model's repository")
}
