package container

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
)

// An Image is ready to run.
type Image struct {
	// Ref names these very bytes to the runtime: an image's id, or a file.
	Ref    string `json:"ref"`
	Digest string `json:"digest"`
	// CUDA is the major version that the image says it holds, or 0.
	CUDA int `json:"cuda,omitempty"`
}

// InFiles reports whether images are files, which one machine can get for all
// that share its disk.
func (s Settings) InFiles() bool { return s.Runtime == Apptainer || s.Runtime == Enroot }

// Fetch gets an image unless it is here already: a tag is never refreshed. Files
// go into dir. prefix goes before each command, to run it on another node.
func (s Settings) Fetch(ctx context.Context, name, dir string, prefix ...string) (Image, error) {
	if strings.HasPrefix(name, "-") {
		return Image{}, fmt.Errorf("%q is not the name of an image", name)
	}
	var image Image
	var err error
	if s.InFiles() {
		image, err = s.fetchFile(ctx, name, dir)
	} else {
		image, err = s.pull(ctx, dockerName(name), prefix)
	}
	if errors.Is(err, exec.ErrNotFound) {
		return image, diag.WithFix(fmt.Errorf("get the image %s: %w", name, err), "install %s, or change the pool's container in infersweep.yaml", s.Runtime)
	} else if err != nil {
		return image, diag.WithFix(fmt.Errorf("get the image %s: %w", name, err), "check the image's name and tag, the login to its registry, and the free disk space")
	}
	return image, nil
}

// Find returns an image if it is on this machine already.
func (s Settings) Find(ctx context.Context, name, dir string) (Image, bool) {
	if strings.HasPrefix(name, "-") {
		return Image{}, false
	}
	if !s.InFiles() {
		image, err := s.inspect(ctx, dockerName(name), nil)
		return image, err == nil
	}
	if _, err := os.Stat(s.file(name, dir)); err != nil {
		return Image{}, false
	}
	image, err := s.fetchFile(ctx, name, dir)
	return image, err == nil
}

func (s Settings) pull(ctx context.Context, name string, prefix []string) (Image, error) {
	if image, err := s.inspect(ctx, name, prefix); err == nil {
		return image, nil
	}
	if _, err := run(ctx, slices.Concat(prefix, []string{s.Runtime, "pull", "--quiet", name})...); err != nil {
		return Image{}, err
	}
	return s.inspect(ctx, name, prefix)
}

func (s Settings) inspect(ctx context.Context, name string, prefix []string) (Image, error) {
	out, err := run(ctx, slices.Concat(prefix, []string{s.Runtime, "image", "inspect", name})...)
	if err != nil {
		return Image{}, err
	}
	var found []struct {
		ID          string
		RepoDigests []string
		Config      struct{ Env []string }
	}
	if err := json.Unmarshal(out, &found); err != nil || len(found) == 0 || found[0].ID == "" {
		return Image{}, fmt.Errorf("%s did not describe it, but said %.200q", s.Runtime, out)
	}
	image := Image{Ref: found[0].ID, Digest: "sha256:" + strings.TrimPrefix(found[0].ID, "sha256:")}
	if digests := found[0].RepoDigests; len(digests) > 0 {
		image.Digest = digests[0][strings.LastIndexByte(digests[0], '@')+1:]
	}
	for _, variable := range found[0].Config.Env {
		if version, ok := strings.CutPrefix(variable, "CUDA_VERSION="); ok {
			major, _, _ := strings.Cut(version, ".")
			image.CUDA, _ = strconv.Atoi(major)
		}
	}
	return image, nil
}

// fetchFile converts an image into the runtime's file, unless name is such a
// file already. The digest is the file's, since the registry's is not kept.
func (s Settings) fetchFile(ctx context.Context, name, dir string) (Image, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Image{}, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Image{}, err
	}
	stem := s.stem(name, dir)
	lock := flock.New(stem + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, time.Second); err != nil && ctx.Err() != nil {
		return Image{}, context.Cause(ctx)
	}
	path, err := filepath.Abs(s.file(name, dir))
	if err == nil && !isFile(name) {
		err = s.convert(ctx, name, path, stem+".partial")
	}
	if err != nil {
		return Image{}, err
	}
	digest, err := fileDigest(path, stem+".sha256")
	return Image{Ref: path, Digest: digest}, err
}

func isFile(name string) bool { return filepath.Ext(name) == ".sif" || filepath.Ext(name) == ".sqsh" }

// stem starts the paths of the files that dir has for an image.
func (s Settings) stem(name, dir string) string {
	return filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(s.Runtime+name)))[:16])
}

// file returns the path that an image has once it is fetched.
func (s Settings) file(name, dir string) string {
	switch {
	case isFile(name):
		return name
	case s.Runtime == Enroot:
		return s.stem(name, dir) + ".sqsh"
	}
	return s.stem(name, dir) + ".sif"
}

func (s Settings) convert(ctx context.Context, name, path, partial string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	command := []string{Apptainer, "pull", partial, "docker://" + withoutTagIfPinned(dockerName(name))}
	if s.Runtime == Enroot {
		command = []string{Enroot, "import", "--output", partial, "docker://" + enrootName(name)}
	}
	_ = os.Remove(partial)
	defer os.Remove(partial)
	if _, err := run(ctx, command...); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// fileDigest hashes a large file, and keeps the answer in note for as long as
// the file's size and time stay the same.
func fileDigest(path, note string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	stamp := fmt.Sprintf("%d %d ", info.Size(), info.ModTime().UnixNano())
	kept, _ := os.ReadFile(note)
	if digest, ok := strings.CutPrefix(string(kept), stamp); ok && len(digest) == len("sha256:")+2*sha256.Size {
		return digest, nil
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	digest := fmt.Sprintf("sha256:%x", hash.Sum(nil))
	return digest, os.WriteFile(note, []byte(stamp+digest), 0o644)
}

// run returns a command's output. Its error is the end of what the command wrote to standard error.
func run(ctx context.Context, command ...string) ([]byte, error) {
	const mostQuoted = 400
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stderr, cmd.WaitDelay = &stderr, 5*time.Second
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	words := strings.Join(strings.Fields(secret.Hide(stderr.String())), " ")
	if err != nil && words != "" {
		return nil, errors.New(strings.ToValidUTF8(words[max(0, len(words)-mostQuoted):], ""))
	}
	return out, err
}

// NeedsDriver returns the oldest NVIDIA driver that runs the image's CUDA, or 0
// if that is not known.
func (i Image) NeedsDriver() int { return map[int]int{11: 450, 12: 525, 13: 580}[i.CUDA] }
