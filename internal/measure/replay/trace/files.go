package trace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

// HubPrefix starts the name of a file in a Hugging Face data set.
const HubPrefix = "hf://datasets/"

const (
	maxDocument = 1 << 30
	maxCorpus   = 64 << 30 // as downloaded, and once unpacked
)

// listFiles returns the files that a source stands for.
func listFiles(ctx context.Context, source string) ([]string, error) {
	if strings.HasPrefix(source, "hf://") {
		parts := strings.SplitN(strings.TrimPrefix(source, HubPrefix), "/", 3)
		if len(parts) < 3 || !strings.HasPrefix(source, HubPrefix) {
			return nil, diag.WithFix(fmt.Errorf("%q names no file of a data set", source), "write it as %sORG/NAME/FILE", HubPrefix)
		}
		repo, err := hub.Open(hub.Dataset, parts[0]+"/"+parts[1])
		if err != nil {
			return nil, err
		}
		path, err := repo.File(ctx, parts[2], maxCorpus)
		return []string{path}, err
	}
	info, err := os.Stat(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, diag.WithFix(fmt.Errorf("there is no trace at %s", diag.Printable(source)), "name a file, a folder or %sORG/NAME/FILE", HubPrefix)
	} else if err != nil || !info.IsDir() {
		return []string{source}, err
	}
	entries, err := os.ReadDir(source)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, e := range entries {
		if ext := extension(e.Name()); !e.IsDir() && e.Name()[0] != '.' && (ext == ".json" || ext == ".jsonl") {
			files = append(files, filepath.Join(source, e.Name()))
		}
	}
	return files, nil
}

func extension(name string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
}

// scanFile passes on each document of a file, which visit may keep. Its offset
// is -1 if it cannot be read from there again.
func scanFile(path string, visit func(d document, offset int64) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	in, seekable := bufio.NewReader(f), info.Mode().IsRegular()
	if magic, _ := in.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return unreadable(path, err)
		}
		in, seekable = bufio.NewReader(unzipped), false
	}
	// Text that needs no decoding stays where it is in the file.
	var text io.Reader = in
	start, err := in.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return unreadable(path, err)
	}
	if !bytes.Equal(textfile.Decode(start), start) {
		text, seekable = textfile.NewReader(in), false
	}
	return scanLines(path, text, func(d document, offset int64) error {
		if !seekable {
			offset = -1
		}
		return visit(d, offset)
	})
}

// scanLines takes each line for a document or, if the first is no whole object
// and the name does not say JSONL, all of them together.
func scanLines(path string, text io.Reader, visit func(document, int64) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxDocument)
	searched := 0
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := searched + bytes.IndexByte(data[searched:], '\n') + 1
		if end == searched {
			end, searched = len(data), len(data)
			if !atEOF || end == 0 {
				return 0, nil, nil
			}
		}
		searched = 0
		return end, data[:end], nil
	})
	var whole document
	var next, wholeOffset int64
	first := true
	for n := 1; lines.Scan() && lines.Err() == nil; n++ {
		line := lines.Bytes()
		next += int64(len(line))
		if whole.text != nil {
			if whole.text = append(whole.text, line...); len(whole.text) > maxDocument {
				return unreadable(path, bufio.ErrTooLong)
			}
			continue
		}
		line = bytes.TrimLeft(line, space)
		if len(line) == 0 {
			continue
		}
		d, offset := document{diag.Place{File: path, Line: n}, bytes.Clone(line)}, next-int64(len(line))
		if trimmed := bytes.TrimRight(d.text, space); first && extension(path) != ".jsonl" && !bytes.HasSuffix(trimmed, []byte("}")) {
			whole, wholeOffset = d, offset
		} else if err := visit(document{d.at, trimmed}, offset); err != nil {
			return err
		}
		first = false
	}
	if err := lines.Err(); err != nil {
		return unreadable(path, err)
	}
	if whole.text == nil {
		return nil
	}
	return visit(document{whole.at, bytes.TrimRight(whole.text, space)}, wholeOffset)
}

func unreadable(path string, err error) error {
	if errors.Is(err, bufio.ErrTooLong) {
		return diag.WithFix(fmt.Errorf("%s holds a trace of more than %d MiB", diag.Printable(path), maxDocument>>20), "put each trace on a line of its own")
	}
	return diag.WithFix(fmt.Errorf("read %s: %w", diag.Printable(path), err), "check that the file is whole")
}
