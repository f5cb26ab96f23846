package recipe

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

var (
	helperExtensions = []string{".sh", ".py", ".patch", ".diff", ".slurm"}
	helperName       = regexp.MustCompile(`[\w./-]*\w\.(sh|py|patch|diff|slurm)\b`)
	commentLine      = regexp.MustCompile(`(?m)(^|[ \t])#( .*|\S*)$`)
)

// IsHelper reports whether a file is of a kind that [Book.Helpers] can return.
func IsHelper(file string) bool { return slices.Contains(helperExtensions, path.Ext(file)) }

// Helpers returns the scripts and patches that a launch file names, directly or
// through each other. Those that are shared serve many configs, and belong to
// none. Upstream's library, which every script names, is in neither list.
func (b *Book) Helpers(file string) (own, shared []string) {
	c := b.upstream
	isShared := func(name string) bool { return strings.Contains(name, "/amd_utils/") }
	for queue := []string{file}; len(queue) > 0; queue = queue[1:] {
		for _, name := range c.namedBy(queue[0]) {
			if name == file || name == path.Join(c.root, benchscript.Library) || slices.Contains(own, name) || slices.Contains(shared, name) {
				continue
			}
			if queue = append(queue, name); isShared(name) || slices.Contains(shared, queue[0]) {
				shared = append(shared, name)
			} else {
				own = append(own, name)
			}
		}
	}
	return own, shared
}

// namedBy returns the files that one file names outside its comments.
func (c *checkout) namedBy(file string) []string {
	if known, ok := c.names.Load(file); ok {
		return known.([]string)
	}
	var found []string
	data, _ := fs.ReadFile(c.project, file) // its reader reports that
	text := textfile.Text(data)
	for line := range strings.Lines(text) {
		if !strings.Contains(line, ".") || !slices.ContainsFunc(helperExtensions, func(end string) bool { return strings.Contains(line, end) }) {
			continue
		}
		for _, word := range helperName.FindAllString(commentLine.ReplaceAllString(strings.TrimSpace(line), ""), -1) {
			if name := c.helper(file, word, text); name != "" && !slices.Contains(found, name) {
				found = append(found, name)
			}
		}
	}
	c.names.Store(file, found)
	return found
}

// helper returns the file that a word of the text of another stands for, or "".
func (c *checkout) helper(from, word, text string) string {
	if strings.HasPrefix(from, Dir+"/") || !c.hasScripts {
		for _, name := range []string{path.Clean(word), path.Join(path.Dir(from), word)} {
			if info, err := fs.Stat(c.project, name); err == nil && info.Mode().IsRegular() {
				return name
			}
		}
	}
	candidates := c.named(path.Base(word))
	for _, fits := range []func(string) bool{
		func(name string) bool { return strings.HasSuffix(word, name) },
		func(name string) bool { return path.Join(c.root, name) == path.Join(path.Dir(from), word) },
		func(string) bool { return len(candidates) == 1 },
		func(name string) bool { return path.Dir(path.Join(c.root, name)) == path.Dir(from) },
		func(name string) bool { return strings.Contains(text, "/"+path.Base(path.Dir(name))) },
	} {
		if i := slices.IndexFunc(candidates, fits); i >= 0 {
			return path.Join(c.root, candidates[i])
		}
	}
	return ""
}
