package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// atOnce is how many files are asked for side by side, as in huggingface_hub.
const atOnce = 8

// An Entry is one file of a repository.
type Entry struct {
	Name string `json:"rfilename"`
	// Size is 0 where the Hub does not say.
	Size   int64 `json:"size"`
	Cached bool  `json:"-"`
}

// CacheDir returns the folder of the cache.
func CacheDir() (string, error) {
	s, err := readSettings()
	return s.cache, err
}

// List returns the repository's commit and files. Without the Hub it lists what
// the cache has. A gated repository lists its files to anyone, so only
// [Repo.File] shows whether they can be read.
func (r *Repo) List(ctx context.Context) (commit string, files []Entry, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.away == nil {
		r.away = r.retry(ctx, func() (bool, error) {
			commit, files, err = r.listHub(ctx)
			return false, err
		})
	}
	if ctx.Err() != nil {
		return "", nil, context.Cause(ctx)
	}
	if r.away != nil {
		if commit, files = r.listCache(); len(files) == 0 {
			return "", nil, fmt.Errorf("list the Hub %s %s: %w", r.kind, r.id, r.away)
		}
	}
	r.commit = commit
	for i := range files {
		files[i].Cached = isFile(r.snapshot(commit, files[i].Name))
	}
	if !slices.ContainsFunc(files, func(e Entry) bool { return e.Size > 0 }) {
		r.findSizes(ctx, files)
	}
	return commit, files, context.Cause(ctx)
}

// findSizes asks about each file, for a mirror whose list has no sizes. It stops
// at the first refusal, which getting that file will explain.
func (r *Repo) findSizes(ctx context.Context, files []Entry) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, e := range files {
		if e.Cached {
			files[i].Size = sizeOf(r.snapshot(r.commit, e.Name))
		} else if r.away == nil && checkName(e.Name) == nil {
			group.Go(func() error {
				file, err := r.describeOnce(ctx, e.Name)
				files[i].Size = max(file.size, 0)
				return err
			})
		}
	}
	_ = group.Wait()
}

// Away returns why the Hub is no longer asked, or nil. After [Repo.List], an
// error means that the list is the cache's, and may lack files.
func (r *Repo) Away() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.away
}

// PartialBytes returns the size of the downloads that have been begun.
func (r *Repo) PartialBytes() (size int64) {
	entries, _ := os.ReadDir(r.path("blobs")) // none, before the first download
	for _, e := range entries {
		if etag, ok := strings.CutSuffix(e.Name(), partialSuffix); ok && sha256Form.MatchString(etag) {
			size += sizeOf(r.path("blobs", e.Name()))
		}
	}
	return size
}

// Fetch gets files that [Repo.List] gave, several at a time, and then makes their
// commit the one that the cache serves offline. It calls got after each file,
// from many goroutines.
func (r *Repo) Fetch(ctx context.Context, files []Entry, got func(Entry)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, e := range files {
		group.Go(func() error {
			if err := r.fetchListed(ctx, e.Name); err != nil {
				return r.explain(e.Name, err)
			}
			got(e)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	commit := r.commit
	r.commit = ""
	r.pin(commit)
	return nil
}

// fetchListed changes nothing in r, so it may run beside others.
func (r *Repo) fetchListed(ctx context.Context, name string) error {
	if err := cmp.Or(checkName(name), r.away); err != nil {
		return err
	}
	file, err := r.describe(ctx, name)
	if err != nil {
		return err
	}
	return r.store(ctx, file, name, math.MaxInt64-1)
}

func (r *Repo) listHub(ctx context.Context) (string, []Entry, error) {
	const mostBytes = 64 << 20
	ctx, cancel := context.WithTimeoutCause(ctx, r.answerWait, fmt.Errorf("no answer in %v", r.answerWait))
	defer cancel()
	resp, err := r.request(ctx, http.MethodGet, "/api/"+string(r.kind)+"s/"+r.id+"/revision/main", "blobs=true", "")
	if err != nil {
		return "", nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", nil, r.refusal(resp)
	}
	var info struct {
		SHA      string
		Siblings []Entry
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, mostBytes))
	if err != nil {
		return "", nil, r.unreached(err)
	}
	if err := json.Unmarshal(data, &info); err != nil || !commitForm.MatchString(info.SHA) {
		return "", nil, fmt.Errorf("%s gave no list of files", r.endpoint.Host)
	}
	return info.SHA, info.Siblings, nil
}

func (r *Repo) listCache() (commit string, files []Entry) {
	if commit = r.lastCommit(); commit == "" {
		return "", nil
	}
	_ = fs.WalkDir(os.DirFS(r.snapshot(commit, ".")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, Entry{Name: name})
		}
		return nil
	})
	return commit, files
}
