package review

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/shellscan"
)

var (
	pipProgram = regexp.MustCompile(`(^|/)pip[\d.]*$`)
	// A folder, an archive or a repository.
	unpublished = regexp.MustCompile(`^\.|/|\.(whl|tar\.gz|zip)$`)
	version     = regexp.MustCompile(`(\.git)?([\[@#=<>~!; ].*|-v?[\d*].*|\*.*)?$`)
)

// judgeInstall returns Fail for a build of an engine's package that is not the
// image's, and Human for a published one and for any other build from source.
func (c *change) judgeInstall(command shellscan.Command) (status Status, message string) {
	if onlyMentions(command.Words) {
		return "", ""
	}
	dir := shellscan.Join(command.Dir)
	if builds(command) {
		return c.judgeBuild(cmp.Or(shellscan.Join(after(command.Words, "--install", "-C")), dir) + "/.")
	}
	for _, w := range requirements(command.Words) {
		s, m := c.judgeRequirement(w.Text, dir)
		if s.rank() > status.rank() {
			status, message = s, m
		}
	}
	return status, message
}

func builds(command shellscan.Command) bool {
	name, args := verb(command, "make", "ninja", "cmake", "cargo")
	return name != "" && has(args, "install", "--install") || has(command.Words, "setup.py") && has(command.Words, "install", "develop", "build_ext")
}

// requirements returns what a command asks pip to install.
func requirements(words []shellscan.Word) []shellscan.Word {
	start := slices.IndexFunc(words, func(w shellscan.Word) bool {
		return pipProgram.MatchString(w.Text) || strings.HasSuffix(w.Text, "pip_install")
	})
	if start < 0 || !strings.HasSuffix(words[start].Text, "install") && !has(words, "install") {
		return nil
	}
	args := words[start+1:]
	values := after(args, "-i", "--index-url", "--extra-index-url", "--index", "-f", "--find-links", "-r", "--requirement", "-c", "--constraint",
		"--python", "-t", "--target", "--cache-dir", "--trusted-host", "--timeout", "--retries", "--prefix", "--index-strategy")
	return slices.DeleteFunc(slices.Clone(args), func(w shellscan.Word) bool {
		return w.Text == "install" || strings.HasPrefix(w.Text, "-") || slices.ContainsFunc(values, func(v shellscan.Word) bool { return v.Text == w.Text })
	})
}

func (c *change) judgeRequirement(text, dir string) (Status, string) {
	shown := shellscan.Show(text)
	switch name := version.ReplaceAllString(shown, ""); {
	case c.ofHarness(text):
	case unpublished.MatchString(shown) && !strings.HasSuffix(shown, ".whl"):
		if !strings.Contains(shown, "://") && !strings.HasPrefix(shown, "/") {
			text = dir + "/" + text
		}
		return c.judgeBuild(text)
	case strings.HasSuffix(shown, ".whl") && c.namesEngine(shown[strings.LastIndex(shown, "/")+1:]):
		return Fail, "it installs the wheel " + q(shown) + " over the image's engine"
	case c.isEngine(name):
		return Human, "it installs " + q(shown) + " in place of the image's own"
	case !shellscan.Known(name) && !strings.HasSuffix(shown, ".whl") || strings.HasSuffix(shown, "*.whl") && strings.HasSuffix(name, "/"):
		return Human, "it installs a package whose name cannot be told"
	}
	return "", ""
}

func (c *change) judgeBuild(source string) (Status, string) {
	shown := q(strings.TrimSuffix(strings.TrimPrefix(shellscan.Show(source), "/./"), "/."))
	switch {
	case c.ofHarness(source):
		return "", ""
	case c.namesEngine(shellscan.Show(source)):
		return Fail, "it builds the engine from " + shown
	}
	if source == "/." {
		return Human, "it builds a package from source"
	}
	return Human, "it builds a package from source, in " + shown
}

// namesEngine reports whether a part of a path or an address is an engine's package.
func (c *change) namesEngine(location string) bool {
	return slices.ContainsFunc(strings.Split(location, "/"), func(part string) bool { return c.isEngine(version.ReplaceAllString(part, "")) })
}
