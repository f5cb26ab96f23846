package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var licenceName = regexp.MustCompile(`(?i)^(.*[-_])?(licen[cs]e|unlicense|copying|notice|patents)([-_.].*)?$`)

// gatherNotices returns the licence files of Go, of each module that any
// platform's program links, and of the dashboard's bundle.
func gatherNotices() ([]byte, error) {
	root, err := goLines(nil, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	var modules []string
	for _, system := range []string{"linux", "darwin"} {
		lines, err := goLines([]string{"GOOS=" + system, "CGO_ENABLED=0"}, "list", "-deps", "-f",
			"{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}{{end}}", "./cmd/infersweep")
		if err != nil {
			return nil, err
		}
		modules = append(modules, lines...)
	}
	slices.Sort(modules)
	out := bytes.NewBufferString("infersweep includes the following software, each under its own licence.\n")
	for _, module := range append([]string{"The Go standard library\t" + root[0]}, slices.Compact(modules)...) {
		name, dir, _ := strings.Cut(module, "\t")
		text, err := licences(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		fmt.Fprintf(out, "\n======== %s ========\n\n%s", name, text)
	}
	web, err := os.ReadFile("web/dist/notices.txt")
	fmt.Fprintf(out, "\n======== The dashboard's script ========\n\n%s", web)
	return out.Bytes(), err
}

func licences(dir string) (text []byte, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.IsDir() && licenceName.MatchString(entry.Name()) && filepath.Ext(entry.Name()) != ".go" {
			data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			text = append(append(text, data...), '\n')
		}
	}
	if text == nil {
		return nil, fmt.Errorf("no licence file in %s", dir)
	}
	return text, nil
}

// goLines runs the go command, and returns the lines that are not empty.
func goLines(env []string, args ...string) ([]string, error) {
	cmd := exec.Command("go", args...)
	// The caller's flags, such as -race or -tags, are not those of a release.
	cmd.Env, cmd.Stderr = append(append(os.Environ(), "GOFLAGS=-buildvcs=false"), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' }), nil
}
