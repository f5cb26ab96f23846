package runfolder

import "path/filepath"

// SpotPlanPath returns the file that says what a spot check may measure, and against what.
func SpotPlanPath(runDir string) string { return filepath.Join(runDir, "spot_plan.json") }

// SpotReportPath returns the file with what a spot check found.
func SpotReportPath(runDir string) string { return filepath.Join(runDir, "spot_check.json") }
