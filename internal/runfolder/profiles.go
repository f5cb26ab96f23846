package runfolder

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const (
	// profileDirSuffix follows the name of a point. Profiles are taken after all of a
	// job's points have their results, when their own folders no longer change.
	profileDirSuffix = ".profile"
	// ProfileSuffix ends the name of a profile: gzipped JSON in Chrome's trace format.
	ProfileSuffix = ".json.gz"
)

// ProfileDir returns the folder with the profiles of a point of the job at jobDir.
func ProfileDir(jobDir, point string) string { return PointDir(jobDir, point) + profileDirSuffix }

// ProfileName returns the [File.Name] of one profile of a point.
func ProfileName(job, point, name string) string { return NameInJob(job, point+profileDirSuffix, name) }

// ProfileOf returns the job and the point of the profile with this [File.Name].
// Both are empty for any other file.
func ProfileOf(name string) (job, point string) {
	matches, _ := path.Match(profilePattern, name) // the pattern is well formed
	if !matches {
		return "", ""
	}
	parts := strings.Split(name, "/")
	return parts[1], strings.TrimSuffix(parts[2], profileDirSuffix)
}

var profilePattern = ProfileName("*", "?*", "?*"+ProfileSuffix)

// Profiles returns the paths of all profiles of the run at runDir, in order.
func Profiles(runDir string) []string {
	names, _ := fs.Glob(os.DirFS(runDir), profilePattern) // the pattern is well formed
	for i, name := range names {
		names[i] = filepath.Join(runDir, name)
	}
	return names
}
