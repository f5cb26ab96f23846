package checks

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
)

const (
	askPatch  = "Does the engine run as its image ships it?"
	rulePatch = "engine-patch"
)

// checkPatches asks that the engine run as shipped, unless a waiver says why it cannot.
func checkPatches(c *checker, f *findings) {
	switch {
	case len(c.Policy.EnginePaths) == 0 && len(c.Policy.EnginePackages) == 0:
		f.skip("the policy names no engine paths or packages")
		return
	case len(c.Items) == 0 && len(c.Shared) == 0:
		f.skip("no launch is affected")
		return
	}
	c.findPatches(f)
	c.waive(f)
}

func (c *checker) findPatches(f *findings) {
	f.passByDefault("nothing changes the engine")
	for _, item := range c.Items {
		f.askIfUnread(item, askPatch)
		for _, l := range item.Launches() {
			c.judgeCommands(f, l, item.Key)
			c.judgeRecipeHooks(f, l)
		}
	}
	for _, file := range c.Shared {
		before := len(f.list)
		c.judgeSharedPatches(f, file)
		if found := f.list[before:]; len(found) > 0 && len(c.ConfigsUsing(file)) == 0 {
			for _, n := range found {
				n.Status, n.Fix, n.Question = review.Human, "", "No config seems to run this file: does any measured engine?"
			}
		}
	}
}

func (c *checker) judgeSharedPatches(f *findings, file string) {
	text, _ := c.Head.Text(file)
	switch added := c.AddedLines(file); path.Ext(file) {
	case ".patch", ".diff":
		f.ask(diag.Place{File: file}, "patch-file", "the change has a patch that no config's launch file names", askPatch).basis = text
	case ".py":
		i := slices.IndexFunc(added, func(e change.Edit) bool { return pythonWrites.MatchString(e.Source) || c.inEngine(e.Source) })
		if i >= 0 && c.rewritesEngine(change.WithoutComments(text)) {
			f.fail(added[i].Place, rulePatch, "Python finds an installed package and writes to it", "").basis = text
		}
	default:
		if l := c.addedTo(f, file, askPatch); l != nil {
			c.judgeCommands(f, l, "")
		}
	}
}

// judgeCommands gives one finding for each line of the launch file that leads to
// a patch, or else to a doubt.
func (c *checker) judgeCommands(f *findings, l *change.Launch, key string) {
	found := map[diag.Place]*finding{}
	for _, command := range l.Commands {
		status, message := c.judgeCommand(l, command)
		if status == "" {
			continue
		}
		at := l.CallPlace(command)
		n := found[at]
		if n == nil {
			n = f.add(review.Note, at, "", "").forConfig(key)
			found[at] = n
		}
		if inner := command.Place(); inner != at && inner.File != "" && !slices.Contains(n.Detail, inner.String()+": "+message) {
			n.Detail = append(n.Detail, inner.String()+": "+message)
		}
		if status.Compare(n.Status) > 0 {
			n.Status, n.Message = status, message
			n.Rule, n.Question = rulePatch, ""
			n.basis = commandBasis(l, command)
		}
		if n.Status == review.Human {
			n.Rule, n.Question = "possible-patch", askPatch
		}
	}
}

// judgeCommand returns Fail for a patch, Human for what may be one, and else "".
func (c *checker) judgeCommand(l *change.Launch, command shellscan.Command) (review.Status, string) {
	for _, target := range writtenFiles(command) {
		name := path.Base(target.Text)
		if c.ofHarness(target.Text) || c.ofHarness(shellscan.Join(command.Words)) {
			continue
		}
		if c.inEngine(target.Text) || path.Ext(name) == ".py" && c.inEngineSource(target.Text) {
			return review.Fail, "it writes to " + review.Quote(shellscan.Show(target.Text)) + ", among the engine's own files"
		}
		if name == "sitecustomize.py" || name == "usercustomize.py" {
			return review.Fail, "it writes " + review.Quote(name) + ", which Python runs inside the engine"
		}
	}
	if name, args := findProgram(command, "patch", "git"); name == "patch" || name == "git" && hasWord(args, "apply", "am", "cherry-pick") {
		return c.judgePatch(command, args)
	}
	if text := pythonOf(l, command); text != "" && c.rewritesEngine(text+envValues(command)+referencedValues(l, text)) {
		return review.Fail, "Python finds an installed package and writes to it"
	}
	if name, args := findProgram(command, "git"); name != "" && hasWord(args, "checkout", "pull", "reset", "merge") && c.inEngine(shellscan.Join(slices.Concat(command.Dir, optionValues(args, "-C")))) {
		return review.Fail, "it checks out other sources in the engine's own folder"
	}
	if mounts := optionValues(command.Words, "-v", "--volume", "--mount", "--container-mounts"); slices.ContainsFunc(mounts, c.mountsOverEngine) {
		return review.Fail, "it mounts files over the engine's own"
	}
	if strings.HasPrefix(strings.TrimPrefix(command.File.Name, c.Head.Root), "runners/") && !strings.Contains(command.Place().Source, " -c") {
		return "", "" // a launcher installs outside the container
	}
	return c.judgeInstall(command)
}

func (c *checker) mountsOverEngine(w shellscan.Word) bool {
	return slices.ContainsFunc(strings.FieldsFunc(w.Text, func(r rune) bool { return r == ',' || r == ' ' }), func(mount string) bool {
		_, inside, ok := strings.Cut(mount, ":")
		return ok && c.inEngine(inside)
	})
}

func envValues(command shellscan.Command) (text string) {
	for _, v := range command.Env {
		text += " " + v.Text
	}
	return text
}

// referencedValues returns the values of the script's variables that some Python names.
func referencedValues(l *change.Launch, python string) (text string) {
	for _, v := range l.Assigned {
		if strings.Contains(python, `"`+v.Name+`"`) || strings.Contains(python, `'`+v.Name+`'`) {
			text += " " + v.Text
		}
	}
	return text
}

func (c *checker) judgePatch(command shellscan.Command, args []shellscan.Word) (review.Status, string) {
	where := shellscan.Join(slices.Concat(optionValues(args, "-d", "-C", "--directory"), command.Dir))
	switch all := where + " " + shellscan.Join(args); {
	case hasWord(args, "--check", "--dry-run") || c.ofHarness(all):
		return "", ""
	case c.inEngine(all) || c.inEngineSource(where+"/"):
		return review.Fail, "it applies a patch to the engine's own files"
	}
	return review.Human, "it applies a patch, and to what cannot be told"
}

// judgeRecipeHooks finds what a recipe of srt-slurm has run or mounted in the container.
func (c *checker) judgeRecipeHooks(f *findings, l *change.Launch) {
	for _, s := range l.Settings {
		switch {
		case s.Is("setup-script") && !s.Off() && !slices.ContainsFunc(l.Item.Files(), func(file string) bool { return path.Base(file) == path.Base(s.Value) }):
			f.ask(l.Item.Config.Place, "unread-setup-script", "a recipe's setup script "+review.Quote(s.Value)+" is not in this repository", askPatch).forConfig(l.Item.Key)
		case strings.Contains(s.Name, "mount") && !strings.HasPrefix(s.Written, "-") && (c.mountsOverEngine(shellscan.Word{Text: s.Value}) || c.inEngine(s.Value) && !strings.Contains(s.Value, ":")):
			f.fail(s.At, rulePatch, "it mounts files over the engine's own", "").forConfig(l.Item.Key)
		}
	}
}

var locatesPackage = regexp.MustCompile(strings.ReplaceAll(change.FindsPackage, " ", "[ _]"))

// inEngine reports whether a text has, or was made from, a path of an installed package.
func (c *checker) inEngine(text string) bool {
	return slices.ContainsFunc(c.Policy.EnginePaths, func(dir string) bool { return strings.Contains(text, dir) }) ||
		strings.ContainsAny(text, "_(") && locatesPackage.MatchString(text)
}

// inEngineSource reports whether a path leads through a folder that is named
// after an engine, where images keep those that they build.
func (c *checker) inEngineSource(file string) bool {
	return strings.HasPrefix(file, "/") && !strings.HasPrefix(file, "/workspace/") && slices.ContainsFunc(strings.Split(path.Dir(file), "/"), c.isEngine)
}

func (c *checker) isEngine(name string) bool {
	return slices.Contains(c.Policy.EnginePackages, change.Canonical(name))
}

// ofHarness reports whether a text is about the packages that measure, and no engine.
func (c *checker) ofHarness(text string) bool {
	text = change.Canonical(text)
	return slices.ContainsFunc(c.Policy.HarnessPackages, func(name string) bool { return strings.Contains(text, name) }) &&
		!slices.ContainsFunc(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("/.\"' \n", r) }), c.isEngine)
}

func (c *checker) rewritesEngine(python string) bool {
	return pythonWrites.MatchString(python) && c.inEngine(python) && !c.ofHarness(python)
}
