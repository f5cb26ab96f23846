package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
)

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
		commit, files, r.away = r.listHub(ctx)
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
	return commit, files, nil
}

// Pin makes the listed commit the one that the cache serves offline. Call it
// once its files are there.
func (r *Repo) Pin() {
	r.mu.Lock()
	defer r.mu.Unlock()
	commit := r.commit
	r.commit = ""
	r.pin(commit)
}

func (r *Repo) listHub(ctx context.Context) (string, []Entry, error) {
	const mostBytes = 64 << 20
	ctx, cancel := context.WithTimeoutCause(ctx, r.answerWait, fmt.Errorf("no answer in %v", r.answerWait))
	defer cancel()
	resp, err := r.request(ctx, http.MethodGet, "/api/"+string(r.kind)+"s/"+r.id+"/revision/main", "blobs=true")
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
	if err := json.NewDecoder(io.LimitReader(resp.Body, mostBytes)).Decode(&info); err != nil || !commitForm.MatchString(info.SHA) {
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
			files = append(files, Entry{Name: name, Size: sizeOf(r.snapshot(commit, name))})
		}
		return nil
	})
	return commit, files
}
