package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/cli"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const (
	// releasedDir holds what the last release promised. Its lists have the commands,
	// flags, fields and routes that the release's manual shows. Its projects are
	// never written again: a new format adds one.
	releasedDir = "testdata/released"
	// releasedCommit is the last release. At the next, change it and run -update.
	releasedCommit = "1737585"
)

// holdToRelease fails for each line of a released list that is no longer true.
// With -update it first rewrites the list to hold only what the release's manual
// shows. Today's lines are added only while today's manual is the release's.
func holdToRelease(t *testing.T, name string, now map[string]bool, shows func(manual, string) bool) {
	t.Helper()
	path := filepath.Join(releasedDir, name)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	if *update {
		docs := manualAt(t, releasedCommit)
		if git(t, "diff", "--name-only", releasedCommit, "--", "README.md", "docs") == "" {
			lines = slices.AppendSeq(lines, maps.Keys(now))
		}
		lines = slices.DeleteFunc(lines, func(line string) bool { return !shows(docs, line) })
		slices.Sort(lines)
		lines = slices.Compact(lines)
		if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range lines {
		if !now[line] {
			t.Errorf("this was released, and is gone: %s", line)
		}
	}
}

func TestReleasedFlagsStay(t *testing.T) {
	now := map[string]bool{}
	for _, cmd := range allCommands(cli.Root()) {
		now[cmd.CommandPath()] = true
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			name := cmd.CommandPath() + " --" + f.Name
			for kind := range strings.SplitSeq(f.Value.Type(), "|") { // a choice may gain words
				now[name+" takes "+kind] = true
			}
			now[fmt.Sprintf("%s is by default %q", name, f.DefValue)] = true
			if f.Shorthand != "" {
				now[name+" is also -"+f.Shorthand] = true
			}
		})
	}
	holdToRelease(t, "flags.txt", now, manual.showsFlag)
}

// leaves calls visit for each value of a JSON document that is no object or list.
func (p *project) leaves(document string, visit func(path string, value any)) {
	p.Helper()
	var root any
	if err := json.Unmarshal([]byte(document), &root); err != nil {
		p.Fatalf("%v in:\n%s", err, document)
	}
	var walk func(string, any)
	walk = func(path string, v any) {
		switch v := v.(type) {
		case map[string]any:
			for key, inner := range v {
				walk(path+"."+key, inner)
			}
		case []any:
			for i, inner := range v {
				walk(fmt.Sprintf("%s[%d]", path, i), inner)
			}
		default:
			visit(path, v)
		}
	}
	walk("", root)
}

var (
	index = regexp.MustCompile(`\[\d+\]`)
	// incidental matches what an answer has or lacks by the machine, or its load.
	incidental = regexp.MustCompile(`reasons|notes|intervals|steady|stall|instrument|\.client\.|\.commit$|\.fix$`)
)

// addShape adds a line for each path of an answer, with the type of its value.
func (p *project) addShape(shapes map[string]bool, name, document string) {
	p.Helper()
	p.leaves(document, func(path string, value any) {
		if kind := strings.TrimSuffix(fmt.Sprintf("%T", value), "64"); value != nil && !incidental.MatchString(path) {
			shapes[fmt.Sprintf("%s: %s %s", name, index.ReplaceAllString(path, "[]"), kind)] = true
		}
	})
}

// releasedProject unpacks a project as a release left it: two finished runs, of
// which the first is official, one that was interrupted, and its store.
func releasedProject(t *testing.T, archive string) (p *project, runs []string) {
	p = newProject(t, gitIdentity...)
	path, err := filepath.Abs(archive)
	p.check(err)
	p.wait(p.start("tar", "-xzf", path, "--no-same-owner"), 0)
	entries, err := os.ReadDir(filepath.Join(p.dir, runfolder.RunsDir))
	p.check(err)
	for _, entry := range entries {
		runs = append(runs, entry.Name())
	}
	return p, runs
}

func TestReleasedProjectsOpenWhole(t *testing.T) {
	parallel(t)
	archives, _ := filepath.Glob(releasedDir + "/format-*.tar.gz")
	if len(archives) == 0 {
		t.Fatal("there is no released project")
	}
	for _, archive := range archives {
		p, runs := releasedProject(t, archive)
		p.run(0, "validate")
		p.run(0, "ingest", runfolder.RunsDir, "--db", "rebuilt.db")
		for _, db := range []string{".infersweep/results.db", "rebuilt.db"} {
			_, url := p.serve("serve", "--db", db)
			// The project keeps what its release answered.
			for file, route := range map[string]string{"benchmarks.json": "benchmarks?model=m", "evaluations.json": "evaluations", "runs.json": "runs"} {
				now, n := map[string]any{}, 0
				p.leaves(p.get(url+"/api/v1/"+route), func(path string, value any) { now[path] = value })
				p.leaves(p.read(filepath.Join(p.dir, "answers", file)), func(path string, value any) {
					n++
					if now[path] != value {
						t.Errorf("%s, %s: %s%s was %v, and is %v", archive, db, route, path, value, now[path])
					}
				})
				if n < 10 {
					t.Errorf("%s has %d values in %s", archive, n, file)
				}
			}
		}
		if r := p.report(0, "run", "--resume", runs[2]); r.Valid+r.Suspect != r.Planned || r.Planned == 0 {
			t.Errorf("%s: the interrupted run ends as %+v", archive, r)
		}
	}
}

func TestReleasedAnswersKeepTheirShapes(t *testing.T) {
	parallel(t)
	p, runs := releasedProject(t, releasedDir+"/format-1.tar.gz")
	p.wait(p.start("sh", "-c", "git init -q && git add . && git commit -qm a && cp next/* . && git commit -qam b"), 0)
	_, engine := p.serve("sim", "--ttft=5ms", "--tpot=2ms")
	named := strings.NewReplacer("RUN1", runs[0], "RUN2", runs[1], "URL", engine)
	shapes := map[string]bool{}
	for _, line := range []string{
		"validate", "version", "matrix full-sweep", "changelog plan --base-ref HEAD~1", "changelog check --base-ref HEAD~1", "review --base-ref HEAD~1",
		"run --dry-run", "runs list", "runs show RUN1", "runs stage RUN2", "ingest RUN1", "eval compare RUN1 RUN2", "explain RUN1 RUN2 --budget 1ms",
		"results best --sequence 32/8 --interactivity 10 --demand 1000", "results compare RUN1 RUN2",
		"bench --base-url URL --max-concurrency 2 --random-input-len 8 --random-output-len 8", "eval gsm8k --base-url URL --model m --data data --max-tokens 4",
		"replay --trace trace.jsonl --describe", "replay --trace trace.jsonl --base-url URL --once",
	} {
		c := p.start("infersweep", strings.Fields(named.Replace(line)+" --format json")...)
		p.await(line, c.ended)
		if c.stdout.String() == "" {
			t.Fatalf("%s: %s", line, &c.stderr)
		}
		p.addShape(shapes, line, c.stdout.String())
	}
	holdToRelease(t, "outputs.txt", shapes, manual.showsOutput)

	// The description is made from the types that the routes answer with.
	_, url := p.serve("serve")
	holdToRelease(t, "routes.txt", p.describedRoutes(p.get(url+"/api/openapi.json")), manual.showsRoute)
}

// describedRoutes returns a line for each route of an OpenAPI document, each of
// its parameters, and each path of its answer.
func (p *project) describedRoutes(document string) map[string]bool {
	var root ordered.Object
	p.check(root.UnmarshalJSON([]byte(document)))
	lines, definitions := map[string]bool{}, fieldLister{root: root}
	var walk func(path string, schema ordered.Object, open []string)
	walk = func(path string, schema ordered.Object, open []string) {
		if ref := member[string](schema, "$ref"); ref != "" && !slices.Contains(open, ref) {
			walk(path, definitions.definition(ref), append(open, ref))
		}
		// A value that may be null has a list of types.
		for _, kind := range append(member[[]any](schema, "type"), member[string](schema, "type")) {
			if !slices.Contains([]any{"", "object", "array", "null"}, kind) {
				lines[fmt.Sprint(path, " ", kind)] = true
			}
		}
		for _, m := range member[ordered.Object](schema, "properties") {
			walk(path+"."+m.Key, m.Value.(ordered.Object), open)
		}
		for _, branch := range slices.Concat(member[[]any](schema, "anyOf"), member[[]any](schema, "allOf")) {
			walk(path, branch.(ordered.Object), open)
		}
		for key, step := range map[string]string{"items": "[]", "additionalProperties": ".*"} {
			if inner := member[ordered.Object](schema, key); inner != nil {
				walk(path+step, inner, open)
			}
		}
	}
	for _, path := range member[ordered.Object](root, "paths") {
		for _, method := range path.Value.(ordered.Object) {
			name, operation := strings.ToUpper(method.Key)+" "+path.Key, method.Value.(ordered.Object)
			for _, parameter := range member[[]any](operation, "parameters") {
				lines[name+" takes "+member[string](parameter.(ordered.Object), "name")] = true
			}
			for _, media := range member[ordered.Object](member[ordered.Object](member[ordered.Object](operation, "responses"), "200"), "content") {
				lines[name+" gives "+media.Key] = true
				walk(name+": ", member[ordered.Object](media.Value.(ordered.Object), "schema"), nil)
			}
		}
	}
	return lines
}
