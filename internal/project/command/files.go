package command

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

// OnThisMachine returns the options that read this machine's variables and files.
func OnThisMachine(model string, gpus int) Options {
	return Options{Model: model, GPUs: gpus, Getenv: os.Getenv, Version: installedVersion, ReadFile: readStart, Exists: func(name string) bool {
		_, err := os.Stat(name)
		return err == nil
	}}
}

func readStart(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}

// A bind is a file or folder of this machine that a container has.
type bind struct {
	source, target string
	readOnly       bool
}

func (b bind) String() string {
	if b.readOnly {
		return b.source + ":" + b.target + ":ro"
	}
	return b.source + ":" + b.target
}

// bindOf returns the bind that holds a path of the container, and where that path is on this machine.
func (r *launchBuilder) bindOf(name string) (found bind, onHost string, ok bool) {
	name = r.absolute(name)
	for _, b := range r.binds {
		if rest, within := strings.CutPrefix(name+"/", b.target+"/"); within && len(b.target) > len(found.target) {
			found, onHost, ok = b, filepath.Join(b.source, rest), true
		}
	}
	return found, onHost, ok
}

// absolute starts a relative path of the container at its working folder, if that is known.
func (r *launchBuilder) absolute(name string) string {
	if filepath.IsAbs(name) || r.workdir == "" {
		return name
	}
	return filepath.Join(r.workdir, name)
}

// onHost returns where a path of the container is on this machine. Any other word is unchanged.
func (r *launchBuilder) onHost(word string) string {
	_, onHost, _ := r.bindOf(word)
	return cmp.Or(onHost, word)
}

// readText reads a file as the command sees it, which is inside the container once there is an image.
func (r *launchBuilder) readText(name string) (string, error) {
	if holdsSecret(name) {
		return "", misplacedSecret("the name of a file")
	}
	if r.Image != "" {
		_, onHost, mounted := r.bindOf(name)
		if !mounted {
			return "", diag.WithFix(fmt.Errorf("%s is inside the container and in no folder of this machine, so it cannot be read", name),
				"write what it holds into the command, or mount a copy with -v")
		}
		name = onHost
	}
	data, err := r.with.ReadFile(name)
	if err != nil {
		return "", diag.WithFix(err, "give its path on this machine; with -C, a relative one starts at that folder")
	}
	if len(data) > MaxSize {
		return "", fmt.Errorf("%s is larger than %d KiB", name, MaxSize>>10)
	}
	return textfile.Text(data), nil
}

var (
	// A value names a file if it has a file's ending, and a path if it starts as one. NAME= may come first.
	fileValue = regexp.MustCompile(`(?i)^[^\s{}":]+\.(jinja2?|j2|json|ya?ml|toml|py|txt|gguf|pt|bin|safetensors|gbnf|tmpl)$`)
	pathValue = regexp.MustCompile(`^(\.\.?(/|$)|/)[^\s{}"]*$`)
	// writes matches the flags whose file need not exist yet, and those whose file is on the Hub.
	writes = regexp.MustCompile(`log-?(file|dir|path)|out|save|dump|export|cache|download|trace|profil|^--?hf`)
)

// placeFiles makes sure that the engine will find the files that a flag names.
// In a container, a run has another working folder than the command had.
func (r *launchBuilder) placeFiles(group []string) ([]string, error) {
	flag, _, _ := strings.Cut(group[0], "=")
	group = slices.Clone(group)
	for i, word := range group {
		at := strings.LastIndex(word, "=") + 1
		value := word[at:]
		if i == 0 && at == 0 || !r.namesPath(value) {
			continue
		}
		placed, err := r.placeFile(value, fileValue.MatchString(value) && !writes.MatchString(flag))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		group[i] = word[:at] + placed
	}
	return group, nil
}

func (r *launchBuilder) namesPath(value string) bool {
	if fileValue.MatchString(value) || pathValue.MatchString(value) {
		return true
	}
	_, onHost, mounted := r.bindOf(value)
	return value != "" && mounted && r.with.Exists(onHost)
}

func (r *launchBuilder) placeFile(name string, mustExist bool) (string, error) {
	onHost := name
	if r.Image != "" {
		if name = r.absolute(name); !filepath.IsAbs(name) {
			return "", relativeInImage(name)
		}
		b, mapped, mounted := r.bindOf(name)
		if !mounted {
			return name, nil // the image has it
		}
		onHost = mapped
		r.keep(b)
	}
	if mustExist && !r.with.Exists(onHost) {
		return "", diag.WithFix(fmt.Errorf("there is no file %s", onHost), "give its path on this machine; with -C, a relative one starts at that folder")
	}
	return name, nil
}

func relativeInImage(name string) error {
	return diag.WithFix(fmt.Errorf("%s starts at the image's working folder, which is not known", name), "write its whole path, or give that folder with -w")
}

// keep makes a bind one of the pool's mounts.
func (r *launchBuilder) keep(b bind) {
	if !slices.Contains(r.Container.Mounts, b.String()) {
		r.Container.Mounts = append(r.Container.Mounts, b.String())
	}
}

// placeModel returns the name by which a project knows the model that the command names.
func (r *launchBuilder) placeModel(name string) (string, error) {
	if r.Image == "" || name == "" || !r.namesPath(name) {
		return name, nil
	}
	if !filepath.IsAbs(r.absolute(name)) {
		return "", relativeInImage(name)
	}
	return r.onHost(r.absolute(name)), nil
}
