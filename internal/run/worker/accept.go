package worker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// This file has the rule for believing a record that another machine wrote. It
// finds files that were damaged, swapped or edited. It cannot find a machine
// that forges all of a point's files alike.

// CheckRecord says why data must not become the record with this name, such as
// "8k1k-conc4/result.json", in the job at dir. The point's other files must be there.
func (j Job) CheckRecord(dir, name string, data []byte) error {
	i := slices.IndexFunc(j.Points, func(p PointSpec) bool { return p.recordName() == name })
	if i < 0 {
		return errors.New("the job has no such point")
	}
	p := j.Points[i]
	dir = runfolder.PointDir(dir, p.Name)
	if e, ok := p.Workload.(*workload.Eval); ok {
		var record resultjson.Eval
		if err := json.Unmarshal(data, &record); err != nil {
			return fmt.Errorf("it is damaged: %w", err)
		}
		return cmp.Or(j.checkAgainstPlan(p, record.Identity, record.Check), checkScores(e, record.Eval, dir))
	}
	var record resultjson.Record
	if err := json.Unmarshal(data, &record); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return cmp.Or(j.checkAgainstPlan(p, record.Identity, record.Check), checkFigures(record.Point, dir))
}

// WhyRefused returns what was wrong with the record that came back for a point of
// the job at dir, or nil if none was refused.
func (j Job) WhyRefused(dir string, p PointSpec) error {
	name := p.recordName()
	data, err := runfolder.ReadFile(runfolder.RefusedPath(dir, name))
	if err != nil {
		return nil
	}
	if err := j.CheckRecord(dir, name, data); err != nil {
		return fmt.Errorf("the record that came back for %s was refused: %w", p.title(), err)
	}
	return nil
}

// recordName is the path of the point's record within its job's folder.
func (p PointSpec) recordName() string {
	if p.IsEval() {
		return path.Join(p.Name, runfolder.EvalRecordFile)
	}
	return path.Join(p.Name, runfolder.RecordFile)
}

func (j Job) checkAgainstPlan(p PointSpec, got model.Identity, check model.Check) error {
	want := p.Identity
	if want.Kind == model.Replay { // its workload adds these
		want.KVOffloading = got.KVOffloading
		if strings.HasPrefix(got.Label, want.Label) {
			want.Label = got.Label
		}
	}
	if p.Workload.Traits().Searches { // checkFigures holds the load that it found to the raw file
		want.Rate, want.Conc = got.Rate, got.Conc
	}
	if err := compareIdentities(got, want); err != nil {
		return err
	}
	switch {
	case check.Verdict == "":
		return errors.New("it has no verdict")
	case j.Simulated && !check.Simulated:
		return errors.New("it does not say that it is simulated")
	}
	return dump.CheckVerdict(check.Verdict)
}

func compareIdentities(got, want model.Identity) error {
	gotKeys, gotErr := identityKeys(got)
	wantKeys, wantErr := identityKeys(want)
	if err := cmp.Or(gotErr, wantErr); err != nil {
		return err
	}
	for _, m := range slices.Concat(wantKeys, gotKeys) {
		is, planned := valueOf(gotKeys, m.Key), valueOf(wantKeys, m.Key)
		if is != planned {
			return fmt.Errorf("its %s is %.100s, and the plan's is %.100s", m.Key, is, planned)
		}
	}
	return nil
}

// identityKeys returns the keys that an identity has in a record.
func identityKeys(id model.Identity) (ordered.Object, error) {
	return resultjson.Record{Point: model.Point{Identity: id}}.Object()
}

// valueOf returns a value as JSON, without the secrets that a record would lack.
func valueOf(o ordered.Object, key string) string {
	value, _ := o.Get(key)
	text, _ := json.Marshal(value) // it was read from JSON
	return string(secret.HideJSON(text))
}

// checkFigures derives a point from its raw file again. A replay has no such file.
func checkFigures(record model.Point, dir string) error {
	switch {
	case record.Verdict == model.Failed:
		return nil
	case record.Metrics[model.TotalThroughput] < 0:
		return errors.New("its throughput is negative")
	case record.Kind == model.Replay:
		return nil
	}
	var raw ordered.Object
	if err := runfolder.ReadJSON(runfolder.RawPath(dir), &raw); err != nil {
		return fmt.Errorf("its %s is missing or damaged", runfolder.RawFile)
	}
	derived, err := resultjson.FromRaw(record.Identity, raw)
	switch {
	case err != nil:
		return err
	case record.Metrics[model.Searched] != 0 && record.Load() != loadOf(raw):
		return fmt.Errorf("it is of %s, and its %s is of %s", record.Load(), runfolder.RawFile, loadOf(raw))
	case derived.Verdict != model.Valid && record.Verdict == model.Valid || derived.Verdict == model.Failed:
		return fmt.Errorf("it is %s, and its %s is %s", record.Verdict, runfolder.RawFile, derived.Verdict)
	case derived.Simulated && !record.Simulated:
		return fmt.Errorf("only its %s says that it is simulated", runfolder.RawFile)
	}
	const tolerance = 1e-9 // another processor may round in another way
	for _, name := range derived.Metrics.Names() {
		got, want := record.Metrics[name], derived.Metrics[name]
		if math.Abs(got-want) > tolerance*math.Abs(want) {
			return fmt.Errorf("its %s is %v, and its %s gives %v", name, got, runfolder.RawFile, want)
		}
	}
	return checkRequests(runfolder.RequestsPath(dir), int(record.Metrics[model.Completed]))
}

func loadOf(raw ordered.Object) model.Load {
	rate, _ := resultjson.RawNumber(raw, "request_rate")
	conc, _ := resultjson.RawNumber(raw, "max_concurrency")
	return model.Load{Rate: rate, Conc: int(conc)}
}

// checkRequests finds a file of requests that was cut short. Upstream's client writes none.
func checkRequests(path string, completed int) error {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	var lines lineCounter
	if _, err := io.Copy(&lines, file); err != nil {
		return err
	}
	if int(lines) < completed {
		return fmt.Errorf("its %s has %d of %d requests", runfolder.RequestsFile, lines, completed)
	}
	return nil
}

type lineCounter int

func (n *lineCounter) Write(data []byte) (int, error) {
	*n += lineCounter(bytes.Count(data, []byte("\n")))
	return len(data), nil
}

// checkScores finds an eval's scores in its results files, and holds them against
// the planned floors again.
func checkScores(e *workload.Eval, record model.Eval, dir string) error {
	if record.Verdict == model.Failed && !record.Gate.Passed {
		return nil
	}
	paths, err := lmeval.Files(dir)
	if err != nil {
		return err
	}
	files := make([]lmeval.File, len(paths))
	for i, path := range paths {
		files[i], err = lmeval.ReadFile(path)
		if err != nil {
			return err
		}
	}
	filed := eval.Tasks(files)
	var scored lmeval.File
	for _, task := range record.Tasks {
		i := slices.IndexFunc(filed, func(t model.TaskResult) bool { return sameScores(t, task) })
		if i < 0 {
			return fmt.Errorf("no results file has its scores of %.100q", task.Task)
		}
		scored.Tasks = append(scored.Tasks, filed[i])
	}
	if gate := e.Judge([]lmeval.File{scored}); record.Gate.Passed && !gate.Passed {
		return fmt.Errorf("it claims to pass the gate, but %s", gate.Reasons[0].Message)
	}
	return nil
}

func sameScores(a, b model.TaskResult) bool {
	return a.Task == b.Task && a.Asked == b.Asked && slices.EqualFunc(a.Scores, b.Scores, func(x, y model.Score) bool {
		if x.Value == nil || y.Value == nil {
			return x.Name == y.Name && x.Value == y.Value
		}
		return x.Name == y.Name && *x.Value == *y.Value
	})
}
