package review

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
)

const (
	askPatch  = "Does the engine run as its image ships it?"
	rulePatch = "engine-patch"
)

// checkPatches asks that the engine run as shipped, unless a waiver says why it cannot.
func checkPatches(c *change, f *findings) {
	switch {
	case len(c.policy.EnginePaths) == 0 && len(c.policy.EnginePackages) == 0:
		f.skip("the policy names no engine paths or packages")
		return
	case len(c.lanes) == 0 && len(c.shared) == 0:
		f.skip("no launch is affected")
		return
	}
	c.findPatches(f)
	c.waive(f)
}

func (c *change) findPatches(f *findings) {
	f.judged("nothing changes the engine")
	for _, l := range c.lanes {
		l.doubt(f, askPatch)
		for _, p := range l.all() {
			c.judgeCommands(f, p, l.Key)
			c.judgeRecipeHooks(f, p)
		}
	}
	for _, file := range c.shared {
		before := len(f.list)
		c.judgeSharedPatches(f, file)
		if found := f.list[before:]; len(found) > 0 && len(c.reach(file)) == 0 {
			for _, n := range found {
				n.Status, n.Fix, n.Question = Human, "", "No config seems to run this file: does any measured engine?"
			}
		}
	}
}

func (c *change) judgeSharedPatches(f *findings, file string) {
	text, _ := c.head.text(file)
	switch added := c.added(file); path.Ext(file) {
	case ".patch", ".diff":
		f.ask(diag.Place{File: file}, "patch-file", "the change has a patch that no config's launch file names", askPatch).basis = text
	case ".py":
		i := slices.IndexFunc(added, func(e edit) bool { return pythonWrites.MatchString(e.Source) || c.inEngine(e.Source) })
		if i >= 0 && c.rewritesEngine(code(text)) {
			f.fail(added[i].Place, rulePatch, "Python finds an installed package and writes to it", "").basis = text
		}
	default:
		if p := c.addedTo(f, file, askPatch); p != nil {
			c.judgeCommands(f, p, "")
		}
	}
}

// judgeCommands gives one finding for each line of the launch file that leads to
// a patch, or else to a doubt.
func (c *change) judgeCommands(f *findings, p *launch, key string) {
	found := map[diag.Place]*Finding{}
	for _, command := range p.commands {
		status, message := c.judgeCommand(p, command)
		if status == "" {
			continue
		}
		at := p.root(command)
		n := found[at]
		if n == nil {
			n = f.add(Note, at, "", "").of(key)
			found[at] = n
		}
		if inner := command.Place(); inner != at && inner.File != "" && !slices.Contains(n.Detail, inner.String()+": "+message) {
			n.Detail = append(n.Detail, inner.String()+": "+message)
		}
		if status.rank() > n.Status.rank() {
			n.Status, n.Message, n.basis, n.Rule, n.Question = status, message, p.basis(command), rulePatch, ""
		}
		if n.Status == Human {
			n.Rule, n.Question = "possible-patch", askPatch
		}
	}
}

// judgeCommand returns Fail for a patch, Human for what may be one, and else "".
func (c *change) judgeCommand(p *launch, command shellscan.Command) (Status, string) {
	for _, target := range targets(command) {
		name := path.Base(target.Text)
		if c.ofHarness(target.Text) || c.ofHarness(shellscan.Join(command.Words)) {
			continue
		}
		if c.inEngine(target.Text) || path.Ext(name) == ".py" && c.inEngineSource(target.Text) {
			return Fail, "it writes to " + q(shellscan.Show(target.Text)) + ", among the engine's own files"
		}
		if name == "sitecustomize.py" || name == "usercustomize.py" {
			return Fail, "it writes " + q(name) + ", which Python runs inside the engine"
		}
	}
	if name, args := verb(command, "patch", "git"); name == "patch" || name == "git" && has(args, "apply", "am", "cherry-pick") {
		return c.judgePatch(command, args)
	}
	if text := p.python(command); text != "" && c.rewritesEngine(text+variables(command)+p.referenced(text)) {
		return Fail, "Python finds an installed package and writes to it"
	}
	if name, args := verb(command, "git"); name != "" && has(args, "checkout", "pull", "reset", "merge") && c.inEngine(shellscan.Join(slices.Concat(command.Dir, after(args, "-C")))) {
		return Fail, "it checks out other sources in the engine's own folder"
	}
	if mounts := after(command.Words, "-v", "--volume", "--mount", "--container-mounts"); slices.ContainsFunc(mounts, c.mountsOverEngine) {
		return Fail, "it mounts files over the engine's own"
	}
	if strings.HasPrefix(strings.TrimPrefix(command.File.Name, c.head.root), "runners/") && !strings.Contains(command.Place().Source, " -c") {
		return "", "" // a launcher installs outside the container
	}
	return c.judgeInstall(command)
}

func (c *change) mountsOverEngine(w shellscan.Word) bool {
	return slices.ContainsFunc(strings.FieldsFunc(w.Text, func(r rune) bool { return r == ',' || r == ' ' }), func(mount string) bool {
		_, inside, ok := strings.Cut(mount, ":")
		return ok && c.inEngine(inside)
	})
}

func variables(command shellscan.Command) (text string) {
	for _, v := range command.Env {
		text += " " + v.Text
	}
	return text
}

// referenced returns the values of the script's variables that some Python names.
func (p *launch) referenced(python string) (text string) {
	for _, v := range p.assigned {
		if strings.Contains(python, `"`+v.Name+`"`) || strings.Contains(python, `'`+v.Name+`'`) {
			text += " " + v.Text
		}
	}
	return text
}

func (c *change) judgePatch(command shellscan.Command, args []shellscan.Word) (Status, string) {
	where := shellscan.Join(slices.Concat(after(args, "-d", "-C", "--directory"), command.Dir))
	switch all := where + " " + shellscan.Join(args); {
	case has(args, "--check", "--dry-run") || c.ofHarness(all):
		return "", ""
	case c.inEngine(all) || c.inEngineSource(where+"/"):
		return Fail, "it applies a patch to the engine's own files"
	}
	return Human, "it applies a patch, and to what cannot be told"
}

// judgeRecipeHooks finds what a recipe of srt-slurm has run or mounted in the container.
func (c *change) judgeRecipeHooks(f *findings, p *launch) {
	for _, s := range p.settings {
		switch {
		case s.is("setup-script") && !s.off() && !slices.ContainsFunc(p.lane.files(), func(file string) bool { return path.Base(file) == path.Base(s.value) }):
			f.ask(p.lane.Config.Place, "unread-setup-script", "a recipe's setup script "+q(s.value)+" is not in this repository", askPatch).of(p.lane.Key)
		case strings.Contains(s.name, "mount") && !strings.HasPrefix(s.shown, "-") && (c.mountsOverEngine(shellscan.Word{Text: s.value}) || c.inEngine(s.value) && !strings.Contains(s.value, ":")):
			f.fail(s.at, rulePatch, "it mounts files over the engine's own", "").of(p.lane.Key)
		}
	}
}

var locatesPackage = regexp.MustCompile(strings.ReplaceAll(locates, " ", "[ _]"))

// inEngine reports whether a text has, or was made from, a path of an installed package.
func (c *change) inEngine(text string) bool {
	return slices.ContainsFunc(c.policy.EnginePaths, func(dir string) bool { return strings.Contains(text, dir) }) ||
		strings.ContainsAny(text, "_(") && locatesPackage.MatchString(text)
}

// inEngineSource reports whether a path leads through a folder that is named
// after an engine, where images keep those that they build.
func (c *change) inEngineSource(file string) bool {
	return strings.HasPrefix(file, "/") && !strings.HasPrefix(file, "/workspace/") && slices.ContainsFunc(strings.Split(path.Dir(file), "/"), c.isEngine)
}

func (c *change) isEngine(name string) bool {
	return slices.Contains(c.policy.EnginePackages, canonical(name))
}

// ofHarness reports whether a text is about the packages that measure, and no engine.
func (c *change) ofHarness(text string) bool {
	text = canonical(text)
	return slices.ContainsFunc(c.policy.HarnessPackages, func(name string) bool { return strings.Contains(text, name) }) &&
		!slices.ContainsFunc(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("/.\"' \n", r) }), c.isEngine)
}

func (c *change) rewritesEngine(python string) bool {
	return pythonWrites.MatchString(python) && c.inEngine(python) && !c.ofHarness(python)
}
