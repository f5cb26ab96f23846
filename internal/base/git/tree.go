package git

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Tree returns the project's folder as it is in a commit. A folder that the
// commit lacks has no files. Symbolic links are followed as long as they stay
// in the repository, and a submodule is an empty folder.
func (r *Repo) Tree(c Commit) (fs.FS, error) {
	root, err := r.objects.read(string(c) + "^{tree}")
	if err != nil {
		return nil, &fs.PathError{Op: "read commit", Path: string(c), Err: err}
	}
	return tree{r.objects, entry{mode: fs.ModeDir | 0o555, id: root.id}, r.prefix}, nil
}

type tree struct {
	objects *objects
	root    entry
	prefix  string
}

// An entry is one name of a tree object. A submodule has no id.
type entry struct {
	name, id string
	mode     fs.FileMode
}

func (t tree) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	e, err := t.find(path.Join(t.prefix, name))
	if err == nil {
		e.name = path.Base(name)
		var f *file
		if f, err = t.objects.open(e); err == nil {
			return f, nil
		}
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: err}
}

// Lstat is as [fs.ReadLinkFS] has it.
func (t tree) Lstat(name string) (fs.FileInfo, error) {
	e, err := t.link(name)
	if err != nil {
		return fs.Stat(t, name)
	}
	return dirEntry{e, t.objects}.Info()
}

// ReadLink returns the target of a symbolic link.
func (t tree) ReadLink(name string) (string, error) {
	e, err := t.link(name)
	if err != nil {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: err}
	}
	target, err := t.objects.content(e.id)
	return string(target), err
}

// link returns the symbolic link of this name, without following it.
func (t tree) link(name string) (entry, error) {
	if !fs.ValidPath(name) {
		return entry{}, fs.ErrInvalid
	}
	dir, err := t.find(path.Join(t.prefix, path.Dir(name)))
	if err != nil {
		return entry{}, err
	}
	e, err := t.objects.child(dir, path.Base(name))
	if err == nil && e.mode.Type() != fs.ModeSymlink {
		return entry{}, fs.ErrInvalid
	}
	return e, err
}

// find walks from the top of the repository to name.
func (t tree) find(name string) (entry, error) {
	const mostLinks = 40
	trail, rest := []entry{t.root}, strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		part := rest[0]
		rest = rest[1:]
		if part == "." || part == "" {
			continue
		}
		if part == ".." {
			if trail = trail[:len(trail)-1]; len(trail) == 0 {
				return entry{}, errOutside
			}
			continue
		}
		e, err := t.objects.child(trail[len(trail)-1], part)
		if err != nil {
			return entry{}, err
		}
		if e.mode.Type() != fs.ModeSymlink {
			trail = append(trail, e)
			continue
		}
		target, err := t.objects.read(e.id)
		switch links++; {
		case err != nil:
			return entry{}, err
		case links > mostLinks:
			return entry{}, errors.New("too many symbolic links")
		case path.IsAbs(string(target.data)):
			return entry{}, errOutside
		}
		rest = append(strings.Split(string(target.data), "/"), rest...)
	}
	return trail[len(trail)-1], nil
}

var errOutside = errors.New("a symbolic link leads out of the repository")

func (o *objects) child(dir entry, name string) (entry, error) {
	entries, err := o.list(dir)
	if err != nil {
		return entry{}, err
	}
	i, ok := slices.BinarySearchFunc(entries, name, func(e entry, name string) int { return strings.Compare(e.name, name) })
	if !ok {
		return entry{}, fs.ErrNotExist
	}
	return entries[i], nil
}

// list returns a folder's entries in order of name.
func (o *objects) list(dir entry) ([]entry, error) {
	if !dir.mode.IsDir() || dir.id == "" {
		return nil, nil
	}
	if known, ok := o.trees.Load(dir.id); ok {
		return known.([]entry), nil
	}
	obj, err := o.content(dir.id)
	if err != nil {
		return nil, err
	}
	entries, err := parseTree(obj, len(dir.id)/2)
	if err == nil {
		o.trees.Store(dir.id, entries)
	}
	return entries, err
}

// content reads an object that a tree names. Its absence is damage, and must
// not pass for a file that the commit does not have.
func (o *objects) content(id string) ([]byte, error) {
	obj, err := o.read(id)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("the clone lacks object " + id)
	}
	if err != nil {
		o.unread.CompareAndSwap(nil, &err)
	}
	return obj.data, err
}

// Err returns the first failure to read a file or folder that a commit has. It
// is for a caller to whom what cannot be read looks missing.
func (r *Repo) Err() error {
	if err := r.objects.unread.Load(); err != nil {
		return *err
	}
	return nil
}

// parseTree reads records of the form "MODE NAME\x00ID", the id in binary.
func parseTree(data []byte, idSize int) ([]entry, error) {
	var entries []entry
	for len(data) > 0 {
		header, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, _ := strings.Cut(string(header), " ")
		if len(rest) < idSize || name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return nil, errors.New("damaged tree object")
		}
		e := entry{name, hex.EncodeToString(rest[:idSize]), 0o444}
		switch mode {
		case "40000", "040000":
			e.mode = fs.ModeDir | 0o555
		case "160000":
			e.mode, e.id = fs.ModeDir|0o555, ""
		case "120000":
			e.mode |= fs.ModeSymlink
		case "100755":
			e.mode = 0o555
		}
		entries = append(entries, e)
		data = rest[idSize:]
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}
