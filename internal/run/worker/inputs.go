package worker

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
		traits := p.Workload.Traits()
		// A trace may be on the Hub, and a program on the PATH.
		for _, name := range append(traits.Files, traits.Program) {
			if name != "" && existsIn(project, name) {
				paths = append(paths, filepath.Clean(name))
			}
		}
	}
	// A recipe's command may name files of the project, such as a script or a chat template.
	for _, process := range j.Launch.Processes {
		for _, word := range process.Command {
			if _, value, isFlag := strings.Cut(word, "="); isFlag {
				word = value
			}
			if !filepath.IsLocal(word) || filepath.Clean(word) == "." {
				continue
			}
			if existsIn(project, word) {
				paths = append(paths, filepath.Clean(word))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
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
