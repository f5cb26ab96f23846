package runfolder

import "path/filepath"

// ScratchDir returns the folder that a job's processes share while they run. It is no part of the results.
func ScratchDir(jobDir string) string { return filepath.Join(jobDir, "scratch") }
