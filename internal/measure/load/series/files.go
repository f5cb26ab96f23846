package series

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// resultPath is where a point's raw file goes. A name of the user's gains the
// point's when there are several.
func (c *Call) resultPath(s load.Spec, date string) string {
	name := c.ResultFile
	switch extension := filepath.Ext(name); {
	case name == "":
		name = resultjson.RawFileName(s.Backend, s.Rate, s.Concurrency, s.Model, date)
		if c.severalLengths() { // two curves may end a point in the same second
			name = fmt.Sprintf("%s-in-%d-out-%d.json", strings.TrimSuffix(name, ".json"), s.Prompts.InputLen, s.Prompts.OutputLen)
		}
	case c.Several():
		name = strings.TrimSuffix(name, extension) + "-" + c.pointName(s) + extension
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.ResultDir, name)
}

// requestsPath is where the per-request records of a raw file go.
func requestsPath(rawPath string) string {
	return strings.TrimSuffix(rawPath, ".json") + ".requests.jsonl"
}

// checkResultPath proves that a point's files can be written, and makes their folder.
func (c *Call) checkResultPath(s load.Spec) error {
	if !c.SaveResult {
		return nil
	}
	s.Backend = cmp.Or(s.Backend, load.ChatBackend) // the longest name
	raw := c.resultPath(s, "00000000-000000")
	for _, target := range []string{raw, requestsPath(raw)} {
		if err := checkWritable(target); err != nil {
			if cause, ok := errors.AsType[*fs.PathError](err); ok {
				err = cause.Err
			}
			return diag.WithFix(fmt.Errorf("the result cannot be saved as %s: %w", target, err), "change --result-dir or --result-filename")
		}
	}
	return nil
}

func checkWritable(target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	switch info, err := os.Stat(target); {
	case err == nil && !info.Mode().IsRegular():
		return errors.New("it exists, and is not a plain file")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	probe, err := os.CreateTemp(filepath.Dir(target), ".partial-*")
	if err != nil {
		return err
	}
	_, err = probe.WriteString("{}") // which a full disk refuses
	return cmp.Or(err, probe.Close(), os.Remove(probe.Name()))
}

// saveResult writes upstream's raw file, and beside it the requests and the engine's samples.
func (c *Call) saveResult(m *workload.FixedMeasurement) (string, error) {
	raw := c.resultPath(m.Spec, m.Ended.Format(resultjson.DateFormat))
	if err := m.WriteRaw(raw); err != nil {
		return "", err
	}
	samples := strings.TrimSuffix(raw, ".json") + ".engine.csv"
	return raw, errors.Join(m.WriteRequests(requestsPath(raw)), runfolder.WriteEngineSamples(samples, m.Readings().Samples))
}
