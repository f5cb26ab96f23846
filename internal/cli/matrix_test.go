package cli_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/cli"
	"github.com/infersweep/infersweep/internal/testbed"
)

type matrixVector struct {
	Name, Stdout, Ours string
	Args               []string
	Exit, Line         int
	Output             any
}

func matrixVectors(t *testing.T) (dir string, index struct{ Cases, Small, Priority []matrixVector }) {
	t.Helper()
	dir = testbed.Shared(t, "vectors", "matrix")
	data, err := os.ReadFile(filepath.Join(dir, "index.json"))
	if err == nil {
		err = json.Unmarshal(data, &index)
	}
	if err != nil || len(index.Cases) == 0 || len(index.Small) == 0 || len(index.Priority) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	return dir, index
}

// runMatrix runs "infersweep matrix" in this process, in the working folder.
func runMatrix(args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = cli.Main(append([]string{"matrix"}, args...), strings.NewReader(""), &out, &errs)
	return status, out.String(), errs.String()
}

func gunzipVector(t *testing.T, name string) string {
	t.Helper()
	packed, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestMatrixPrintsUpstreamsBytesForItsCatalog(t *testing.T) {
	testbed.Slow(t)
	dir, index := matrixVectors(t)
	for _, v := range index.Priority {
		v.Args = append([]string{"priority", "--input", filepath.Join(dir, "priority-input.json")}, v.Args...)
		index.Cases = append(index.Cases, v)
	}
	t.Chdir(testbed.Shared(t, "data", "inferencex"))
	for _, v := range index.Cases {
		want := ""
		if v.Exit == 0 {
			want = gunzipVector(t, filepath.Join(dir, v.Stdout))
		}
		status, got, stderr := runMatrix(v.Args...)
		if status != v.Exit || got != want {
			t.Errorf("%s: exit %d, want %d\n%s%.2000s", v.Name, status, v.Exit, stderr, cmp.Diff(strings.Split(want, "}, {"), strings.Split(got, "}, {")))
		}
	}
}

func TestMatrixRefusesOrWarnsAboutSmallMistakes(t *testing.T) {
	dir, index := matrixVectors(t)
	t.Chdir(dir)
	for _, v := range index.Small {
		status, stdout, stderr := runMatrix(v.Args...)
		onlyWarns := strings.Contains(stderr, "warning") && strings.Contains(stderr, "[repeated-key]")
		if v.Ours == "error" && !onlyWarns {
			if status != 1 || stdout != "" || !strings.Contains(stderr, "fix: ") {
				t.Errorf("%s: exit %d, want 1 and a fix\n%s%s", v.Name, status, stdout, stderr)
			}
			continue
		}
		var got any
		if err := json.Unmarshal([]byte(stdout), &got); err != nil || (stderr == "") != (v.Ours == "ok") {
			t.Errorf("%s is %s: %v\n%s", v.Name, v.Ours, err, stderr)
		}
		if diff := cmp.Diff(v.Output, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", v.Name, diff)
		}
	}
}
