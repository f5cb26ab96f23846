package changelog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// FileName is the changelog's path in a project. It may end in .yml instead.
const FileName = "perf-changelog.yaml"

// entryStart is how upstream wants each entry to begin.
const entryStart = "- config-keys:"

// A file is one version of the changelog.
type file struct {
	name string
	raw  string // as saved
	// text is raw in UTF-8 with LF line ends, the last one included. All
	// offsets are into it.
	text     string
	preamble string // comments above the first block
	blocks   []*block
}

// readFile reads a version of the changelog. One that does not exist is empty.
func readFile(files fs.FS, name string) (*file, error) {
	f, err := files.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return newFile(name, ""), nil
	}
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var raw strings.Builder
	if _, err := io.Copy(&raw, io.LimitReader(f, yamlnode.MaxBytes+1)); err != nil {
		return nil, err
	}
	if raw.Len() > yamlnode.MaxBytes {
		var faults diag.List
		faults.Add(diag.Place{File: name}, "too-large", fmt.Sprintf("the file is larger than %d MiB", yamlnode.MaxBytes>>20), "move its oldest entries to another file")
		return nil, faults
	}
	return newFile(name, raw.String()), nil
}

func newFile(name, raw string) *file {
	f := &file{name: name, raw: raw, text: normalize(raw)}
	for line := range strings.Lines(f.text) {
		if word := strings.TrimSpace(line); !isBlankOrComment(line) && word != "---" && word != "[]" {
			break
		}
		f.preamble = f.text[:len(f.preamble)+len(line)]
	}
	start, line := len(f.preamble), 1+strings.Count(f.preamble, "\n")
	for start < len(f.text) {
		text := f.text[start:]
		if i := strings.Index(text, "\n"+entryStart); i >= 0 {
			text = text[:i+1]
		}
		for _, part := range cutIrregular(text) {
			f.blocks = append(f.blocks, &block{file: name, text: part, start: start, line: line})
			start, line = start+len(part), line+strings.Count(part, "\n")
		}
	}
	return f
}

// normalize undoes what an editor may do on saving, and keeps line numbers.
func normalize(raw string) string {
	text := strings.ReplaceAll(textfile.Text(raw), "\r", "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// cutIrregular cuts text further if it holds entries that start in another
// way: with another field, with an indent, or without their dash.
func cutIrregular(text string) []string {
	if !strings.Contains(text, "\n-") && strings.Count(text, "config-keys:") < 2 {
		return []string{text}
	}
	if whole := (&block{text: text}); whole.sound() {
		return []string{text} // the likeness was inside a description
	}
	var parts []string
	start, end, hasKeys := 0, 0, false
	for line := range strings.Lines(text) {
		word, dashed := strings.CutPrefix(strings.TrimLeft(line, " \t"), "-")
		isKeys := strings.HasPrefix(strings.TrimLeft(word, " \t"), "config-keys:")
		if end > start && (isKeys && (dashed || hasKeys) || line[0] == '-' && fieldOf(line) != "") {
			parts, start, hasKeys = append(parts, text[start:end]), end, false
		}
		end, hasKeys = end+len(line), hasKeys || isKeys
	}
	return append(parts, text[start:])
}

func isBlankOrComment(line string) bool {
	line = strings.TrimLeft(line, " \t\n")
	return line == "" || line[0] == '#'
}

// placeAt returns the place of a byte of text, which is one form of the file.
func (f *file) placeAt(text string, offset int) diag.Place {
	start := strings.LastIndexByte(text[:offset], '\n') + 1
	return diag.Place{
		File:   f.name,
		Line:   1 + strings.Count(text[:start], "\n"),
		Column: 1 + len([]rune(text[start:offset])),
		Source: showTrailingSpaces(lineAt(text, offset)),
	}
}

// lineAt returns the line that holds a byte, without its newline.
func lineAt(text string, offset int) string {
	line, _, _ := strings.Cut(text[strings.LastIndexByte(text[:offset], '\n')+1:], "\n")
	return line
}

func showTrailingSpaces(line string) string {
	kept := strings.TrimRight(line, " ")
	return kept + strings.Repeat("␣", len(line)-len(kept))
}

// trimBlankLines cuts the lines at the end of text that hold only white space.
func trimBlankLines(text string) string {
	kept := len(strings.TrimRight(text, " \t\n"))
	if kept == 0 {
		return ""
	}
	return text[:kept+strings.IndexByte(text[kept:], '\n')+1]
}
