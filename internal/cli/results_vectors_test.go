package cli_test

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

type resultsCase struct {
	Name, Kind, Differs string
	Args                []string
	Env, Files          map[string]string
	Expect              struct {
		Exit  int
		Files ordered.Object
	}
}

// run returns the exit status, standard error and the files that are new.
func (c resultsCase) run(t *testing.T) (int, string, ordered.Object) {
	dir := t.TempDir()
	for name, text := range c.Files {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(text), 0o644) != nil {
			t.Fatalf("cannot write %s", path)
		}
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "infersweep", append([]string{"results", c.Kind}, c.Args...)...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, []string{"GORACE=atexit_sleep_ms=0"}
	for name, value := range c.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	var files ordered.Object
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if _, given := c.Files[e.Name()]; !given && !e.IsDir() {
			data, _ := os.ReadFile(filepath.Join(dir, e.Name()))
			v, err := ordered.Decode(data)
			if err != nil {
				t.Fatalf("%s: %v", e.Name(), err)
			}
			files.Set(e.Name(), v)
		}
	}
	return cmd.ProcessState.ExitCode(), stderr.String(), files
}

func TestResultsEqualUpstreams(t *testing.T) {
	testbed.Slow(t)
	paths, _ := filepath.Glob(filepath.Join(testbed.Shared(t, "vectors", "results", "cases"), "*.json"))
	ran := 0
	for _, path := range paths {
		var head struct{ Kind string }
		var c resultsCase
		if runfolder.ReadJSON(path, &head) == nil && head.Kind != "process" && head.Kind != "collect" {
			continue
		}
		if err := runfolder.ReadJSON(path, &c); err != nil {
			t.Fatal(err)
		}
		ran++
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			exit, stderr, files := c.run(t)
			if c.Differs != "" {
				checkBetterResult(t, c.Name, exit, stderr, files)
				return
			}
			if exit != c.Expect.Exit || len(files) != len(c.Expect.Files) {
				t.Fatalf("exit %d with %d files, want %d with %d\n%s", exit, len(files), c.Expect.Exit, len(c.Expect.Files), stderr)
			}
			holdsResult(t, "", c.Expect.Files, files)
		})
	}
	if ran == 0 {
		t.Fatal("no cases")
	}
}

func checkBetterResult(t *testing.T, name string, exit int, stderr string, files ordered.Object) {
	v, _ := files.Get("agg_run.json")
	record, _ := v.(ordered.Object)
	_, hasSpeed := record.Get("median_intvty")
	_, hasSpread := record.Get("std_intvty")
	_, hasParams := record.Get("params")
	if !map[string]bool{
		"fault-key-ends-in-ms":   exit == 0 && hasSpeed && !hasParams,
		"fault-zero-std-tpot":    exit == 0 && hasSpeed && !hasSpread,
		"fault-null-concurrency": exit == 1 && len(files) == 0 && strings.Contains(stderr, "max_concurrency"),
	}[name] {
		t.Errorf("exit %d with %v\n%s", exit, files, stderr)
	}
}

// holdsResult requires got to have all of want, with the same JSON types. Only
// the top level of a file may have more keys, and no power figure among them.
func holdsResult(t *testing.T, path string, want, got any) {
	t.Helper()
	if reflect.TypeOf(want) != reflect.TypeOf(got) {
		t.Errorf("%s is %#v, want %#v", path, got, want)
		return
	}
	switch want := want.(type) {
	case ordered.Object:
		got := got.(ordered.Object)
		for _, m := range want {
			v, ok := got.Get(m.Key)
			if !ok {
				t.Errorf("%s lacks %s", path, m.Key)
			}
			holdsResult(t, path+"/"+m.Key, m.Value, v)
		}
		for _, m := range got {
			if _, ok := want.Get(m.Key); !ok && (strings.Count(path, "/") > 1 || strings.Contains(m.Key, "joules") || strings.HasSuffix(m.Key, "_w")) {
				t.Errorf("%s should not have %s", path, m.Key)
			}
		}
	case []any:
		got := got.([]any)
		same := reflect.DeepEqual(want, got)
		if strings.HasSuffix(path, "/failures") { // the words are our own
			same = (len(want) == 0) == (len(got) == 0)
		} else if strings.HasSuffix(path, ".json") { // upstream's order is the file system's
			same = len(want) == len(got) && !slices.ContainsFunc(want, func(w any) bool {
				return !slices.ContainsFunc(got, func(g any) bool { return reflect.DeepEqual(w, g) })
			})
		}
		if !same {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	case float64:
		if math.Abs(got.(float64)-want) > 1e-9*math.Abs(want) {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	default:
		if got != want {
			t.Errorf("%s is %#v, want %#v", path, got, want)
		}
	}
}
