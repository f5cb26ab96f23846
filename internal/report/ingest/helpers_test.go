package ingest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"maps"
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/report/reporttest"
)

type (
	row   = reporttest.Row
	files = map[string]any
)

var point = reporttest.Point

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func scan(tb testing.TB, paths ...string) *Batch {
	tb.Helper()
	b, err := Scan(tb.Context(), paths, Given{})
	check(tb, err)
	tb.Cleanup(func() { check(tb, b.Close()) })
	return b
}

func scanFiles(tb testing.TB, content files) *Batch { return scan(tb, reporttest.Files(tb, content)) }

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func zipOf(tb testing.TB, content files) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		file, err := w.Create(name)
		check(tb, err)
		_, err = file.Write(reporttest.Bytes(tb, content[name]))
		check(tb, err)
	}
	check(tb, w.Close())
	return out.Bytes()
}

// tarOf writes a [tar.Header] as it is, with no content.
func tarOf(tb testing.TB, content files) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		h, isHeader := content[name].(tar.Header)
		var data []byte
		if !isHeader {
			data = reporttest.Bytes(tb, content[name])
			h.Size = int64(len(data))
		}
		h.Name = name
		check(tb, w.WriteHeader(&h))
		_, err := w.Write(data)
		check(tb, err)
	}
	_ = w.Close() // a header may promise more than follows
	return gzipped(out.Bytes())
}
