package changelog

import (
	"io"
	"io/fs"
	"strings"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// prune returns the fork's files less the configs whose text the head has too,
// and the keys of those. Most changes touch a few configs, and parsing all the
// others a second time would be a third of a check's work.
func prune(fork, head *side) (rest fs.FS, same map[string]bool) {
	read := func(s *side, name string) string {
		data, _ := fs.ReadFile(s.files, name) // then nothing is pruned, and the catalog's reader has its say
		return textfile.Text(data)
	}
	files, texts, same := catalog.Find(head.files), map[string]string{}, map[string]bool{}
	if read(fork, files.Runners) != read(head, files.Runners) {
		return fork.files, same
	}
	for _, name := range files.Masters {
		now := map[string]bool{}
		for _, text := range configTexts(read(head, name)) {
			now[text] = true
		}
		var kept strings.Builder
		for _, text := range configTexts(read(fork, name)) {
			// An anchor or an alias ties a config's meaning to another's text.
			if key, _, plain := strings.Cut(text, ":\n"); plain && now[text] && !strings.ContainsAny(text, "&*") {
				same[key] = true
			} else {
				kept.WriteString(text)
			}
		}
		texts[name] = kept.String()
	}
	return overlay{fork.files, texts}, same
}

// configTexts cuts a master file before each line that starts with a key.
func configTexts(text string) (texts []string) {
	start, end := 0, 0
	for line := range strings.Lines(text) {
		if end > start && !strings.ContainsAny(line[:1], " \t\r\n#") {
			texts, start = append(texts, text[start:end]), end
		}
		end += len(line)
	}
	return append(texts, text[start:])
}

// An overlay gives some files of an FS another text.
type overlay struct {
	fs.FS
	texts map[string]string
}

func (o overlay) Open(name string) (fs.File, error) {
	f, err := o.FS.Open(name)
	if text, ok := o.texts[name]; ok && err == nil {
		return overlaidFile{f, strings.NewReader(text)}, nil
	}
	return f, err
}

type overlaidFile struct {
	fs.File
	text io.Reader
}

func (f overlaidFile) Read(p []byte) (int, error) { return f.text.Read(p) }
