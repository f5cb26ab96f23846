package worker

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// leadsOutput matches what stands before the name of a file that is written: a
// shell's redirection, or a flag, an option or a variable for a log or an output.
const leadsOutput = `(?i)(>|\btee( -a)?|(\b|_)(log|out|output|pid)([-_]?(file|path|to))?["']?[ =:])[\s"']*`

// LaunchFiles returns the files of the project, which is the working folder, that a
// launch names and does not write: a script, a config file, a chat template.
// Upstream's scripts are not among them, since a run has its own copy of those.
func LaunchFiles(launch model.Launch) (paths []string) {
	if launch.Script != nil {
		return nil
	}
	texts := launchTexts(launch)
	for _, word := range wordsOf(texts) {
		if path := projectFile(word); path != "" && !isOutput(word, texts) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// projectFile returns the relative path of the project's plain file that word names, or "".
func projectFile(word string) string {
	if filepath.IsAbs(word) {
		project, _ := os.Getwd()
		word, _ = filepath.Rel(project, word) // "" on an error, which is not local
	}
	if !filepath.IsLocal(word) {
		return ""
	}
	if info, err := os.Stat(word); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return filepath.Clean(word)
}

// isOutput reports whether the texts name the file as one to write. Each boot
// changes such a file, so it would make every finished point look outdated.
func isOutput(file string, texts []string) bool {
	written, _ := regexp.MatchString(leadsOutput+regexp.QuoteMeta(file)+`($|[\s"';])`, strings.Join(texts, " ")) // only a name that is not UTF-8 fails
	return written || runfolder.IsLog(file)
}
