package change

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A Config is a config of the head that the change affects: it is added or edited,
// a new entry names it, or a file that it runs or reads has changed.
type Config struct {
	*catalog.Config
	Old *catalog.Config // as the merge base has it; nil if it is added
	// Edited is set if the catalog adds or changes it.
	Edited bool
	// Entries are the new ones that name it.
	Entries []changelog.Entry
	// ChangedFiles are its launch files and helpers, now or before, that have changed.
	ChangedFiles []string
	// readsChanged is set if one of its items has [Change.ChangedInputs].
	readsChanged bool
}

// A FieldChange is a new value in a field that labels a config's curves.
type FieldChange struct{ Field, From, To string }

// ChangedFields compares the model, image and precision with those of the merge base.
func (c *Config) ChangedFields() []FieldChange {
	if c.Old == nil {
		return nil
	}
	all := []FieldChange{{"model", c.Old.Model, c.Model}, {"image", c.Old.Image, c.Image}, {"precision", c.Old.Precision, c.Precision}}
	return slices.DeleteFunc(all, func(f FieldChange) bool { return f.From == f.To })
}

// intended reports whether the author has edited or named the config.
func (c *Config) intended() bool { return c.Edited || len(c.Entries) > 0 }

func (c *Config) affected() bool { return c.intended() || len(c.ChangedFiles) > 0 || c.readsChanged }

// EntriesOf returns the new entries that name a config.
func (c *Change) EntriesOf(key string) (entries []changelog.Entry) {
	for _, e := range c.Plan.Entries {
		if e.Names(key) {
			entries = append(entries, e)
		}
	}
	return entries
}

var singleNodeScript = regexp.MustCompile(`^benchmarks/single_node/(fixed_seq_len|agentic)/[^/]+\.sh$`)

// findAffected sorts the change into configs, items and shared files.
func (c *Change) findAffected() {
	candidates := c.candidates()
	common := c.commonHelpers(candidates)
	used := map[string]bool{}
	for _, config := range candidates {
		config.ChangedFiles = slices.DeleteFunc(config.ChangedFiles, func(file string) bool { return common[file] })
		for _, file := range config.ChangedFiles {
			used[file] = true
		}
		if config.affected() {
			c.Configs = append(c.Configs, config)
			c.Items = append(c.Items, c.Head.Items(config.Config)...)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(c.Touched)) {
		switch {
		case used[file] || !c.Head.MayBeShared(file) && !common[file] || !c.Head.Has(file):
		case singleNodeScript.MatchString(strings.TrimPrefix(file, c.Head.Root)) && !common[file]:
			c.Items = append(c.Items, c.Head.unusedScript(file))
		default:
			c.Shared = append(c.Shared, file)
		}
	}
}

// candidates returns the configs that are affected if every changed helper counts as their own.
func (c *Change) candidates() (configs []*Config) {
	touches := c.touchedKinds()
	for _, now := range c.Head.Catalog().Configs {
		config := &Config{Config: now, Old: c.MergeBase.Catalog().Config(now.Key), Entries: c.EntriesOf(now.Key)}
		config.Edited = config.Old == nil || !now.Equal(config.Old)
		if touches.launchFiles {
			config.ChangedFiles = c.touchedFiles(c.Head.Items(now), touches.helpers)
		}
		if touches.removed && config.Old != nil {
			before := c.touchedFiles(c.MergeBase.Items(config.Old), touches.helpers)
			config.ChangedFiles = append(config.ChangedFiles, slices.DeleteFunc(before, c.Head.Has)...)
		}
		if touches.inputs {
			config.readsChanged = slices.ContainsFunc(c.Head.Items(now), func(item *Item) bool { return len(c.ChangedInputs(item)) > 0 })
		}
		if config.affected() {
			configs = append(configs, config)
		}
	}
	return configs
}

// touchedKinds says which kinds of file a change may touch. Most changes touch no
// helper, and then no launch file need be read.
type touchedKinds struct{ launchFiles, helpers, removed, inputs bool }

func (c *Change) touchedKinds() (touches touchedKinds) {
	for file := range c.Touched {
		name := strings.TrimPrefix(file, c.Head.Root)
		helper := recipe.IsHelper(name) && !strings.HasPrefix(name, "utils/") && !strings.HasPrefix(name, "runners/")
		if helper || strings.HasPrefix(name, "benchmarks/") || strings.HasPrefix(file, recipe.Dir+"/") {
			touches.launchFiles = true
			touches.helpers = touches.helpers || helper
			touches.removed = touches.removed || !c.Head.Has(file)
		}
		touches.inputs = touches.inputs || c.mayBeInput(file)
	}
	return touches
}

// touchedFiles returns the launch files of some items that the change touches.
func (c *Change) touchedFiles(items []*Item, withHelpers bool) (files []string) {
	for _, item := range items {
		all := []string{item.File}
		if withHelpers {
			all = item.Files()
		}
		for _, file := range all {
			if c.Touched[file] && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// commonHelpers returns the changed helpers that serve several configs through several
// launch files, one of them a config that the author has neither edited nor named.
// Such a helper counts as a shared file, so that only its new lines are judged.
func (c *Change) commonHelpers(configs []*Config) map[string]bool {
	type users struct {
		configs, launchFiles map[string]bool
		unintended           bool
	}
	all := map[string]*users{}
	for _, config := range configs {
		for _, item := range c.Head.Items(config.Config) {
			for _, file := range config.ChangedFiles {
				if file == item.File || !slices.Contains(item.Files(), file) {
					continue
				}
				if all[file] == nil {
					all[file] = &users{configs: map[string]bool{}, launchFiles: map[string]bool{}}
				}
				u := all[file]
				u.configs[config.Key] = true
				u.launchFiles[item.File] = true
				u.unintended = u.unintended || !config.intended()
			}
		}
	}
	common := map[string]bool{}
	for file, u := range all {
		common[file] = u.unintended && len(u.configs) > 1 && len(u.launchFiles) > 1 && strings.HasPrefix(file, c.Head.Root+"benchmarks/")
	}
	return common
}

// MayBeShared reports whether a file lies where launches may use it. Pages and
// deprecated files run nothing.
func (s *Side) MayBeShared(file string) bool {
	name := strings.TrimPrefix(file, s.Root)
	inside := func(dir string) bool { return strings.HasPrefix(name, dir) }
	return slices.ContainsFunc([]string{"benchmarks/", "runners/", "configs/srt-recipes/", "infx/launch/", "infx/srt_slurm/"}, inside) &&
		path.Ext(name) != ".md" && !strings.Contains(name, "/deprecated/")
}
