package e2e

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/infersweep/infersweep/internal/cli"
)

var shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")

// manualPages returns the text of each page by its path.
func manualPages(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"../*.md", "../docs/*.md", "../docs/guides/*.md"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages[path] = string(text)
		}
	}
	return pages
}

// calls returns the arguments of each call of infersweep in a script.
func calls(t *testing.T, name, script string) (all [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), name)
	if err != nil {
		t.Error(err)
		return nil
	}
	// Every variable and every command's output is 1.
	config := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "IFS" {
				return ""
			}
			return "1"
		}),
		CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
			_, err := io.WriteString(w, "1")
			return err
		},
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "infersweep" {
			args, err := expand.Fields(config, call.Args[1:]...)
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
			all = append(all, args)
		}
	}
	return all
}

// Most examples need a GPU or a server. With --help, their commands, flags and
// the flags' values are still parsed.
func TestEveryExampleIsACallThatExists(t *testing.T) {
	scripts := map[string]string{}
	for _, cmd := range allCommands(cli.Root()) {
		scripts[cmd.CommandPath()] = cmd.Example
		if len(calls(t, cmd.CommandPath(), cmd.Example)) == 0 {
			t.Errorf("the help of %s has no example", cmd.CommandPath())
		}
	}
	for path, text := range manualPages(t) {
		for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
			scripts[path] += block[1]
		}
	}
	for name, script := range scripts {
		for _, args := range calls(t, name, script) {
			var out bytes.Buffer
			root := cli.Root()
			root.InitDefaultCompletionCmd()
			cmd, rest, _ := root.Find(args)
			unknown := cmd.HasSubCommands() && len(rest) > 0 && !strings.HasPrefix(rest[0], "-")
			if end := slices.Index(args, "--"); end >= 0 {
				args = args[:end]
			}
			if unknown || cli.Main(append(args, "--help"), nil, io.Discard, &out) != 0 {
				t.Errorf("%s: infersweep %s\n%s", name, strings.Join(args, " "), &out)
			}
		}
	}
}

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages := manualPages(t)
	for path, text := range pages {
		for _, m := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			anchored := slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return "#"+strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == m[2]
			})
			if _, err := os.Stat(target); err != nil || m[2] != "" && !anchored {
				t.Errorf("%s links to %s%s", path, m[1], m[2])
			}
		}
	}
}
