package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// A cluster's cache is shared by a group, so the umask alone decides access.
const (
	folderMode = 0o777
	fileMode   = 0o666
)

func (r *Repo) folderName() string {
	return string(r.kind) + "s--" + strings.ReplaceAll(r.id, "/", "--")
}

func (r *Repo) path(parts ...string) string {
	return filepath.Join(r.cache, r.folderName(), filepath.Join(parts...))
}

func (r *Repo) snapshot(commit, name string) string { return r.path("snapshots", commit, name) }

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// cached answers from what the cache knows of the pinned commit.
func (r *Repo) cached(name string) (string, error) {
	switch path := r.snapshot(r.commit, name); {
	case r.commit == "":
	case isFile(path):
		return path, nil
	case isFile(r.path(".no_exist", r.commit, name)):
		return "", ErrNoFile
	}
	return "", ErrNotCached
}

// knows reports whether the cache has a file of a commit, or knows that there is none.
func (r *Repo) knows(commit, name string) bool {
	return commit != "" && (isFile(r.snapshot(commit, name)) || isFile(r.path(".no_exist", commit, name)))
}

// lastCommit is where main was when the cache last saw it, or "".
func (r *Repo) lastCommit() string {
	data, _ := os.ReadFile(r.path("refs", "main"))
	if commit := strings.TrimSpace(string(data)); commitForm.MatchString(commit) {
		return commit
	}
	return ""
}

// pin takes later files from commit. The note for offline runs is only tried,
// since a cache that is read-only is still of use.
func (r *Repo) pin(commit string) {
	if r.commit == "" && r.lastCommit() != commit {
		_ = writeFile(r.path("refs", "main"), func(w io.Writer) error {
			_, err := io.WriteString(w, commit)
			return err
		})
	}
	r.commit = commit
}

// noteAbsent saves asking again. It leaves the branch where it is, so that the
// files of an older commit still serve offline.
func (r *Repo) noteAbsent(commit, name string) {
	if commit != "" {
		_ = writeFile(r.path(".no_exist", commit, name), func(io.Writer) error { return nil })
	}
}

// store makes the snapshot's link to the file, and first its blob if need be.
func (r *Repo) store(ctx context.Context, file remoteFile, name string, limit int64) error {
	link, blob := r.snapshot(file.commit, name), r.path("blobs", file.etag)
	if isFile(link) {
		return nil
	}
	lock, err := r.lock(ctx, file.etag)
	if err != nil {
		return r.explainWrite(err)
	}
	defer lock.Close()
	if !isFile(blob) {
		if err := r.download(ctx, blob, file, name, limit); err != nil {
			return r.explainWrite(err)
		}
	}
	return r.explainWrite(makeLink(link, blob))
}

func (r *Repo) explainWrite(err error) error {
	if _, local := errors.AsType[*fs.PathError](err); local {
		return diag.WithFix(fmt.Errorf("write to the cache: %w", err),
			"set HF_HUB_CACHE to a folder that you can write to, or HF_HUB_OFFLINE=1 to use what this one has")
	}
	return err
}

// lock keeps other processes, Python's too, from fetching the same blob.
func (r *Repo) lock(ctx context.Context, etag string) (*flock.Flock, error) {
	path := filepath.Join(r.cache, ".locks", r.folderName(), etag+".lock")
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetPermissions(fileMode))
	// A file system without locks costs at worst a second download, because
	// a blob appears by renaming.
	_, _ = lock.TryLockContext(ctx, 50*time.Millisecond)
	if ctx.Err() != nil {
		_ = lock.Close()
		return nil, context.Cause(ctx)
	}
	return lock, nil
}

func makeLink(link, blob string) error {
	target, err := filepath.Rel(filepath.Dir(link), blob)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(link), folderMode); err != nil {
		return err
	}
	temporary := temporaryName(link)
	if os.Symlink(target, temporary) == nil {
		return os.Rename(temporary, link)
	}
	// Some mounts have no links. Python then keeps the file itself here too.
	return os.Rename(blob, link)
}

func temporaryName(path string) string { return path + "." + rand.Text()[:8] + partialSuffix }

// writeFile makes path appear whole or not at all.
func writeFile(path string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return err
	}
	f, err := os.OpenFile(temporaryName(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(fill(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// sizeOf returns the size of a file, or 0 if there is none.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
