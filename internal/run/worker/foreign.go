package worker

import (
	"errors"
	"fmt"
	"os"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// adopt makes a point's record from the raw file of upstream's client, or of
// srt-slurm's copy of it, and keeps that file in the point's folder. Such a
// client writes no verdict, and a file even when every request failed.
func adopt(id model.Identity, rawPath, pointDir string) (model.Point, error) {
	var raw ordered.Object
	if err := runfolder.ReadJSON(rawPath, &raw); err != nil {
		return model.Point{}, err
	}
	record, err := resultjson.FromRaw(id, raw)
	if err != nil {
		return record, err
	}
	judgeCounts(&record.Check, id, raw)
	if record.Verdict == model.Failed {
		// A failed record has no speeds.
		raw.Set("verdict", record.Verdict)
		raw.Set("reasons", record.Reasons)
		if record, err = resultjson.FromRaw(id, raw); err != nil {
			return record, err
		}
	}
	if err := os.MkdirAll(pointDir, 0o755); err != nil {
		return record, err
	}
	return record, copyFile(rawPath, runfolder.RawPath(pointDir), nil)
}

func judgeCounts(check *model.Check, id model.Identity, raw ordered.Object) {
	mark := func(v model.Verdict, code, fix, format string, args ...any) {
		check.Mark(v, fail(code, fix, format, args...).Reason)
	}
	conc, _ := resultjson.RawNumber(raw, "max_concurrency")
	sent, _ := resultjson.RawNumber(raw, "num_prompts")
	completed, counted := resultjson.RawNumber(raw, "completed")
	switch lost := int(sent - completed); {
	case !counted || sent < 1 || lost < 0:
		mark(model.Failed, "bad-raw-file", "", "the client's file does not say how many requests were sent and completed")
	case int(conc) != id.Conc:
		mark(model.Failed, "bad-raw-file", "", "the client's file is of concurrency %g, not %d", conc, id.Conc)
	case metrics.TooManyFailures(lost, int(sent)):
		mark(model.Failed, "requests-failed", "see the server's log", "%d of %g requests failed", lost, sent)
	case metrics.DoubtfulFailures(lost, int(sent)):
		mark(model.Suspect, "requests-failed", "see the server's log", "%d of %g requests failed", lost, sent)
	}
	// The client draws lengths from 0.8 of the row's up to all of it.
	const least, most = 0.75, 1.05
	tokens, _ := resultjson.RawNumber(raw, "total_output_tokens")
	if mean, osl := tokens/completed, float64(id.OSL); check.Verdict != model.Failed && (mean < least*osl || mean > most*osl) {
		mark(model.Suspect, "wrong-length", "check that the engine honours ignore_eos, and has room for the reply",
			"replies had %.0f tokens on average, and the row says %d", mean, id.OSL)
	}
}

// copyFile copies a file that another program wrote, less the values of secrets.
// Nothing at from is no error.
func copyFile(from, to string, secrets []string) error {
	info, err := os.Lstat(from)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular(): // a container's link would be followed outside it
		return fmt.Errorf("%s is not a plain file", from)
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	secret.AddVariables(secrets...)
	if runfolder.IsLog(to) {
		data = []byte(secret.Hide(string(data))) // in data, only known values may be touched
	}
	return runfolder.WriteBytes(to, data)
}
