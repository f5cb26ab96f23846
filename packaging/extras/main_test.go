package main

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

func TestExtrasHoldPagesCompletionsAndLicences(t *testing.T) {
	testbed.Slow(t)
	dir := t.TempDir()
	t.Chdir(testbed.Root(t))
	if err := write(dir); err != nil {
		t.Fatal(err)
	}
	for name, wants := range map[string][]string{
		"man/infersweep-changelog-check.1.gz": {".TH ", "--base-ref", "EXAMPLE"},
		"completions/_infersweep":             {"#compdef infersweep"},
		"THIRD-PARTY-NOTICES.txt":             {"== modernc.org/sqlite v", "== The Go standard library", "Apache License", "preact"},
	} {
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		var in io.Reader = file
		if strings.HasSuffix(name, ".gz") {
			if in, err = gzip.NewReader(file); err != nil {
				t.Fatal(err)
			}
		}
		text, err := io.ReadAll(in)
		for _, want := range wants {
			if !strings.Contains(string(text), want) {
				t.Errorf("%s lacks %q (%v)", name, want, err)
			}
		}
	}
}
