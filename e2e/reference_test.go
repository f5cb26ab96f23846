package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/cli"
)

var update = flag.Bool("update", false, "rewrite docs/reference.md, or the lists of what was released")

// allCommands returns the commands that help shows, each before its own.
func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			all = append(all, allCommands(sub)...)
		}
	}
	return all
}

func TestTheReferenceIsCurrent(t *testing.T) {
	const page = "../docs/reference.md"
	var b strings.Builder
	b.WriteString("# Reference\n\nMade from the help and the JSON Schemas by `go test ./e2e -run Reference -update`. " +
		"Every command takes `-C DIR`, which names the project. The [files](#files) follow the commands.\n\n| Command | Job |\n|---|---|\n")
	commands := allCommands(cli.Root())[1:]
	for _, cmd := range commands {
		name := strings.TrimPrefix(cmd.CommandPath(), "infersweep ")
		fmt.Fprintf(&b, "| [`%s`](#%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), cmd.Short)
	}
	for _, cmd := range commands {
		fmt.Fprintf(&b, "\n## %s\n\n```\n", strings.TrimPrefix(cmd.CommandPath(), "infersweep "))
		for _, part := range []string{cmd.UseLine(), cmd.Long, cmd.LocalFlags().FlagUsages(), "Examples:\n" + cmd.Example} {
			if part = strings.TrimRight(part, "\n"); part != "" {
				b.WriteString(part + "\n\n")
			}
		}
		b.WriteString("```\n")
	}
	p := newProject(t)
	p.run(0, "init", "--schemas")
	b.WriteString("\n## Files\n\n`*` stands for a name of your own, and `[]` for the items of a list. A field that may stand in several places is listed at the first.\n")
	for _, file := range [][2]string{{"settings", "infersweep.yaml"}, {"master", "configs/*-master.yaml"}, {"runners", "configs/runners.yaml"}, {"recipe", "recipes/*.yaml"}, {"changelog", "perf-changelog.yaml"}} {
		var schema ordered.Object
		p.check(schema.UnmarshalJSON([]byte(p.read(filepath.Join(p.dir, "schemas", file[0]+".json")))))
		fmt.Fprintf(&b, "\n### %s\n\n| Field | Value | Meaning |\n|---|---|---|\n", file[1])
		(&fieldLister{root: schema, out: &b, listed: map[string]bool{}}).list("", schema, nil)
	}
	want := strings.ReplaceAll(b.String(), "\n\n```\n\n", "\n```\n\n")
	if *update {
		p.check(os.WriteFile(page, []byte(want), 0o644))
	}
	if p.read(page) != want {
		t.Error("docs/reference.md is out of date: run go test ./e2e -run Reference -update")
	}
}

// A fieldLister writes a line for each field of a JSON Schema.
type fieldLister struct {
	root   ordered.Object
	out    *strings.Builder
	listed map[string]bool
}

func member[T any](o ordered.Object, key string) T {
	v, _ := o.Get(key)
	typed, _ := v.(T)
	return typed
}

// list describes what lies under path. open holds the definitions that it is inside of.
func (l *fieldLister) list(path string, schema ordered.Object, open []string) {
	if ref := member[string](schema, "$ref"); ref != "" && !slices.Contains(open, ref) {
		open = append(open, ref)
		schema = slices.Concat(schema.Without("$ref"), l.definition(ref))
	}
	name, meaning, value := path[strings.LastIndex(path, ".")+1:], member[string](schema, "description"), kindOf(schema)
	if isField := name != "" && name != "*" && !strings.HasSuffix(name, "[]"); isField && value != "" && !l.listed[name+meaning] {
		l.listed[name+meaning] = true
		fmt.Fprintf(l.out, "| `%s` | %s | %s |\n", strings.TrimPrefix(path, "."), value, meaning)
	}
	for _, m := range member[ordered.Object](schema, "properties") {
		if field, ok := m.Value.(ordered.Object); ok {
			l.list(path+"."+m.Key, field, open)
		}
	}
	branches := slices.Concat(member[[]any](schema, "allOf"), member[[]any](schema, "oneOf"), []any{member[any](schema, "then"), member[any](schema, "else")})
	for _, branch := range branches {
		if inner, ok := branch.(ordered.Object); ok {
			l.list(path, inner, open)
		}
	}
	for _, inner := range [][2]string{{"additionalProperties", ".*"}, {"items", "[]"}} {
		if schema := member[ordered.Object](schema, inner[0]); schema != nil {
			l.list(path+inner[1], schema, open)
		}
	}
}

func (l *fieldLister) definition(ref string) ordered.Object {
	schema := l.root
	for _, key := range strings.Split(ref, "/")[1:] {
		schema = member[ordered.Object](schema, key)
	}
	return schema
}

func kindOf(schema ordered.Object) string {
	var kinds []string
	for _, v := range member[[]any](schema, "enum") {
		kinds = append(kinds, fmt.Sprintf("`%v`", v))
	}
	if kinds != nil {
		return strings.Join(kinds, ", ")
	}
	for _, v := range append(member[[]any](schema, "type"), member[string](schema, "type")) {
		kinds = append(kinds, fmt.Sprint(v))
	}
	for _, v := range slices.Concat(member[[]any](schema, "anyOf"), member[[]any](schema, "oneOf")) {
		inner, _ := v.(ordered.Object)
		kinds = append(kinds, kindOf(inner))
	}
	return strings.Join(slices.DeleteFunc(kinds, func(kind string) bool { return kind == "" || kind == "null" }), " or ")
}
