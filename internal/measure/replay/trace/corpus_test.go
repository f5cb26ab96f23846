package trace

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/infersweep/infersweep/internal/base/diag"
)

func mustOpen(t *testing.T, source string) *Corpus {
	t.Helper()
	c, err := Open(t.Context(), source, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func mustLoad(t *testing.T, c *Corpus, i int) *Tree {
	t.Helper()
	tree, err := c.Load(i)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// folder writes files, given as name and content in turn.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func file(t *testing.T, name, content string) string {
	return filepath.Join(folder(t, name, content), name)
}

func zipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	w.Close()
	return packed.String()
}

func utf16(t *testing.T, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

const (
	traceA  = `{"id":"a","block_size":4,"requests":[{"type":"n","t":0,"in":9,"out":2,"hash_ids":[1,2]},{"type":"s","t":5,"in":13,"out":0,"hash_ids":[1,2,3],"api_time":null}],"totals":{}}`
	traceB  = `{"id":"b","block_size":4,"requests":[{"type":"n","t":0,"in":40,"out":7,"hash_ids":[1]}]}`
	arrival = `{"timestamp":0,"input_length":600,"output_length":5,"hash_ids":[1,2]}`
)

func TestEveryPackingIsTheSameCorpus(t *testing.T) {
	lines := traceA + "\n" + traceB + "\n"
	want := mustOpen(t, file(t, "t.jsonl", lines)).Describe(0)
	if want.Traces != 2 || want.Requests != 3 || want.HitBlocks != 2 || want.Context != 47 || want.Output.Total != 10 {
		t.Fatalf("got %+v", want)
	}
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/datasets/org/set/resolve/") || !strings.HasSuffix(r.URL.Path, "/data/t.jsonl") {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("X-Repo-Commit", strings.Repeat("c", 40))
		w.Header().Set("ETag", `"abc"`)
		fmt.Fprint(w, lines)
	}))
	defer hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	t.Setenv("HF_HUB_OFFLINE", "")
	for name, source := range map[string]string{
		"gzipped":                    file(t, "t.jsonl.gz", zipped(lines)),
		"gzipped under another name": file(t, "traces", zipped(lines)),
		"from Windows":               file(t, "t.jsonl", "\uFEFF"+traceA+"\r\n\r\n  \r\n"+traceB),
		"UTF-16":                     file(t, "t.jsonl", utf16(t, lines)),
		"UTF-16, gzipped":            file(t, "t.jsonl.gz", zipped(utf16(t, lines))),
		"a folder":                   folder(t, "b.json.gz", zipped(traceB), "a.json", traceA, "README.md", "traces", "._a.json", "x"),
		"in a data set":              HubPrefix + "org/set/data/t.jsonl",
	} {
		c := mustOpen(t, source)
		if diff := cmp.Diff(want, c.Describe(0)); diff != "" || layout(mustLoad(t, c, 1), 0) != "u40" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(traceA), "", " "); err != nil {
		t.Fatal(err)
	}
	if tree := mustLoad(t, mustOpen(t, file(t, "a.json", "\n"+indented.String())), 0); layout(tree, 1) != "u8 a4 u1" {
		t.Errorf("an indented trace gives %s", layout(tree, 1))
	}
}

// Among the faults are a time that is no number, and a row that cannot hold its blocks.
func TestAFaultIsNamedByFileAndLine(t *testing.T) {
	weka := func(request string) string { return traceA + "\n\n" + `{"id":"x","requests":[` + request + `]}` }
	for _, tc := range []struct{ name, content, want string }{
		{"t.jsonl", weka(`{"t":"soon","in":1,"out":1}`), "t.jsonl:3: requests.t is a string, not a finite number"},
		{"t.jsonl", weka(`{"t":NaN,"in":1,"out":1}`), "t.jsonl:3: not JSON"},
		{"t.jsonl", weka(`{"t":1e999,"in":1,"out":1}`), "not a finite number"},
		{"t.jsonl", weka(`{"t":0,"in":1}`), `t.jsonl:3: trace "x", entry 1: it needs t, in and out`},
		{"t.jsonl", weka(`{"t":0,"in":-4,"out":1}`), "its prompt has -4 tokens"},
		{"t.jsonl", weka(`{"t":0,"in":99999999999,"out":1}`), "not 1 to 16777216"},
		{"t.jsonl", weka(`{"t":0,"in":64,"out":1,"hash_ids":[1,"b"]}`), "t.jsonl:3: hash_ids is not a list of 64-bit integers"},
		{"t.jsonl", weka(`{"t":0,"in":64,"out":1,"hash_ids":{"leaf":0}}`), "hash_ids is not a list"},
		{"t.jsonl", weka(`{"type":"tool","t":0,"in":64,"out":1}`), `its type is "tool"`},
		{"t.jsonl", weka(``), `trace "x" has no request`},
		{"t.jsonl", traceA + "\n" + traceA, `t.jsonl:2: trace "a" is also at`},
		{"t.jsonl", traceA + "\n" + traceB[:50], "t.jsonl:2: not JSON"},
		{"t.jsonl", strings.Replace(traceA, `"block_size":4`, `"hash_id_scope":"global"`, 1), `t.jsonl:1: hash_id_scope is "global"`},
		{"t.json", "{\n\"id\": \"x\", \"requests\": [{\"hash_ids\": [1,\n2],\n\"t\": true}]\n}", "t.json:4: requests.t is a bool"},
		{"t.jsonl", arrival + "\n" + `{"timestamp":1,"input_length":20,"output_length":5,"hash_ids":[1,2]}`, "t.jsonl:2: a prompt of 20 tokens cannot hold 2 blocks of 512"},
		{"t.jsonl", arrival + "\n" + traceA, "t.jsonl:2: the line needs timestamp"},
		{"t.jsonl", "timestamp,input_length\n1,2\n", "t.jsonl:1: not JSON"},
		{"t.jsonl", `{"id":"x","requests":` + strings.Repeat(`[{"requests":`, 100_000), "t.jsonl:1: not JSON"},
		{"t.jsonl.gz", zipped(traceA + "\n" + traceB)[:60], "unexpected EOF"},
		{"t.jsonl", "\n", "holds no trace"},
	} {
		_, err := Open(t.Context(), file(t, tc.name, tc.content), 0)
		if err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("got %.200v, want %q", err, tc.want)
		}
	}
}

func TestTheBlockSizeIsFoundWhereOnlyOneFits(t *testing.T) {
	for _, tc := range []struct {
		name        string
		prompts     [][2]int // tokens and ids
		given, want int
	}{
		{"the usual size", [][2]int{{600, 2}}, 0, 512},
		{"a smaller one", [][2]int{{160, 10}}, 0, 16},
		{"a larger one", [][2]int{{5000, 5}, {20000, 20}}, 0, 1024},
		{"no id for a partial block", [][2]int{{1000, 15}, {130, 2}}, 0, 64},
		{"no power of two", [][2]int{{4800, 100}, {4801, 101}}, 0, 48},
		{"ids that stop early", [][2]int{{600, 2}, {9000, 1}}, 0, 512},
		{"many sizes fit", [][2]int{{5000, 1}}, 0, 0},
		{"and one is given", [][2]int{{5000, 1}}, 4096, 4096},
		{"none fits", [][2]int{{5000, 2}, {90000, 2}}, 0, 0},
	} {
		var lines strings.Builder
		for _, p := range tc.prompts {
			fmt.Fprintf(&lines, `{"timestamp":0,"input_length":%d,"output_length":1,"hash_ids":[%s7]}`+"\n", p[0], strings.Repeat("7,", p[1]-1))
		}
		c, err := Open(t.Context(), file(t, "t.jsonl", lines.String()), tc.given)
		if tc.want == 0 && (err == nil || !strings.Contains(err.Error(), "--trace-block-size")) || tc.want != 0 && (err != nil || mustLoad(t, c, 0).BlockSize != tc.want) {
			t.Errorf("%s: got %v, want blocks of %d", tc.name, err, tc.want)
		}
	}
	weka := file(t, "t.json", `{"id":"a","requests":[{"t":0,"in":50,"out":1,"hash_ids":[1,2,3]}]}`)
	found := mustOpen(t, weka)
	given, err := Open(t.Context(), weka, 8)
	if err != nil || mustLoad(t, found, 0).BlockSize != 16 || mustLoad(t, given, 0).BlockSize != 8 || found.SHA256 == given.SHA256 {
		t.Errorf("a session that states no size: %+v, %+v, %v", found, given, err)
	}
}

func TestAllFaultsComeInOnePassUpToALimit(t *testing.T) {
	for lines, want := range map[int]int{3: 3, 5000: mostFaults} {
		_, err := Open(t.Context(), file(t, "t.jsonl", arrival+"\n"+strings.Repeat("{}\n", lines)), 0)
		if faults, _ := err.(diag.List); len(faults) != want { //nolint:errorlint // it must be the list itself
			t.Errorf("%d bad lines give %v", lines, err)
		}
	}
}

func TestATraceThatChangesWhileItPlaysIsRefused(t *testing.T) {
	path := file(t, "t.jsonl", traceA)
	c := mustOpen(t, path)
	if err := os.WriteFile(path, []byte(strings.Replace(traceA, `"in":9`, `"in":8`, 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := c.Load(0); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("got %v", err)
	}
}

func TestALimitLeavesOutWholeTraces(t *testing.T) {
	path := file(t, "t.jsonl", traceB+"\n"+traceA)
	for _, tc := range []struct{ context, blockSize, traces int }{{47, 0, 2}, {46, 0, 1}, {24, 2, 2}, {13, 0, 0}} {
		c := mustOpen(t, path)
		if err := c.Limit(tc.context, tc.blockSize); c.Len() != tc.traces || c.TooLong != 2-tc.traces || (err != nil) != (tc.traces == 0) {
			t.Errorf("%+v: %d traces are left, %v", tc, c.Len(), err)
		}
	}
}

func TestALimitLeavesOutSingleMooncakeRequestsAndTheirHits(t *testing.T) {
	c := mustOpen(t, file(t, "t.jsonl", `{"timestamp":0,"input_length":1500,"output_length":1,"hash_ids":[1,2,3]}
{"timestamp":4000,"input_length":600,"output_length":1,"hash_ids":[1,2]}
{"timestamp":5000,"input_length":1024,"output_length":1,"hash_ids":[1,4]}`))
	err := c.Limit(1025, 0)
	if d := c.Describe(0); err != nil || d.TooLong != 1 || d.Requests != 2 || d.HitBlocks != 1 || d.Span.Max != 1 || layout(mustLoad(t, c, 0), 0) != "u600" {
		t.Errorf("got %+v, %v", d, err)
	}
	if err := c.Limit(600, 0); err == nil || !strings.Contains(err.Error(), "no request fits a context of 600 tokens: the smallest needs 601") {
		t.Errorf("got %v", err)
	}
}

func TestAFolderOfTwoFormatsIsOneFault(t *testing.T) {
	for _, dir := range []string{folder(t, "a.json", traceA, "b.jsonl", arrival+"\n"+arrival), folder(t, "a.jsonl", arrival, "b.jsonl", traceA+"\n"+traceB)} {
		if _, err := Open(t.Context(), dir, 0); err == nil || strings.Count(err.Error(), "bad-trace") != 1 || !strings.Contains(err.Error(), "b.jsonl:1: the file has the") {
			t.Errorf("got %v", err)
		}
	}
}

// Whatever is accepted must be playable: each request hangs on earlier ones, and
// has a prompt of its length that ends with the user.
func FuzzTraces(f *testing.F) {
	for _, seed := range []string{traceA, traceB + "\n" + traceA, arrival + "\n" + arrival, family, interleaved} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cake := newMooncake(0)
		_ = scanLines("t.json", strings.NewReader(text), func(d document, _ int64) error {
			if tree, err := parseWeka(d, 0); err == nil {
				checkPlayable(t, tree)
			}
			_ = cake.add(d)
			return nil
		})
		if len(cake.main.requests) > 0 && cake.settleBlockSize() == nil {
			checkPlayable(t, cake.arrivals())
		}
	})
}
