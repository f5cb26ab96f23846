package worker

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// Inputs returns the files and folders outside its own folder that the job at dir
// reads. Those in the project are relative to it, unless the job names them by an
// absolute path.
func (j Job) Inputs(dir string) []string {
	run := runfolder.RunDirOf(dir)
	project := runfolder.ProjectOf(run)
	own := []string{runfolder.RunPath(run)}
	if j.Launch.Script != nil {
		own = append(own, j.scriptsDir(dir))
	}
	if j.InContainer() && j.Image.Ref == "" {
		for _, other := range imagesOfJobs(run, j.ImageName) {
			own = append(own, runfolder.ImagePath(runfolder.JobDir(run, other.job)))
		}
	}
	var paths []string
	for _, path := range own {
		relative, _ := filepath.Rel(project, path) // both start at dir
		paths = append(paths, relative)
	}
	for _, p := range j.Points {
		paths = slices.AppendSeq(paths, maps.Keys(p.Inputs))
	}
	for _, path := range j.dataPaths() {
		if existsIn(project, path) { // a trace or a tokenizer may be on the Hub
			paths = append(paths, filepath.Clean(path))
		}
	}
	for _, word := range j.words() {
		if filepath.IsLocal(word) && filepath.Clean(word) != "." && existsIn(project, word) {
			paths = append(append(paths, filepath.Clean(word)), neighbours(project, word)...)
		}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return j.Untrusted && !filepath.IsLocal(path) && !j.hasEvalData(path) })
	slices.Sort(paths)
	return slices.Compact(paths)
}

// hasEvalData reports whether path is an eval's data set, which planning has read as
// one. No other file from outside the project may reach a fork's code.
func (j Job) hasEvalData(path string) bool {
	return slices.ContainsFunc(j.Points, func(p PointSpec) bool { return p.IsEval() && slices.Contains(p.Workload.Traits().Files, path) })
}

// dataPaths returns the names of the data that the points read. A folder of weights
// is not among them, since one outside the project is the node's own.
func (j Job) dataPaths() (paths []string) {
	for _, p := range j.Points {
		traits := p.Workload.Traits()
		paths = slices.AppendSeq(append(paths, traits.Files...), maps.Keys(p.Inputs))
		if traits.Tokenizer != "" && traits.Tokenizer != p.Identity.ModelPath {
			paths = append(paths, traits.Tokenizer)
		}
	}
	return paths
}

// words returns the words of all that the job runs. Some name files of the project,
// such as a script or a chat template.
func (j Job) words() []string {
	texts := launchTexts(j.Launch)
	for _, p := range j.Points {
		texts = append(texts, p.Identity.ModelPath)
		if e, ok := p.Workload.(*workload.Eval); ok {
			texts = append(texts, e.Spec.Command...)
		}
	}
	return wordsOf(texts)
}

// launchTexts returns each process's command, options and variables. A value follows its name.
func launchTexts(launch model.Launch) (texts []string) {
	for _, process := range launch.Processes {
		options, _ := json.Marshal(process.Options) // it was read from JSON or YAML
		texts = slices.Concat(texts, process.Command, []string{string(options)})
		for name, value := range process.Env {
			texts = append(texts, name+"=", value)
		}
	}
	return texts
}

// wordsOf returns the parts of texts that may be paths.
func wordsOf(texts []string) (words []string) {
	for _, text := range texts {
		_, value, _ := strings.Cut(text, "=")
		words = append(words, text, value)
		// Within a longer text, a mere word is too likely to be a folder's name by chance.
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n\"';=:", r) }) {
			if strings.ContainsAny(word, "./") {
				words = append(words, word)
			}
		}
	}
	return words
}

// neighbours returns what a script may import: the scripts and the Python packages in its folder.
func neighbours(project, script string) (paths []string) {
	isScript := func(name string) bool { return slices.Contains([]string{".py", ".sh", ".bash"}, filepath.Ext(name)) }
	if !isScript(script) {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(project, filepath.Dir(script))) // the script itself will fail then
	for _, e := range entries {
		path := filepath.Join(filepath.Dir(script), e.Name())
		if isScript(path) && existsIn(project, path) || existsIn(project, filepath.Join(path, "__init__.py")) {
			paths = append(paths, path)
		}
	}
	return paths
}

// existsIn reports whether a path exists. A relative one starts at project.
func existsIn(project, path string) bool {
	if !filepath.IsAbs(path) {
		path = filepath.Join(project, path)
	}
	_, err := os.Stat(path)
	return err == nil
}

// scriptsDir returns the copy of upstream's scripts that the job at dir runs.
func (j Job) scriptsDir(dir string) string {
	run := runfolder.RunDirOf(dir)
	if j.ScriptsOf != 0 {
		run = runfolder.RunDir(filepath.Dir(run), j.ScriptsOf)
	}
	return runfolder.ScriptsDir(run)
}
