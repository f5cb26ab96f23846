package runfolder

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

// RunsDir is where a project keeps its run folders.
const RunsDir = ".infersweep/runs"

// The names in a run's folder.
const (
	JobsDir           = "jobs" // holds a folder for each job
	RunFile           = "run.json"
	EventsFile        = "events.jsonl"
	AggregateFile     = "agg_bmk.json"
	EvalAggregateFile = "agg_eval_all.json"
	ChangelogFile     = "changelog_metadata.json"
	ExperimentFile    = "experiment.json"
	ExplanationFile   = "explanation.json"
	LockFile          = "lock" // a job has one too
)

// The names in a job's folder.
const (
	JobFile    = "job.json"
	StatusFile = "status.json"
	EngineLog  = "engine.log"
	WorkerLog  = "worker.log"
	ServerLog  = "server.log"
)

// The names in the folder of a point or an eval.
const (
	RawFile        = "raw.json"
	RecordFile     = "result.json"
	RequestsFile   = "requests.jsonl"
	GPUSamplesFile = "gpu_samples.csv"
	EvalMetaFile   = "meta_env.json"
	EvalRecordFile = "eval.json"
	EvalLog        = "eval.log"
)

// RunDir returns the folder of the run with this id.
func RunDir(runsDir string, id int64) string {
	return filepath.Join(runsDir, strconv.FormatInt(id, 10))
}

// JobDir returns the folder of a job of the run at runDir.
func JobDir(runDir, job string) string { return filepath.Join(runDir, JobsDir, job) }

// PointDir returns the folder of a point or an eval of the job at jobDir.
func PointDir(jobDir, point string) string { return filepath.Join(jobDir, point) }

// RunDirOf returns the folder of the run that a job belongs to.
func RunDirOf(jobDir string) string { return filepath.Join(jobDir, "..", "..") }

// ProjectOf returns the project that holds a run's folder under [RunsDir].
func ProjectOf(runDir string) string { return filepath.Join(runDir, "..", "..", "..") }

// RunPath returns the file that holds a [Run].
func RunPath(runDir string) string { return filepath.Join(runDir, RunFile) }

// EventsPath returns the file that holds a run's events.
func EventsPath(runDir string) string { return filepath.Join(runDir, EventsFile) }

// AggregatePath returns the file that lists a run's records in upstream's format.
func AggregatePath(runDir string) string { return filepath.Join(runDir, AggregateFile) }

// EvalAggregatePath returns the file that lists a run's evals in upstream's format.
func EvalAggregatePath(runDir string) string { return filepath.Join(runDir, EvalAggregateFile) }

// ChangelogPath returns the file with the changelog entries that asked for a run.
func ChangelogPath(runDir string) string { return filepath.Join(runDir, ChangelogFile) }

// RequestPath returns the file that says what was asked for, so that a resume can plan it again.
func RequestPath(runDir string) string { return filepath.Join(runDir, "request.json") }

// CancelPath returns the file whose presence asks the process that drives a run to stop.
func CancelPath(runDir string) string { return filepath.Join(runDir, "cancel") }

// OriginsPath returns the file that says which earlier runs a bot's run took points from.
func OriginsPath(runDir string) string { return filepath.Join(runDir, "origins.json") }

// DesignPath returns the file that says which variants and repeats an experiment measures.
func DesignPath(runDir string) string { return filepath.Join(runDir, "design.json") }

// ExperimentPath returns the file with what a run of variants or repeats found.
func ExperimentPath(runDir string) string { return filepath.Join(runDir, ExperimentFile) }

// SearchPath returns the file with all that an adaptive run may measure.
func SearchPath(runDir string) string { return filepath.Join(runDir, "search.json") }

// AnswerPath returns the file with what an adaptive run found.
func AnswerPath(runDir string) string { return filepath.Join(runDir, "answer.json") }

// QuestionPath returns the file that says what explain was asked.
func QuestionPath(runDir string) string { return filepath.Join(runDir, "question.json") }

// ExplanationPath returns the file with what explain found. Both explain's own
// run and the run that it explains have one.
func ExplanationPath(runDir string) string { return filepath.Join(runDir, ExplanationFile) }

// ScriptsDir returns the folder with a run's copy of upstream's scripts.
func ScriptsDir(runDir string) string { return filepath.Join(runDir, "checkout") }

// LockPath returns the file that is locked by the one process at work on a run or a job.
func LockPath(runOrJobDir string) string { return filepath.Join(runOrJobDir, LockFile) }

// JobPath returns the file that says what a job launches and measures.
func JobPath(jobDir string) string { return filepath.Join(jobDir, JobFile) }

// StatusPath returns the file in which a worker says how far its job has come.
func StatusPath(jobDir string) string { return filepath.Join(jobDir, StatusFile) }

// ImagePath returns the file that says which image a job's containers ran.
func ImagePath(jobDir string) string { return filepath.Join(jobDir, "image.json") }

// WorkerLogPath returns the file with the worker's own output.
func WorkerLogPath(jobDir string) string { return filepath.Join(jobDir, WorkerLog) }

// EngineLogPath returns the file with the output of the process that gets the load.
func EngineLogPath(jobDir string) string { return filepath.Join(jobDir, EngineLog) }

// ServerLogPath returns the engine's log of a job that upstream's script launched.
func ServerLogPath(jobDir string) string { return filepath.Join(jobDir, ServerLog) }

// WorkspaceDir returns the folder in which a job runs upstream's script.
func WorkspaceDir(jobDir string) string { return filepath.Join(jobDir, "workspace") }

// SRTRecipePath returns the recipe that a job gives to srtctl.
func SRTRecipePath(jobDir string) string { return filepath.Join(jobDir, "srt-recipe.yaml") }

// SRTOutputsDir returns the folder that srtctl writes a job's logs and results to.
func SRTOutputsDir(jobDir string) string { return filepath.Join(jobDir, "outputs") }

// ProcessLogPath returns the file with the output of any other process of a job.
func ProcessLogPath(jobDir, process string) string { return filepath.Join(jobDir, process+".log") }

// IsLog reports whether a file of a run folder holds the output of a program.
func IsLog(path string) bool { return filepath.Ext(path) == ".log" }

// ProcessOptionsPath returns the options file that a process is launched with.
func ProcessOptionsPath(jobDir, process string) string {
	return filepath.Join(jobDir, process+".options.yaml")
}

// ProcessSamplesPath returns the file with the samples of a process's GPUs over the whole job.
func ProcessSamplesPath(jobDir, process string) string {
	return filepath.Join(jobDir, process+".gpus.csv")
}

// ProcessSocketPath returns the socket that reaches a process which has no network.
func ProcessSocketPath(jobDir, process string) string {
	return filepath.Join(jobDir, process+".socket")
}

// RawPath returns the file with the load generator's report, in upstream's format.
func RawPath(pointDir string) string { return filepath.Join(pointDir, RawFile) }

// RecordPath returns the file of a point's record, which is written last.
func RecordPath(pointDir string) string { return filepath.Join(pointDir, RecordFile) }

// RefusedSuffix ends the name of a record that came from another machine and was not believed.
const RefusedSuffix = ".refused"

// RefusedPath returns where such a record is kept. Its name starts at the job's folder.
func RefusedPath(jobDir, name string) string { return filepath.Join(jobDir, name+RefusedSuffix) }

// RequestsPath returns the file with a line for each request of a point.
func RequestsPath(pointDir string) string { return filepath.Join(pointDir, RequestsFile) }

// GPUSamplesPath returns the file with the samples of a point's GPUs.
func GPUSamplesPath(pointDir string) string { return filepath.Join(pointDir, GPUSamplesFile) }

// EvalMetaPath returns the file that describes an eval to upstream's tools.
func EvalMetaPath(evalDir string) string { return filepath.Join(evalDir, EvalMetaFile) }

// EvalRecordPath returns the file of an eval's record, which is written last.
func EvalRecordPath(evalDir string) string { return filepath.Join(evalDir, EvalRecordFile) }

// EvalLogPath returns the file with the output of an eval's command.
func EvalLogPath(evalDir string) string { return filepath.Join(evalDir, EvalLog) }

// CountResults counts the finished points and evals of the run at runDir. It opens no file.
func CountResults(runDir string) (n int) {
	for _, name := range []string{RecordFile, EvalRecordFile} {
		found, _ := fs.Glob(os.DirFS(runDir), JobsDir+"/*/*/"+name) // the pattern is sound
		n += len(found)
	}
	return n
}

// SaveRun writes run.json again, after a change to f.Run.
func (f *Folder) SaveRun() error { return WriteJSON(RunPath(f.Dir), f.Run) }
