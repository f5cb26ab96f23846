package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/fstest"
	"testing/iotest"
)

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"":                             "",
		"a":                            "a",
		"\uFEFF":                       "",
		"\uFEFFa\r\n\r\nb\r\n":         "a\n\nb\n",
		"a\uFEFF\rb":                   "a\uFEFF\rb",
		"\xFF\xFE\xE9\x00\r\x00\n\x00": "é\n",
		"\xFE\xFF\x00\xE9\x00\r\x00\n": "é\n",
		"a\x00b\x00":                   "a\x00b\x00", // UTF-16 with no mark is not guessed
		"caf\xE9":                      "caf\xE9",    // the file's parser names the bad byte
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
		if Check(want) != nil {
			continue // a stream of it is refused
		}
		streamed, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(in))))
		if whole := Decode([]byte(in)); err != nil || string(streamed) != string(whole) {
			t.Errorf("NewReader(%q) gives %q, %v; Decode gives %q", in, streamed, err, whole)
		}
	}
}

func TestFindYAML(t *testing.T) {
	files := fstest.MapFS{"long.yaml": {}, "short.yml": {}, "both.yaml": {}, "both.yml": {}}
	for name, want := range map[string]string{
		"long.yaml": "long.yaml", "long.yml": "long.yaml", "short.yaml": "short.yml",
		"none.yaml": "none.yaml", "short.json": "short.json", "both.yaml": "",
	} {
		if got, err := FindYAML(files, name); got != want || (err != nil) != (want == "") {
			t.Errorf("FindYAML(%q) = %q, %v; want %q", name, got, err, want)
		}
	}
}
