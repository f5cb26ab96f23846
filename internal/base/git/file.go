package git

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"time"
)

// A file is an open file or folder of a tree, and its own [fs.FileInfo].
type file struct {
	entry
	content *bytes.Reader
	unread  []fs.DirEntry
}

func (o *objects) open(e entry) (*file, error) {
	if !e.mode.IsDir() {
		data, err := o.content(e.id)
		return &file{entry: e, content: bytes.NewReader(data)}, err
	}
	entries, err := o.list(e)
	f := &file{entry: e, content: bytes.NewReader(nil)}
	for _, child := range entries {
		f.unread = append(f.unread, dirEntry{child, o})
	}
	return f, err
}

func (e entry) Name() string      { return e.name }
func (e entry) IsDir() bool       { return e.mode.IsDir() }
func (e entry) Type() fs.FileMode { return e.mode.Type() }

func (f *file) Stat() (fs.FileInfo, error) { return f, nil }
func (f *file) Close() error               { return nil }
func (f *file) Size() int64                { return f.content.Size() }
func (f *file) Mode() fs.FileMode          { return f.mode }
func (f *file) ModTime() time.Time         { return time.Time{} }
func (f *file) Sys() any                   { return nil }

func (f *file) Read(p []byte) (int, error) {
	if f.IsDir() {
		return 0, &fs.PathError{Op: "read", Path: f.name, Err: errors.New("is a directory")}
	}
	return f.content.Read(p)
}

func (f *file) ReadDir(n int) ([]fs.DirEntry, error) {
	switch {
	case !f.IsDir():
		return nil, &fs.PathError{Op: "readdir", Path: f.name, Err: errors.New("not a directory")}
	case n > 0 && len(f.unread) == 0:
		return nil, io.EOF
	case n <= 0 || n > len(f.unread):
		n = len(f.unread)
	}
	entries := f.unread[:n:n]
	f.unread = f.unread[n:]
	return entries, nil
}

type dirEntry struct {
	entry
	objects *objects
}

func (d dirEntry) Info() (fs.FileInfo, error) { return d.objects.open(d.entry) }
