package sweep

import (
	"context"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/run/fit"
)

// fetchWeights checks that a Hub model can be read and has room, gets it unless
// only a check is wanted, and returns its revision.
func (f *fetcher) fetchWeights(ctx context.Context, model string) (string, error) {
	repo, err := hub.Open(hub.Model, model)
	if err != nil {
		return "", err
	}
	revision, files, err := repo.List(ctx)
	if err != nil {
		return "", err
	}
	files = neededFiles(files)
	if !slices.ContainsFunc(files, isWeights) {
		return "", diag.WithFix(fmt.Errorf("no weights of %s were found on the Hub or in its cache", model), "check the name and the network, or set fetch: false on the pool")
	}
	files = slices.DeleteFunc(files, func(e hub.Entry) bool { return e.Cached })
	var size int64
	for _, e := range files {
		size += e.Size
	}
	cache, err := hub.CacheDir()
	if err != nil {
		return "", err
	}
	if err := checkRoom(cache, size, "the weights of "+model); err != nil {
		return "", diag.WithFix(err, "free some space, or point HF_HUB_CACHE at a larger disk")
	}
	if f.checkOnly {
		if slices.ContainsFunc(files, isWeights) {
			_, err = repo.File(ctx, "config.json", 64<<20) // which a gated model refuses as it does its weights
		}
		return revision, err
	}
	for i, e := range files {
		if i == 0 || isWeights(e) {
			f.announce(fmt.Sprintf("getting %s: %s and %s left", model, diag.Count(len(files)-i, "file"), fit.Gigabytes(size)))
		}
		if _, err := repo.File(ctx, e.Name, math.MaxInt64-1); err != nil {
			return "", err
		}
		size -= e.Size
	}
	repo.Pin()
	return revision, nil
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

// checkRoom reports a disk that cannot hold size more bytes in dir, which need not exist.
func checkRoom(dir string, size int64, what string) error {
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
