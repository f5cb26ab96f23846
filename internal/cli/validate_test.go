package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/cli"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/testbed"
)

// runValidate runs "infersweep validate" in this process, in the working folder.
func runValidate(t *testing.T, args ...string) (verdict string, faults diag.List) {
	t.Helper()
	var out, errs bytes.Buffer
	status := cli.Main(append([]string{"validate", "--format", "json"}, args...), strings.NewReader(""), &out, &errs)
	var report struct{ Faults diag.List }
	switch err := json.Unmarshal(out.Bytes(), &report); {
	case err != nil || status > 1:
		t.Fatalf("validate %v: exit %d, %v\n%s", args, status, err, &errs)
	case status == 1:
		return "error", report.Faults
	case len(report.Faults) > 0:
		return "warning", report.Faults
	}
	return "ok", nil
}

func TestValidateGivesEachSmallMistakeItsSeverityAndLine(t *testing.T) {
	dir, index := matrixVectors(t)
	t.Chdir(dir)
	for _, v := range index.Small {
		got, faults := runValidate(t, v.Args[1:5]...)
		onLine := func(f diag.Fault) bool { return string(f.Severity) == v.Ours && f.Line == v.Line }
		noFix := func(f diag.Fault) bool { return f.Fix == "" || f.Line == 0 }
		if got != v.Ours || v.Line > 0 && !slices.ContainsFunc(faults, onLine) || slices.ContainsFunc(faults, noFix) {
			t.Errorf("%s: want %s on line %d, got\n%s", v.Name, v.Ours, v.Line, faults.Text())
		}
	}
}

func TestValidateOnlyWarnsOfUpstreamsFiles(t *testing.T) {
	testbed.Slow(t)
	t.Chdir(testbed.Shared(t, "data", "inferencex"))
	if got, faults := runValidate(t); got != "warning" {
		t.Errorf("got %s\n%s", got, faults.Text())
	}
}

func TestEachFileOfInitMeetsTheSchemaThatItNames(t *testing.T) {
	t.Chdir(t.TempDir())
	args := []string{"init", "--model", "org/Tiny-FP8", "--format", "json"}
	for _, engine := range recipe.Engines() {
		args = append(args, "--engine", engine)
	}
	var out, errs bytes.Buffer
	var started struct{ Files []string }
	if cli.Main(args, strings.NewReader(""), &out, &errs) != 0 || json.Unmarshal(out.Bytes(), &started) != nil {
		t.Fatal(&errs)
	}
	if got, faults := runValidate(t); got != "ok" {
		t.Errorf("validate says\n%s", faults.Text())
	}
	files := slices.DeleteFunc(started.Files, func(name string) bool { return filepath.Ext(name) != ".yaml" })
	if want := len(recipe.Engines()) + 3; len(files) != want {
		t.Errorf("want %d files, got %v", want, files)
	}
	for _, name := range files {
		text, _ := os.ReadFile(name)
		named := regexp.MustCompile(`^# yaml-language-server: \$schema=(\S+)`).FindSubmatch(text)
		if named == nil {
			t.Fatalf("%s names no schema", name)
		}
		schema, err := jsonschema.NewCompiler().Compile(filepath.Join(filepath.Dir(name), string(named[1])))
		if err != nil {
			t.Fatal(err)
		}
		data, _ := json.Marshal(yamlnode.Parse(name, text, new(diag.List)).Value())
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err := schema.Validate(value); err != nil || schema.Validate(map[string]any{"nonsense": true}) == nil {
			t.Errorf("the schema must accept %s, and not everything: %v", name, err)
		}
	}
}
