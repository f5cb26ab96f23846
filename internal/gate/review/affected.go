package review

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// An affected config is one of the head's that is added or changed, that a new
// entry names, or whose launch file has changed.
type affected struct {
	*catalog.Config
	old *catalog.Config // nil if it is added
	// edited is set if the catalog adds or changes it.
	edited  bool
	entries []changelog.Entry
	// files are the launch files of its lanes, now or before, that have changed.
	files []string
}

var strayScript = regexp.MustCompile(`^benchmarks/single_node/(fixed_seq_len|agentic)/[^/]+\.sh$`)

// findAffected sorts the change into configs, lanes and shared files.
func (c *change) findAffected() {
	var reached []*affected
	for _, config := range c.head.catalog().Configs {
		a := &affected{Config: config, old: c.fork.catalog().Config(config.Key), entries: c.entriesOf(config.Key)}
		a.edited = a.old == nil || !config.Equal(a.old)
		if a.files = c.touchedBy(c.head, config); a.old != nil {
			a.files = append(a.files, slices.DeleteFunc(c.touchedBy(c.fork, a.old), c.head.has)...)
		}
		if a.edited || len(a.entries) > 0 || len(a.files) > 0 {
			reached = append(reached, a)
		}
	}
	used, common := map[string]bool{}, c.commonHelpers(reached)
	for _, a := range reached {
		a.files = slices.DeleteFunc(a.files, func(file string) bool { return common[file] })
		for _, file := range a.files {
			used[file] = true
		}
		if a.edited || len(a.entries) > 0 || len(a.files) > 0 {
			c.affected, c.lanes = append(c.affected, a), append(c.lanes, c.head.lanesOf(a.Config)...)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(c.touched)) {
		switch name := strings.TrimPrefix(file, c.head.root); {
		case used[file] || !isShared(name) && !common[file] || !c.head.has(file):
		case strayScript.MatchString(name) && !common[file]:
			c.lanes = append(c.lanes, c.head.strayLane(file))
		default:
			c.shared = append(c.shared, file)
		}
	}
}

// commonHelpers returns the changed helpers that serve several configs through
// several launch files, and not only configs that the change names or edits. They
// are shared, so that an edit of one does not answer for all that those configs do.
func (c *change) commonHelpers(reached []*affected) map[string]bool {
	type users struct {
		configs, launchFiles map[string]bool
		bystander            bool
	}
	all := map[string]*users{}
	for _, a := range reached {
		for _, l := range c.head.lanesOf(a.Config) {
			for _, file := range a.files {
				if file == l.File || !slices.Contains(l.files(), file) {
					continue
				}
				if all[file] == nil {
					all[file] = &users{configs: map[string]bool{}, launchFiles: map[string]bool{}}
				}
				u := all[file]
				u.configs[a.Key], u.launchFiles[l.File], u.bystander = true, true, u.bystander || !a.edited && len(a.entries) == 0
			}
		}
	}
	common := map[string]bool{}
	for file, u := range all {
		common[file] = u.bystander && len(u.configs) > 1 && len(u.launchFiles) > 1 && strings.HasPrefix(file, c.head.root+"benchmarks/")
	}
	return common
}

// isShared reports whether launches may use a file. Pages and archives run nothing.
func isShared(name string) bool {
	folder := func(dir string) bool { return strings.HasPrefix(name, dir) }
	return slices.ContainsFunc([]string{"benchmarks/", "runners/", "configs/srt-recipes/", "infx/launch/", "infx/srt_slurm/"}, folder) &&
		path.Ext(name) != ".md" && !strings.Contains(name, "/deprecated/")
}

func (c *change) entriesOf(key string) (entries []changelog.Entry) {
	for _, e := range c.plan.Entries {
		if e.Names(key) {
			entries = append(entries, e)
		}
	}
	return entries
}

var helperFile = regexp.MustCompile(`\.(sh|py|patch|diff|slurm)$`)

// touchedBy returns the launch files of a config that the change touches.
func (c *change) touchedBy(s *side, config *catalog.Config) (files []string) {
	if c.launchChanges == nil {
		c.launchChanges = new(launchChanges)
		for file := range c.touched {
			name := strings.TrimPrefix(file, c.head.root)
			helper := helperFile.MatchString(name) && !strings.HasPrefix(name, "utils/") && !strings.HasPrefix(name, "runners/")
			if helper || strings.HasPrefix(name, "benchmarks/") || strings.HasPrefix(file, recipe.Dir+"/") {
				c.launchChanges.any, c.launchChanges.helpers = true, c.launchChanges.helpers || helper
				c.launchChanges.removed = c.launchChanges.removed || !c.head.has(file)
			}
		}
	}
	// Most changes touch no helper, and then no launch file need be read.
	if !c.launchChanges.any || s != c.head && !c.launchChanges.removed {
		return nil
	}
	for _, l := range s.lanesOf(config) {
		all := []string{l.File}
		if c.launchChanges.helpers {
			all = l.files()
		}
		for _, file := range all {
			if c.touched[file] && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

// launchChanges says which kinds of launch file a change may touch.
type launchChanges struct{ any, helpers, removed bool }

// sameMeaning reports whether a file differs between two sides only in comments and layout.
func sameMeaning(a, b *side, name string) bool {
	before, was := a.text(name)
	after, is := b.text(name)
	switch {
	case !was || !is || before == after:
		return was == is
	case isShell(name):
		x, err := a.script(name)
		y, errToo := b.script(name)
		return err == nil && errToo == nil && shellscan.Same(x, y)
	case path.Ext(name) == ".yaml" || path.Ext(name) == ".yml":
		return a.yaml(name) != nil && yamlnode.Equal(a.yaml(name), b.yaml(name))
	}
	return false
}

func isShell(name string) bool { return path.Ext(name) == ".sh" || path.Ext(name) == ".slurm" }

// An edit is a line that a change adds or removes. A removed one has the place
// of the line that follows it at the head.
type edit struct {
	diag.Place
	added bool
}

// edits returns the lines of a file that the change adds and removes, less
// those that are blank or comments.
func (c *change) edits(name string) (all []edit) {
	before, _ := c.fork.text(name)
	after, _ := c.head.text(name)
	line := 0
	for text := range strings.Lines(string(diff.Diff("", []byte(before), "", []byte(after)))) {
		if m := hunkHeader.FindStringSubmatch(text); m != nil {
			line = max(1, number(m[1]))
			continue
		}
		if line == 0 || text[0] == '\\' {
			continue
		}
		if source := strings.TrimSuffix(text[1:], "\n"); text[0] != ' ' && strings.TrimSpace(source) != "" && !isComment(source) {
			all = append(all, edit{diag.Place{File: name, Line: line, Source: source}, text[0] == '+'})
		}
		if text[0] != '-' {
			line++
		}
	}
	return all
}

var hunkHeader = regexp.MustCompile(`^@@ -\S+ \+(\d+)`)

// added is edits without the removed lines.
func (c *change) added(name string) []edit {
	return slices.DeleteFunc(c.edits(name), func(e edit) bool { return !e.added })
}

// firstEdit returns where a file's changes begin.
func (c *change) firstEdit(name string) diag.Place {
	if edits := slices.Concat(c.added(name), c.edits(name)); len(edits) > 0 && c.head.has(name) {
		return edits[0].Place
	}
	return diag.Place{File: name}
}

// hunks returns a file's edits as people read them.
func (c *change) hunks(name string) (lines []string) {
	const most = 24
	for i, e := range c.edits(name) {
		if i == most {
			return append(lines, "…")
		}
		lines = append(lines, map[bool]string{true: "+ ", false: "- "}[e.added]+clip(strings.TrimSpace(e.Source), 160))
	}
	return lines
}
