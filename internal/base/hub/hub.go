// Package hub gets files from the Hugging Face Hub, through the cache that
// Python's huggingface_hub keeps, so that each reads what the other fetched.
//
// A [Repo] asks the Hub once which commit its main branch is at, and takes
// every file from that commit. When the Hub cannot be reached or refuses, it
// takes them from the commit that the cache last saw.
//
// A request that fails for a transient reason is sent again, after the pause that
// the Hub asks for. A download goes on where it broke off, in a later process too.
//
// The token goes only to the endpoint's own scheme, host and port, and is in
// no error. Of what the server says, only a commit and an ETag become paths,
// and only if they are plain names.
package hub

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// A Kind is a kind of repository.
type Kind string

// The kinds.
const (
	Model   Kind = "model"
	Dataset Kind = "dataset"
)

// Errors of [Repo.File] that a caller with another file to try can pass over.
var (
	ErrNoFile    = errors.New("the repository has no such file")
	ErrNotCached = errors.New("not in the cache")
)

// A Repo is the main branch of one repository. It may be used from many
// goroutines, and serves one at a time.
type Repo struct {
	// Announce, unless nil, is told of each wait before another try. Set it before
	// the first use. It may be called from many goroutines.
	Announce func(string)

	kind Kind
	id   string
	settings

	reached atomic.Bool // the Hub has answered

	mu     sync.Mutex
	commit string // "" until the Hub or the cache has named one
	away   error  // why the Hub is no longer asked
}

var idForm = regexp.MustCompile(`^(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}$`)

// IsID reports whether s has the form of a repository's id: ORG/NAME or NAME.
func IsID(s string) bool {
	return idForm.MatchString(s) && !strings.Contains(s, "--") && !strings.Contains(s, "..")
}

// Open names a repository, and reads the HF_ variables of the environment.
// It does not use the network.
func Open(kind Kind, id string) (*Repo, error) {
	if !IsID(id) {
		return nil, diag.WithFix(fmt.Errorf("%q is not the id of a Hub %s", id, kind), "write it as ORG/NAME")
	}
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	r := &Repo{kind: kind, id: id, settings: s}
	if s.offline {
		r.away = diag.WithFix(errors.New("HF_HUB_OFFLINE is set"),
			"unset HF_HUB_OFFLINE for one run, or set HF_HUB_CACHE to a cache that has the file")
	}
	return r, nil
}

// File returns the path in the cache of the file name, which it downloads if
// need be. A download of more than limit bytes is refused.
func (r *Repo) File(ctx context.Context, name string, limit int64) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := checkName(name); err != nil {
		return "", err
	}
	path, err := r.file(ctx, name, limit)
	return path, r.explain(name, err)
}

func checkName(name string) error {
	if !fs.ValidPath(name) || name == "." {
		return fmt.Errorf("%q is not the name of a file in a repository", name)
	}
	return nil
}

func (r *Repo) explain(name string, err error) error {
	if err != nil {
		return fmt.Errorf("get %s of the Hub %s %s: %w", name, r.kind, r.id, err)
	}
	return nil
}

func (r *Repo) file(ctx context.Context, name string, limit int64) (string, error) {
	if path, err := r.cached(name); !errors.Is(err, ErrNotCached) {
		return path, err
	}
	if r.away != nil {
		return r.withoutHub(name)
	}
	found, err := r.describe(ctx, name)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, ErrNoFile):
		r.noteAbsent(found.commit, name)
		return "", err
	case err != nil && r.commit != "":
		// The Hub answered before. A file that it may well have must not
		// pass for one that is merely not cached.
		return "", err
	case err != nil:
		r.away = err
		return r.withoutHub(name)
	}
	if err := r.store(ctx, found, name, limit); err != nil {
		return "", err
	}
	r.pin(found.commit)
	return r.snapshot(found.commit, name), nil
}

func (r *Repo) withoutHub(name string) (string, error) {
	if r.commit == "" {
		r.commit = r.lastCommit()
	}
	path, err := r.cached(name)
	if errors.Is(err, ErrNotCached) {
		return "", fmt.Errorf("%w, and the file is %w %s", r.away, err, r.cache)
	}
	return path, err
}
