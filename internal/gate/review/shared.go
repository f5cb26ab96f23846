package review

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// addedTo returns the lines that the change adds to a shared file, as a launch
// with no lane. If they cannot be read, it asks a question and returns nil.
func (c *change) addedTo(f *findings, file, question string) *launch {
	added, p := c.added(file), &launch{}
	if !isShell(file) {
		for _, line := range added {
			p.takeLine(line.Place)
		}
		return p
	}
	if len(added) == 0 {
		return p
	}
	parsed, err := c.head.script(file)
	var t *shellscan.Trace
	if err == nil {
		t, err = parsed.Read(shellscan.Options{AllBranches: true, Carry: c.head.carry})
	}
	if faults, ok := errors.AsType[diag.List](err); ok {
		f.ask(faults[0].Place, "unread-launch", "the shared file cannot be read: "+faults[0].Message, question).basis = strings.Join(c.hunks(file), "\n")
		return nil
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
	p.take(t)
	return p
}

// takeLine adds one line of a file that is no shell script.
func (p *launch) takeLine(at diag.Place) {
	s, text := setting{at: at}, at.Source
	if m := keyLine.FindStringSubmatch(text); m != nil {
		s, text = s.child(m[2]), strings.ReplaceAll(strings.Trim(m[3], `"'`), `\"`, `"`)
		if strings.Count(text, "'")%2 == 1 {
			text += "'"
		}
	}
	p.takeArguments(s, strings.TrimSpace(text))
	p.takeText(s, text)
}

// texts returns every value and word of the launch that something acts on.
func (p *launch) texts() []setting {
	texts := slices.Clip(p.settings)
	for _, c := range p.commands {
		if onlyMentions(c.Words) && len(c.Writes) == 0 {
			continue
		}
		texts = append(texts, setting{at: p.root(c), raw: shellscan.Join(c.Words) + code(shellscan.Join(c.Input)) + p.python(c)})
	}
	return texts
}

// reach returns the configs that may run a shared file.
func (c *change) reach(file string) (configs []*catalog.Config) {
	name, all := strings.TrimPrefix(file, c.head.root), c.head.catalog()
	if path.Base(name) == "benchmark_lib.sh" || !strings.HasPrefix(name, "benchmarks/") && !strings.HasPrefix(name, "runners/") {
		return all.Configs
	}
	launches := map[string]bool{} // by the name of a launcher
	uses := func(node string) bool {
		cluster, _, _ := strings.Cut(node, "_")
		if _, known := launches[cluster]; !known {
			launcher := c.head.root + "runners/launch_" + cluster + ".sh"
			text, _ := c.head.text(launcher)
			launches[cluster] = launcher == file || strings.HasPrefix(name, "runners/") && names(code(text), name)
		}
		return launches[cluster]
	}
	for _, config := range all.Configs {
		if slices.ContainsFunc(all.Runners.Nodes[config.Runner], uses) || uses(strings.TrimPrefix(config.Runner, "cluster:")) ||
			slices.ContainsFunc(c.head.lanesOf(config), func(l *lane) bool { return l.mayUse(file) }) {
			configs = append(configs, config)
		}
	}
	return configs
}

var launchFolder = regexp.MustCompile(`^(benchmarks/multi_node/(srt-slurm-recipes/|agentic/)?|runners/)$`)

// names reports whether a text has the name of a file, or of the folder of its own that it is in.
func names(text, file string) bool {
	dir, base := path.Split(file)
	return strings.Contains(text, base) || !launchFolder.MatchString(dir) && strings.Contains(text, path.Base(dir)+"/")
}

// mayUse reports whether a lane's script leads to a shared file, or to its folder.
func (l *lane) mayUse(file string) bool {
	if l.Kind != recipe.SingleNodeScript && l.Kind != recipe.MultiNodeScript {
		return slices.Contains(l.files(), file)
	}
	text, _ := l.side.text(l.File)
	own, shared := l.side.book().Helpers(l.File)
	return strings.Contains(text, path.Base(file)) || slices.Contains(own, file) || slices.ContainsFunc(slices.Concat(own, shared), func(helper string) bool {
		return strings.HasPrefix(file, path.Dir(helper)+"/") && path.Dir(helper) != path.Dir(l.File)
	})
}
