package e2e

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A manual is what the user docs show. Its methods take a line of a released list.
type manual struct {
	// help holds each command's section of the reference, by "infersweep runs show".
	help map[string]string
	// code is the code spans and blocks of the other pages, and words the names in it.
	code  string
	words map[string]bool
}

var (
	codeText = regexp.MustCompile("(?s)```.*?```|`[^`\n]+`")
	codeWord = regexp.MustCompile(`\w[\w-]*`)
)

func newManual(reference, pages string) manual {
	m := manual{help: map[string]string{}, words: map[string]bool{}}
	for i, section := range strings.Split(reference, "\n## ") {
		command, text, _ := strings.Cut(section, "\n")
		if i == 0 {
			m.help["infersweep"] = text
		} else {
			m.help["infersweep "+command] = text
		}
	}
	m.code = strings.Join(codeText.FindAllString(pages, -1), "\n")
	for _, word := range codeWord.FindAllString(m.code, -1) {
		m.words[word] = true
	}
	return m
}

// git runs a command in this repository, and returns its output.
func git(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("git", append([]string{"-C", ".."}, args...)...).Output()
	if err != nil {
		t.Fatalf("git %v: %v", args, err)
	}
	return string(out)
}

// manualAt reads the user docs of a commit.
func manualAt(t *testing.T, commit string) manual {
	const reference = "docs/reference.md"
	skipped := []string{reference, "docs/architecture.md", "docs/figures.md"}
	var pages strings.Builder
	for path := range strings.FieldsSeq(git(t, "ls-tree", "-r", "--name-only", commit, "README.md", "docs")) {
		if strings.HasSuffix(path, ".md") && !slices.Contains(skipped, path) {
			pages.WriteString(git(t, "show", commit+":"+path))
		}
	}
	return newManual(git(t, "show", commit+":"+reference), pages.String())
}

// showsFlag takes a line such as "infersweep bench --seed takes int".
func (m manual) showsFlag(line string) bool {
	command, rest, hasFlag := strings.Cut(line, " --")
	help, shown := m.help[command]
	if !shown || !hasFlag {
		return shown
	}
	name, _, _ := strings.Cut(rest, " ")
	flag := regexp.MustCompile(`--` + name + `([^\w-]|$)`)
	if command == "infersweep" || flag.MatchString(help) {
		return true
	}
	// A page may name a flag that the help hides.
	for _, other := range m.help {
		if flag.MatchString(other) {
			return false
		}
	}
	return flag.MatchString(m.code)
}

// The manual promises these answers whole, as InferenceX's, and does not list their keys.
var (
	upstreamOutputs = regexp.MustCompile(`^(matrix|changelog plan|bench|replay .* --once)\b`)
	upstreamRoutes  = regexp.MustCompile(`^GET /api/(unofficial-run|v1/(benchmarks|availability|workflow-info|evaluations|eval-samples|reliability|latest-images|tco-feed))\b`)
)

// showsOutput takes a line such as "runs list: [].id float".
func (m manual) showsOutput(line string) bool {
	_, field, _ := strings.Cut(line, ": ")
	return upstreamOutputs.MatchString(line) || m.showsField(field)
}

// showsRoute takes a line such as "GET /api/v1/runs takes limit" or "GET /api/v1/runs: [].id string".
func (m manual) showsRoute(line string) bool {
	words := strings.Fields(line)
	route := strings.NewReplacer("/api/v1", "", "{id}", "ID", "{point}", "POINT", ":", "").Replace(words[1])
	if !strings.Contains(m.code, route) {
		return false
	}
	switch words[2] {
	case "gives":
		return true
	case "takes":
		return upstreamRoutes.MatchString(line) || m.words[words[3]]
	}
	return upstreamRoutes.MatchString(line) || m.showsField(words[2])
}

// showsField reports whether the manual names every key of a path such as ".jobs[].state string".
func (m manual) showsField(field string) bool {
	path, _, _ := strings.Cut(field, " ")
	return !slices.ContainsFunc(codeWord.FindAllString(path, -1), func(key string) bool { return !m.words[key] })
}

func TestOnlyWhatTheManualShowsIsPromised(t *testing.T) {
	m := newManual("# Reference\n## serve\n--listen ADDRESS\n## bench\n--seed int\n",
		"`/runs/ID` takes `limit`, and gives `jobs` with their `state` and cause. `/benchmarks` is InferenceX's. Use `--seed`, or `--quiet`.")
	check := func(shows func(string) bool, lines map[string]bool) {
		for line, want := range lines {
			if got := shows(line); got != want {
				t.Errorf("%q is shown: %v, want %v", line, got, want)
			}
		}
	}
	check(m.showsFlag, map[string]bool{
		"infersweep serve": true, "infersweep worker": false,
		"infersweep serve --listen takes string": true, "infersweep serve --list takes string": false,
		"infersweep serve --seed takes int": false, "infersweep bench --quiet takes bool": true,
	})
	check(m.showsOutput, map[string]bool{
		"runs show RUN1: .jobs[].state string": true, "runs show RUN1: .jobs[].cause string": false,
		"runs show RUN1: .evals[].state string": false, "matrix full-sweep: [].dcp-size float": true,
	})
	check(m.showsRoute, map[string]bool{
		"GET /api/v1/runs/{id} gives application/json": true, "GET /api/v1/pulls gives application/json": false,
		"GET /api/v1/runs/{id} takes limit": true, "GET /api/v1/runs/{id} takes before": false,
		"GET /api/v1/runs/{id}: .jobs[].state string": true, "GET /api/v1/runs/{id}: .jobs[].total integer": false,
		"GET /api/v1/benchmarks: [].decode_pp integer": true,
	})
}
