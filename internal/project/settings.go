package project

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
)

// SettingsFile is the name of a project's settings, which may also end in .yml. It need not exist.
const SettingsFile = "infersweep.yaml"

// Settings are the content of infersweep.yaml.
type Settings struct {
	Pools []executor.Pool
	// Store is where results are indexed.
	Store string
}

// loadSettings reads the settings alone. Their faults are a [diag.List].
func loadSettings() (Settings, error) {
	var faults diag.List
	s := readSettings(os.DirFS("."), &faults)
	return s, faults.Err()
}

func readSettings(files fs.FS, faults *diag.List) Settings {
	s := Settings{Store: store.DefaultPath}
	name, err := textfile.FindYAML(files, SettingsFile)
	if err != nil {
		faults.Add(diag.Place{File: SettingsFile}, "unreadable", err.Error(), diag.Fix(err))
		return s
	}
	data, err := fs.ReadFile(files, name)
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			faults.Add(diag.Place{File: name}, "unreadable", err.Error(), "make it a file that can be read")
		}
		return s
	}
	root := yamlnode.Parse(name, data, faults)
	if root.Kind() == yamlnode.Null {
		return s
	}
	f := root.Fields()
	for _, pair := range f.Get("pools").Pairs() {
		s.Pools = append(s.Pools, readPool(pair.Key.Scalar(), pair.Value))
	}
	s.Store = cmp.Or(f.Get("store").Text(), s.Store)
	policy.CheckReview(f.Get("review"))
	f.Get("repository").Text() // the changelog reads it, from the base commit
	f.Done()
	return s
}

func readPool(name string, node *yamlnode.Node) executor.Pool {
	f := node.Fields()
	pool := executor.Pool{
		Name:        name,
		Executor:    f.Need("executor").OneOf(kinds.Names()...),
		GPUsPerNode: f.Get("gpus-per-node").IntIn(1, 1024),
		Pack:        f.Get("pack").Bool(),
		MaxJobs:     f.Get("max-jobs").IntFrom(1),
	}
	kind := kinds.Of(pool)
	if kind.ReadOptions != nil {
		pool = pool.WithOptions(kind.ReadOptions(f))
	}
	for _, other := range kinds.All {
		for _, field := range other.Fields {
			if !slices.Contains(kind.Fields, field) {
				refuseField(f, field, kind, other.Name)
			}
		}
	}
	if fetch := f.Get("fetch"); fetch != nil {
		pool.NoFetch = !fetch.Bool()
	}
	if !kind.InSlurm {
		refuseField(f, "srtctl", kind, "slurm")
	} else if srtctl := f.Get("srtctl"); srtctl != nil {
		pool.Srtctl = readSrtctl(srtctl.Fields())
	}
	pool.Container = readContainer(f, kind)
	f.Done()
	return pool
}

// refuseField reports a field that belongs to the pools of another executor. A pool
// whose executor is unknown has a fault already.
func refuseField(f *yamlnode.Fields, field string, kind executor.Kind, owner string) {
	if value := f.Get(field); value != nil && kind.Name != "" {
		value.Fail(owner+"-only", field+" means nothing to the "+kind.Name+" executor", "remove it, or write executor: "+owner)
	}
}

var mountPattern = regexp.MustCompile(`^/[^:,]*(:/[^:,]*(:ro)?)?$`)

// sizePattern is what Docker and podman take as an amount of memory.
var sizePattern = regexp.MustCompile(`(?i)^\d+(\.\d+)? ?([kmgt]i?)?b?$`)

func readContainer(f *yamlnode.Fields, kind executor.Kind) container.Settings {
	runtime := f.Get("container")
	s := container.Settings{Runtime: runtime.OneOf(container.Docker, container.Podman, container.Apptainer, container.Enroot)}
	if s.Runtime == container.Enroot && kind.Name != "" && !kind.InSlurm {
		runtime.Fail("slurm-only", "enroot is started through Slurm's pyxis", "choose another container, or write executor: slurm")
	}
	get := func(field string) *yamlnode.Node {
		value := f.Get(field)
		if value != nil && runtime == nil {
			value.Fail("no-container", field+" means nothing without a container", "remove it, or write container: docker, podman, apptainer or enroot")
		}
		return value
	}
	size := get("shm-size")
	s.ShmSize, s.Options = size.Scalar(), get("container-options").Strings()
	if s.ShmSize != "" && !sizePattern.MatchString(s.ShmSize) {
		size.Fail("bad-value", "this is not a size", "write it like 32g or 512m")
	}
	for _, item := range get("mounts").Items() {
		mount := item.Text()
		if !mountPattern.MatchString(mount) {
			item.Fail("bad-mount", "this is not a mount", "write /PATH, /SOURCE:/TARGET or /SOURCE:/TARGET:ro")
		} else if !strings.Contains(mount, ":") {
			mount += ":" + mount
		}
		s.Mounts = append(s.Mounts, mount)
	}
	return s
}
