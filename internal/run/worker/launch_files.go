package worker

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// leadsOutput matches what stands before the name of a file that is written: a
// shell's redirection, or a flag, an option or a variable for a log or an output.
const leadsOutput = `(?i)(>|\btee( -a)?|(\b|_)(log|out|output|pid)([-_]?(file|path|to))?["']?[ =:])[\s"']*`

// LaunchFiles returns the files of the project, which is the working folder, that a
// launch or an eval's command names and does not write: a script, a config file, a
// chat template. Upstream's scripts are not among them, since a run has its own copy of those.
func LaunchFiles(launch model.Launch, w workload.Workload) []string {
	return namedFiles(launch, w, projectFile)
}

// FilesRead returns the files in project that a point reads: its [LaunchFiles], and
// its prompts, traces and tokenizer. The weights at modelPath are left out.
func FilesRead(project fs.FS, launch model.Launch, w workload.Workload, modelPath string) []string {
	paths := namedFiles(launch, w, func(word string) string {
		name := filepath.Clean(word)
		if name == filepath.Clean(modelPath) || !isPlainFile(project, name) {
			return ""
		}
		return name
	})
	if traits := w.Traits(); !traits.Eval {
		read := slices.Clone(traits.Files)
		if traits.Tokenizer != "" && filepath.Clean(traits.Tokenizer) != filepath.Clean(modelPath) {
			read = append(read, traits.Tokenizer)
		}
		for _, data := range read {
			// What is not there may be on the Hub, or outside the project.
			_ = fs.WalkDir(project, filepath.Clean(data), func(name string, _ fs.DirEntry, err error) error {
				if isPlainFile(project, name) {
					paths = append(paths, name)
				}
				return err
			})
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func isPlainFile(project fs.FS, name string) bool {
	info, err := fs.Stat(project, name)
	return err == nil && info.Mode().IsRegular()
}

// namedFiles returns the files that are named and not written. fileOf returns the
// file that a word names, or "".
func namedFiles(launch model.Launch, w workload.Workload, fileOf func(word string) string) (paths []string) {
	if launch.Script != nil {
		return nil
	}
	texts := launchTexts(launch)
	if e, ok := w.(*workload.Eval); ok {
		texts = append(texts, e.Spec.Command...)
	}
	for _, word := range wordsOf(texts) {
		if path := fileOf(word); path != "" && !isOutput(word, texts) {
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
