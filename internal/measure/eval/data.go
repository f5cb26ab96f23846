package eval

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const (
	publisherURL = "https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data"
	// publishedDigest is the digest of the published questions and answers. It
	// does not depend on how the files were saved.
	publishedDigest = "da602acb887384d8591b1b69041bab7a86773a9af16cfc650c4d26db795cb686"
	// maxDataSize is the most bytes of a data file, once unzipped.
	maxDataSize = 64 << 20
)

// A dataFile is one file to download.
type dataFile struct{ name, sha256 string }

var publishedFiles = []dataFile{
	{"test.jsonl", "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14"},
	{"train.jsonl", "17f347dc51477c50d4efb83959dbb7c56297aba886e5544ee2aaed3024813465"},
}

// Data is the questions of GSM8K, and the solved examples shown before them.
type Data struct {
	test []document
	// draws holds the examples of each question, as places in the training set.
	draws [][shots]int
	// examples holds each training document that was drawn, as two messages in JSON.
	examples map[int]string
	digest   string
}

type document struct{ Question, Answer string }

// Published reports whether d is the data set that GSM8K's authors published.
func (d *Data) Published() bool { return d.digest == publishedDigest }

// Digest is a hash of the questions and answers.
func (d *Data) Digest() string { return d.digest }

// LoadData reads test.jsonl and train.jsonl from dir. Either may be gzipped,
// and have .gz after its name.
func LoadData(dir string) (*Data, error) {
	d, digest, pool := new(Data), sha256.New(), 0
	read := func(name string, keep func(document)) error {
		fmt.Fprintln(digest, name)
		return eachLine(filepath.Join(dir, name), func(line []byte) error {
			doc, err := parseDocument(line)
			fmt.Fprintf(digest, "%s\x00%s\x00", doc.Question, doc.Answer)
			keep(doc)
			return err
		})
	}
	if err := read("test.jsonl", func(doc document) { d.test = append(d.test, doc) }); err != nil {
		return nil, err
	}
	// The draws depend on the pool's size, and knowing them first spares the
	// memory of the examples that are never shown.
	if err := eachLine(filepath.Join(dir, "train.jsonl"), func([]byte) error { pool++; return nil }); err != nil {
		return nil, err
	}
	if len(d.test) == 0 || pool < shots {
		return nil, diag.WithFix(
			fmt.Errorf("%s has %s and %s", dir, diag.Count(len(d.test), "test question"), diag.Count(pool, "training example")),
			"an eval needs at least 1 question and %d examples", shots)
	}
	d.draws, d.examples = drawExamples(len(d.test), pool), map[int]string{}
	for _, draw := range d.draws {
		for _, i := range draw {
			d.examples[i] = ""
		}
	}
	place := 0
	err := read("train.jsonl", func(doc document) {
		if _, drawn := d.examples[place]; drawn {
			d.examples[place] = doc.example()
		}
		place++
	})
	if err != nil {
		return nil, err
	}
	d.digest = hex.EncodeToString(digest.Sum(nil))
	return d, nil
}

func parseDocument(line []byte) (doc document, err error) {
	if !utf8.Valid(line) {
		return doc, errors.New("the line is not UTF-8, and the file has no byte order mark that says otherwise")
	}
	if err = json.Unmarshal(line, &doc); err == nil && (doc.Question == "" || !strings.Contains(doc.Answer, marker)) {
		err = errors.New("the question or its final answer is missing")
	}
	return doc, err
}

func eachLine(path string, visit func([]byte) error) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		if file, err = os.Open(path + ".gz"); errors.Is(err, fs.ErrNotExist) {
			return diag.WithFix(fmt.Errorf("there is no %s, nor %[1]s.gz", path), "name the folder that holds GSM8K's test.jsonl and train.jsonl")
		}
	}
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	r := io.NopCloser(buffered)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if r, err = gzip.NewReader(buffered); err != nil {
			return fmt.Errorf("unzip %s: %w", file.Name(), err)
		}
	}
	limited := &io.LimitedReader{R: r, N: maxDataSize + 1}
	err = textfile.EachLine(file.Name(), limited, visit)
	if limited.N == 0 {
		return fmt.Errorf("%s holds more than %d MiB", file.Name(), maxDataSize>>20)
	} else if err != nil {
		return diag.WithFix(err, `each line is JSON of the form {"question": "...", "answer": "... #### 18"}`)
	}
	return nil
}

// FetchData returns the folder of the user's cache that holds GSM8K, and first
// downloads each file that is missing or has the wrong hash. The environment
// variable INFERSWEEP_GSM8K_URL names a mirror. announce is told of a download.
func FetchData(ctx context.Context, announce func(name string)) (string, error) {
	cache, err := os.UserCacheDir()
	if err == nil {
		cache = filepath.Join(cache, "infersweep", "gsm8k")
		err = fetch(ctx, cmp.Or(os.Getenv("INFERSWEEP_GSM8K_URL"), publisherURL), cache, publishedFiles, announce)
	}
	if err != nil {
		return "", diag.WithFix(fmt.Errorf("download GSM8K: %w", err),
			"with no network, copy test.jsonl and train.jsonl (gzipped or not) from github.com/openai/grade-school-math, and name their folder with --data DIR")
	}
	return cache, nil
}

func fetch(ctx context.Context, base, dir string, files []dataFile, announce func(string)) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		if f.isAt(path) {
			continue
		}
		announce("GSM8K's " + f.name)
		if err := f.download(ctx, strings.TrimRight(base, "/")+"/"+f.name, path); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}

func (f dataFile) isAt(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return f.copyChecked(io.Discard, file) == nil
}

func (f dataFile) download(ctx context.Context, from, path string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, from, nil)
	if err != nil {
		return withoutURL(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d %s", request.URL.Host, response.StatusCode, http.StatusText(response.StatusCode))
	}
	return runfolder.WriteExact(path, func(w io.Writer) error { return f.copyChecked(w, response.Body) })
}

func (f dataFile) copyChecked(w io.Writer, r io.Reader) error {
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, hash), io.LimitReader(r, maxDataSize)); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != f.sha256 {
		return fmt.Errorf("its SHA-256 is %s, but the published file's is %s", got, f.sha256)
	}
	return nil
}

// withoutURL drops the address from an error of net/http: it may hold a secret.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
