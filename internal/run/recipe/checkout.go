package recipe

import (
	"io/fs"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// The rules of the faults in upstream's launch files. They come once a point.
const (
	RuleNoScript     = "no-script"
	RuleNoSrtRecipe  = "no-srt-recipe"
	RuleBadSrtRecipe = "bad-srt-recipe"
)

// A checkout is a project seen as upstream's repository, whose own launch files
// serve the configs that have no recipe of ours.
type checkout struct {
	files fs.FS  // from upstream's project root
	root  string // the path of that root in the project
	// hasScripts is set if the library of upstream's scripts is there.
	hasScripts bool
	golden     policy.Golden

	mu       sync.Mutex
	srtFiles map[string]srtFile // by path

	readRunners sync.Once
	clusters    any // that part of runners.yaml

	project fs.FS
	listed  sync.Once
	byName  map[string][]string // the files under benchmarks/, by base name
	names   sync.Map            // a file's path to those of the helpers that it names
}

func openCheckout(project fs.FS) *checkout {
	c := &checkout{project: project, root: catalog.Root(project), srtFiles: map[string]srtFile{}}
	c.files, _ = fs.Sub(project, c.root) // a root is a valid path
	c.hasScripts = c.has(benchscript.Library)
	return c
}

func (c *checkout) has(name string) bool {
	info, err := fs.Stat(c.files, name)
	return err == nil && info.Mode().IsRegular()
}

// serves reports whether the target is launched by upstream's files. Where it
// would be, and they are missing, the bare preset is no substitute: its point
// would carry the name of a tuned config.
func (c *checkout) serves(t Target) bool {
	configFile, _ := t.Row.Settings().ConfigFile()
	return c.hasScripts || t.Row.SRTRecipe != "" || configFile != ""
}

// resolve launches a target as upstream does, or else records one fault.
func (c *checkout) resolve(t Target, faults *diag.List) Resolved {
	switch {
	case t.Row.MultiNode():
		return c.resolveSrtctl(t, faults)
	case t.Row.SRTRecipe != "":
		return c.resolveVariant(t, faults)
	}
	return c.resolveScript(t, faults)
}

// refuse records why upstream's files cannot launch a target.
func refuse(t Target, faults *diag.List, rule, why, fix string) Resolved {
	if fix != "" {
		fix += ", or "
	}
	faults.Add(t.Row.Config.Place, rule, t.Row.Key+" "+why, fix+"write "+Dir+"/"+t.Row.Key+".yaml")
	return Resolved{}
}

// foreign is what a target resolves to when the launch brings its own client.
func foreign(launch model.Launch, file string) Resolved {
	return Resolved{Launch: launch, File: file, Timeouts: defaultTimeouts, Preset: Preset{Name: launch.Engine, GPUs: GPUsRequired}}
}
