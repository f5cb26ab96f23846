package ingest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// claiming returns a zip whose one entry holds a kilobyte, and says that it holds size.
func claiming(t *testing.T, name string, size uint64) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	file, err := w.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: size, CompressedSize64: 1024})
	check(t, err)
	_, err = file.Write(make([]byte, 1024))
	check(t, err)
	check(t, w.Close())
	return out.Bytes()
}

func TestABadArchiveIsRefusedWhole(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	with := func(name string, content any) files { return files{"-good.json": point(4, 200), name: content} }
	good := tarOf(t, with("other.json", point(8, 300)))
	for name, tc := range map[string]struct {
		data []byte
		want string
	}{
		"up.zip":       {zipOf(t, with("../out.json", "{}")), "would escape"},
		"windows.zip":  {zipOf(t, with(`a\..\..\out.json`, "{}")), "would escape"},
		"up.tar.gz":    {tarOf(t, with("a/../../out.json", "{}")), "would escape"},
		"absolute.tgz": {tarOf(t, with(filepath.Join(temp, "out.json"), "{}")), "would escape"},
		"symlink.tgz":  {tarOf(t, with("a", tar.Header{Typeflag: tar.TypeSymlink, Linkname: temp})), "link or a device"},
		"hardlink.tgz": {tarOf(t, with("a.json", tar.Header{Typeflag: tar.TypeLink, Linkname: "../b"})), "link or a device"},
		"huge.tgz":     {tarOf(t, with("a.bin", tar.Header{Size: 3 << 30})), "past the limit of 2 GiB"},
		"huge.zip":     {claiming(t, "a.log", 1<<40), "past the limit of 2 GiB"},
		"json.zip":     {claiming(t, "a.json", 300<<20), "past the limit of 256 MiB"},
		"liar.zip":     {claiming(t, "a.json", 10), "not a valid zip"},
		"deep.zip":     {zipOf(t, files{"b.zip": zipOf(t, files{"c.zip": zipOf(t, with("a.txt", ""))})}), "more than 2 deep"},
		"cut.tgz":      {good[:len(good)-6], "unexpected EOF"},
		"text.zip":     {[]byte("hello"), "not a valid zip"},
	} {
		b := scanFiles(t, files{name: tc.data})
		if len(b.Runs) > 0 || len(b.Refused) != 1 || !strings.Contains(b.Refused[0].Reason, tc.want) || !strings.Contains(b.Refused[0].Path, name) {
			t.Errorf("%s gives %d runs and %+v, want only a refusal with %q", name, len(b.Runs), b.Refused, tc.want)
		}
		check(t, b.Close())
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("files were left: %v", left)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(tarOf(f, files{"a/b.json": "{}"}))
	f.Add(tarOf(f, files{"../b.json": "{}"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		parent := t.TempDir()
		check(t, os.Mkdir(filepath.Join(parent, "in"), 0o755))
		_ = Unpack(t.Context(), bytes.NewReader(data), filepath.Join(parent, "in"))
		if entries, _ := os.ReadDir(parent); len(entries) != 1 {
			t.Errorf("written outside: %v", entries)
		}
	})
}
