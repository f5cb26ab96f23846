package project

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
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
		Executor:    f.Need("executor").OneOf(executor.KindLocal, executor.KindSlurm),
		GPUsPerNode: f.Get("gpus-per-node").IntIn(1, 1024),
		Pack:        f.Get("pack").Bool(),
		MaxJobs:     f.Get("max-jobs").IntFrom(1),
	}
	slurmOnly := func(field string) *yamlnode.Node {
		value := f.Get(field)
		if value != nil && pool.Executor == executor.KindLocal {
			value.Fail("slurm-only", field+" means nothing to the local executor", "remove it, or write executor: slurm")
		}
		return value
	}
	pool.Slurm = executor.SlurmOptions{
		Partition: slurmOnly("partition").Scalar(), Account: slurmOnly("account").Scalar(),
		QOS: slurmOnly("qos").Scalar(), GPUType: slurmOnly("gpu-type").Scalar(),
	}
	for _, item := range slurmOnly("sbatch-options").Items() {
		if !strings.HasPrefix(item.Scalar(), "-") {
			item.Fail("bad-option", "this is not an option of sbatch", "write each as --name or --name=value")
		}
		pool.Slurm.Raw = append(pool.Slurm.Raw, item.Scalar())
	}
	if fetch := f.Get("fetch"); fetch != nil {
		pool.NoFetch = !fetch.Bool()
	}
	if srtctl := slurmOnly("srtctl"); srtctl != nil {
		pool.Srtctl = readSrtctl(srtctl.Fields())
	}
	pool.Container = readContainer(f, pool.Executor)
	f.Done()
	return pool
}

func readSrtctl(f *yamlnode.Fields) executor.SrtctlOptions {
	o := executor.SrtctlOptions{SetupScript: f.Get("setup-script").Text()}
	if preflight := f.Get("preflight"); preflight != nil {
		o.NoPreflight = !preflight.Bool()
	}
	f.Done()
	return o
}

var mountPattern = regexp.MustCompile(`^/[^:,]*(:/[^:,]*(:ro)?)?$`)

// sizePattern is what Docker and podman take as an amount of memory.
var sizePattern = regexp.MustCompile(`(?i)^\d+(\.\d+)? ?([kmgt]i?)?b?$`)

func readContainer(f *yamlnode.Fields, kind string) container.Settings {
	runtime := f.Get("container")
	s := container.Settings{Runtime: runtime.OneOf(container.Docker, container.Podman, container.Apptainer, container.Enroot)}
	if s.Runtime == container.Enroot && kind == executor.KindLocal {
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
	if s.ShmSize, s.Options = size.Scalar(), get("container-options").Strings(); s.ShmSize != "" && !sizePattern.MatchString(s.ShmSize) {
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
