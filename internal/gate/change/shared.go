package change

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// AddedTo returns the lines that the change adds to a shared file, as a launch with
// no item. If they cannot be read, it returns the reason instead.
func (c *Change) AddedTo(file string) (*Launch, *diag.Fault) {
	added, l := c.AddedLines(file), &Launch{}
	if !IsShell(file) {
		for _, line := range added {
			l.addLine(line.Place)
		}
		return l, nil
	}
	if len(added) == 0 {
		return l, nil
	}
	parsed, err := c.Head.script(file)
	var t *shellscan.Trace
	if err == nil {
		t, err = parsed.Read(shellscan.Options{AllBranches: true, Carry: c.Head.carry})
	}
	if faults, ok := errors.AsType[diag.List](err); ok {
		return nil, &faults[0]
	}
	lines := map[int]bool{}
	for _, line := range added {
		lines[line.Line] = true
	}
	isNew := func(w shellscan.Word) bool { return w.File != nil && lines[w.Line] }
	t.Commands = slices.DeleteFunc(t.Commands, func(command shellscan.Command) bool {
		for line := command.Line; line <= command.EndLine; line++ {
			if lines[line] {
				return false
			}
		}
		return !slices.ContainsFunc(command.Words, isNew)
	})
	t.Exported = slices.DeleteFunc(t.Assigned, func(v shellscan.Variable) bool { return !isNew(v.Word) })
	t.Assigned = nil
	l.addTrace(t)
	return l, nil
}

// addLine adds one line of a file that is no shell script.
func (l *Launch) addLine(at diag.Place) {
	s, text := Setting{At: at}, at.Source
	if m := keyLine.FindStringSubmatch(text); m != nil {
		s = s.child(m[2])
		text = strings.ReplaceAll(strings.Trim(m[3], `"'`), `\"`, `"`)
		if strings.Count(text, "'")%2 == 1 {
			text += "'"
		}
	}
	l.addCommandLine(s, strings.TrimSpace(text))
	l.addText(s, text)
}

// ConfigsUsing returns the configs of the head that may run a shared file.
func (c *Change) ConfigsUsing(file string) (configs []*catalog.Config) {
	name, all := strings.TrimPrefix(file, c.Head.Root), c.Head.Catalog()
	if path.Base(name) == path.Base(benchscript.Library) || !strings.HasPrefix(name, "benchmarks/") && !strings.HasPrefix(name, "runners/") {
		return slices.Clone(all.Configs)
	}
	byCluster := map[string]bool{}
	launcherUses := func(node string) bool {
		cluster, _, _ := strings.Cut(node, "_")
		if _, known := byCluster[cluster]; !known {
			launcher := c.Head.Root + "runners/launch_" + cluster + ".sh"
			text, _ := c.Head.Text(launcher)
			byCluster[cluster] = launcher == file || strings.HasPrefix(name, "runners/") && mentionsFile(WithoutComments(text), name)
		}
		return byCluster[cluster]
	}
	for _, config := range all.Configs {
		if slices.ContainsFunc(all.Runners.Nodes[config.Runner], launcherUses) || launcherUses(strings.TrimPrefix(config.Runner, "cluster:")) ||
			slices.ContainsFunc(c.Head.Items(config), func(it *Item) bool { return it.mayUse(file) }) {
			configs = append(configs, config)
		}
	}
	return configs
}

var commonFolder = regexp.MustCompile(`^(benchmarks/multi_node/(srt-slurm-recipes/|agentic/)?|runners/)$`)

// mentionsFile reports whether a text has a file's name, or the name of its folder
// unless that is one which all launch files are in.
func mentionsFile(text, file string) bool {
	dir, base := path.Split(file)
	return strings.Contains(text, base) || !commonFolder.MatchString(dir) && strings.Contains(text, path.Base(dir)+"/")
}

// mayUse reports whether an item's script leads to a shared file, or to its folder.
func (it *Item) mayUse(file string) bool {
	if !it.IsScript() {
		return slices.Contains(it.Files(), file)
	}
	text, _ := it.Side.Text(it.File)
	own, shared := it.Side.Recipes().Helpers(it.File)
	return strings.Contains(text, path.Base(file)) || slices.Contains(own, file) || slices.ContainsFunc(slices.Concat(own, shared), func(helper string) bool {
		return strings.HasPrefix(file, path.Dir(helper)+"/") && path.Dir(helper) != path.Dir(it.File)
	})
}
