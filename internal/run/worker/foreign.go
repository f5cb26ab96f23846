package worker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/result"
)

// adopt makes a point's record from the raw file of upstream's client, or of
// srt-slurm's copy of it, and keeps that file in the point's folder. Such a
// client writes no verdict, and a file even when every request failed.
func adopt(id result.Identity, rawPath, pointDir string) (result.Record, error) {
	var raw pyjson.Object
	if err := result.ReadJSON(rawPath, &raw); err != nil {
		return result.Record{}, err
	}
	record, err := result.NewRecord(id, raw)
	if err != nil {
		return record, err
	}
	if judgeCounts(&record.Check, id, raw); record.Verdict == result.Failed {
		// A failed record has no speeds.
		raw.Set("verdict", record.Verdict)
		raw.Set("reasons", record.Reasons)
		if record, err = result.NewRecord(id, raw); err != nil {
			return record, err
		}
	}
	if err := os.MkdirAll(pointDir, 0o755); err != nil {
		return record, err
	}
	return record, copyFile(rawPath, filepath.Join(pointDir, result.RawFile), nil)
}

func judgeCounts(check *result.Check, id result.Identity, raw pyjson.Object) {
	mark := func(v result.Verdict, code, fix, format string, args ...any) {
		check.Mark(v, fail(code, fix, format, args...).Reason)
	}
	conc, _ := result.RawNumber(raw, "max_concurrency")
	sent, _ := result.RawNumber(raw, "num_prompts")
	completed, counted := result.RawNumber(raw, "completed")
	switch lost := int(sent - completed); {
	case !counted || sent < 1 || lost < 0:
		mark(result.Failed, "bad-raw-file", "", "the client's file does not say how many requests were sent and completed")
	case int(conc) != id.Conc:
		mark(result.Failed, "bad-raw-file", "", "the client's file is of concurrency %g, not %d", conc, id.Conc)
	case metrics.TooManyFailures(lost, int(sent)):
		mark(result.Failed, "requests-failed", "see the server's log", "%d of %g requests failed", lost, sent)
	case metrics.DoubtfulFailures(lost, int(sent)):
		mark(result.Suspect, "requests-failed", "see the server's log", "%d of %g requests failed", lost, sent)
	}
	// The client draws lengths from 0.8 of the row's up to all of it.
	const least, most = 0.75, 1.05
	tokens, _ := result.RawNumber(raw, "total_output_tokens")
	if mean, osl := tokens/completed, float64(id.OSL); check.Verdict != result.Failed && (mean < least*osl || mean > most*osl) {
		mark(result.Suspect, "wrong-length", "check that the engine honours ignore_eos, and has room for the reply",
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
	if filepath.Ext(to) == ".log" {
		data = []byte(secret.Hide(string(data))) // in data, only known values may be touched
	}
	return result.WriteBytes(to, data)
}
