package worker

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/secret"
)

func TestOnlyAWholeTraceIsKept(t *testing.T) {
	const key = "profile-secret-0123456789"
	secret.Add(key)
	pack := func(text string) []byte {
		var data bytes.Buffer
		w := gzip.NewWriter(&data)
		_, _ = io.WriteString(w, text) // a buffer takes all
		_ = w.Close()
		return data.Bytes()
	}
	whole := pack(`{"a": [1], "traceEvents": [{"name": "` + key + `"}]}` + "\n")
	for name, data := range map[string][]byte{
		"whole": whole, "cut short": whole[:len(whole)-4], "not packed": []byte(`{"traceEvents": [{}]}`), "empty": nil,
		"no events": pack(`{"traceEvents": []}`), "unfinished": pack(`{"traceEvents": [{}`), "a list": pack(`[]`),
	} {
		from, to := filepath.Join(t.TempDir(), "from"), filepath.Join(t.TempDir(), "to")
		if err := os.WriteFile(from, data, 0o644); err != nil {
			t.Fatal(err)
		}
		err := copyProfile(from, to)
		kept, missing := os.ReadFile(to)
		if want := name == "whole"; (err == nil) != want || (missing == nil) != want {
			t.Fatalf("%s: %v, and the copy: %v", name, err, missing)
		}
		if unpacked, err := gzip.NewReader(bytes.NewReader(kept)); err == nil {
			if text, _ := io.ReadAll(unpacked); !json.Valid(text) || bytes.Contains(text, []byte(key)) {
				t.Errorf("kept %s", text)
			}
		}
	}
}

func FuzzCheckTrace(f *testing.F) {
	f.Add(`{"a": 1, "traceEvents": [{}, {"ph": "X"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if checkTrace(strings.NewReader(text)) == nil && !json.Valid([]byte(text)) {
			t.Errorf("%q passed", text)
		}
	})
}
