// Package weights gets the files of a Hub model that an engine loads into this
// machine's Hub cache.
package weights

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/run/fit"
)

// A Set is the files of a Hub model that the cache lacks.
type Set struct {
	Revision string
	model    string
	repo     *hub.Repo
	missing  []hub.Entry
}

// Find checks that a Hub model can be read.
func Find(ctx context.Context, model string, announce func(string)) (*Set, error) {
	repo, err := hub.Open(hub.Model, model)
	if err != nil {
		return nil, err
	}
	repo.Announce = announce
	revision, files, err := repo.List(ctx)
	if err != nil {
		return nil, err
	}
	files = neededFiles(files)
	if away := repo.Away(); away != nil && !fit.WeightsOf(files).Whole() {
		return nil, fmt.Errorf("the Hub cache lacks weights of %s, and %w", model, away)
	}
	if !slices.ContainsFunc(files, isWeights) {
		return nil, diag.WithFix(fmt.Errorf("no weights of %s were found on the Hub", model), "check the name, or set fetch: false on the pool")
	}
	w := &Set{revision, model, repo, slices.DeleteFunc(files, func(e hub.Entry) bool { return e.Cached })}
	if slices.ContainsFunc(w.missing, isWeights) {
		_, err = repo.File(ctx, "config.json", 64<<20) // which a gated model refuses as it does its weights
	}
	if errors.Is(err, hub.ErrNoFile) { // Mistral's format has none
		err = nil
	}
	return w, err
}

// Get downloads a model, if it is still at the revision that a run has pinned.
func Get(ctx context.Context, model, revision string, announce func(string)) error {
	found, err := Find(ctx, model, announce)
	if err != nil {
		return err
	}
	if found.Revision != revision {
		return diag.WithFix(fmt.Errorf("this node finds revision %s, and the run was planned with %s", found.Revision, revision), "start a new run")
	}
	if err := found.CheckRoom(); err != nil {
		return err
	}
	return found.Download(ctx, announce)
}

// CheckRoom reports a cache that cannot hold the files.
func (w *Set) CheckRoom() error {
	cache, err := hub.CacheDir()
	if err != nil {
		return err
	}
	if err := CheckRoom(cache, w.size()-w.repo.PartialBytes(), "the weights of "+w.model); err != nil {
		return diag.WithFix(err, "free some space, or point HF_HUB_CACHE at a larger disk")
	}
	return nil
}

func (w *Set) size() (bytes int64) {
	for _, e := range w.missing {
		bytes += e.Size
	}
	return bytes
}

// Download gets the files.
func (w *Set) Download(ctx context.Context, announce func(string)) error {
	var mu sync.Mutex
	files, bytes := len(w.missing), w.size()
	tell := func() {
		if files > 0 {
			announce(fmt.Sprintf("getting %s: %s and %s left", w.model, diag.Count(files, "file"), fit.Gigabytes(bytes)))
		}
	}
	tell()
	return w.repo.Fetch(ctx, w.missing, func(e hub.Entry) {
		mu.Lock()
		defer mu.Unlock()
		files--
		bytes -= e.Size
		if isWeights(e) {
			tell()
		}
	})
}

func isWeights(e hub.Entry) bool {
	return slices.Contains([]string{".safetensors", ".bin"}, path.Ext(e.Name))
}

// neededFiles leaves out the copies of the weights in formats that the engines
// do not read, which can be most of a repository.
func neededFiles(files []hub.Entry) []hub.Entry {
	files = slices.DeleteFunc(files, func(e hub.Entry) bool { return strings.Contains(e.Name, "/") })
	unused := []string{".gguf", ".onnx", ".pth", ".pt", ".h5", ".msgpack", ".ot", ".tflite"}
	if slices.ContainsFunc(files, func(e hub.Entry) bool { return path.Ext(e.Name) == ".safetensors" }) {
		unused = append(unused, ".bin")
	}
	return slices.DeleteFunc(files, func(e hub.Entry) bool { return slices.Contains(unused, path.Ext(e.Name)) })
}

// CheckRoom reports a disk that cannot hold size more bytes in dir, which need not exist.
func CheckRoom(dir string, size int64, what string) error {
	var disk syscall.Statfs_t
	at := dir
	for ; os.IsNotExist(syscall.Statfs(at, &disk)) && at != filepath.Dir(at); at = filepath.Dir(at) {
		disk.Blocks = 0
	}
	if free := float64(disk.Bavail) * float64(disk.Bsize); disk.Blocks > 0 && free < float64(size) {
		return fmt.Errorf("%s need %s in %s, which has %s free", what, fit.Gigabytes(size), dir, fit.Gigabytes(int64(free)))
	}
	return nil
}
