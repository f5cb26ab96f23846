package checks

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/review"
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
func (c *checker) judgeInstall(command shellscan.Command) (status review.Status, message string) {
	if shellscan.OnlyMentions(command.Words) {
		return "", ""
	}
	dir := shellscan.Join(command.Dir)
	if builds(command) {
		return c.judgeBuild(cmp.Or(shellscan.Join(optionValues(command.Words, "--install", "-C")), dir) + "/.")
	}
	for _, w := range requirements(command.Words) {
		s, m := c.judgeRequirement(w.Text, dir)
		if s.Compare(status) > 0 {
			status, message = s, m
		}
	}
	return status, message
}

func builds(command shellscan.Command) bool {
	name, args := findProgram(command, "make", "ninja", "cmake", "cargo")
	return name != "" && hasWord(args, "install", "--install") || hasWord(command.Words, "setup.py") && hasWord(command.Words, "install", "develop", "build_ext")
}

// requirements returns what a command asks pip to install.
func requirements(words []shellscan.Word) []shellscan.Word {
	start := slices.IndexFunc(words, func(w shellscan.Word) bool {
		return pipProgram.MatchString(w.Text) || strings.HasSuffix(w.Text, "pip_install")
	})
	if start < 0 || !strings.HasSuffix(words[start].Text, "install") && !hasWord(words, "install") {
		return nil
	}
	args := words[start+1:]
	values := optionValues(args, "-i", "--index-url", "--extra-index-url", "--index", "-f", "--find-links", "-r", "--requirement", "-c", "--constraint",
		"--python", "-t", "--target", "--cache-dir", "--trusted-host", "--timeout", "--retries", "--prefix", "--index-strategy")
	return slices.DeleteFunc(slices.Clone(args), func(w shellscan.Word) bool {
		return w.Text == "install" || strings.HasPrefix(w.Text, "-") || slices.ContainsFunc(values, func(v shellscan.Word) bool { return v.Text == w.Text })
	})
}

func (c *checker) judgeRequirement(text, dir string) (review.Status, string) {
	shown := shellscan.Show(text)
	switch name := version.ReplaceAllString(shown, ""); {
	case c.ofHarness(text):
	case unpublished.MatchString(shown) && !strings.HasSuffix(shown, ".whl"):
		if !strings.Contains(shown, "://") && !strings.HasPrefix(shown, "/") {
			text = dir + "/" + text
		}
		return c.judgeBuild(text)
	case strings.HasSuffix(shown, ".whl") && c.namesEngine(shown[strings.LastIndex(shown, "/")+1:]):
		return review.Fail, "it installs the wheel " + review.Quote(shown) + " over the image's engine"
	case c.isEngine(name):
		return review.Human, "it installs " + review.Quote(shown) + " in place of the image's own"
	case !shellscan.Known(name) && !strings.HasSuffix(shown, ".whl") || strings.HasSuffix(shown, "*.whl") && strings.HasSuffix(name, "/"):
		return review.Human, "it installs a package whose name cannot be told"
	}
	return "", ""
}

func (c *checker) judgeBuild(source string) (review.Status, string) {
	shown := review.Quote(strings.TrimSuffix(strings.TrimPrefix(shellscan.Show(source), "/./"), "/."))
	switch {
	case c.ofHarness(source):
		return "", ""
	case c.namesEngine(shellscan.Show(source)):
		return review.Fail, "it builds the engine from " + shown
	}
	if source == "/." {
		return review.Human, "it builds a package from source"
	}
	return review.Human, "it builds a package from source, in " + shown
}

// namesEngine reports whether a part of a path or an address is an engine's package.
func (c *checker) namesEngine(location string) bool {
	return slices.ContainsFunc(strings.Split(location, "/"), func(part string) bool { return c.isEngine(version.ReplaceAllString(part, "")) })
}
