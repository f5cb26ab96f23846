package worker

import (
	"encoding/json"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// A PointSpec is what to measure for one row at one concurrency.
type PointSpec struct {
	// Name is the name of its folder.
	Name     string
	Row      ordered.Object
	Identity model.Identity
	Workload workload.Workload
	// Inputs has the digest of each of the user's files that the point depends on, by path.
	Inputs map[string]string
	// Rerun is the call of run that measures it again. Older jobs have none.
	Rerun []string
}

// IsEval reports whether the point's result is scores, and not speeds.
func (p PointSpec) IsEval() bool { return p.Workload.Traits().Eval }

// title names the point in a message. An eval's name says what it is.
func (p PointSpec) title() string {
	if p.IsEval() {
		return p.Name
	}
	return "point " + p.Name
}

// MarshalJSON writes the point as job.json has it.
func (p PointSpec) MarshalJSON() ([]byte, error) {
	members := ordered.Object{{Key: "name", Value: p.Name}, {Key: "row", Value: p.Row}}
	members = append(members, workload.Encode(p.Workload)...)
	if len(p.Inputs) > 0 {
		members.Set("inputs", p.Inputs)
	}
	if p.Rerun != nil {
		members.Set("rerun", p.Rerun)
	}
	members.Set("identity", resultjson.Identity{Identity: p.Identity})
	return members.MarshalJSON()
}

// UnmarshalJSON reads the point from job.json.
func (p *PointSpec) UnmarshalJSON(data []byte) error {
	var read struct {
		Name     string              `json:"name"`
		Row      ordered.Object      `json:"row"`
		Inputs   map[string]string   `json:"inputs"`
		Rerun    []string            `json:"rerun"`
		Identity resultjson.Identity `json:"identity"`
	}
	if err := json.Unmarshal(data, &read); err != nil {
		return err
	}
	w, err := workload.Decode(data)
	if err != nil {
		return err
	}
	*p = PointSpec{Name: read.Name, Row: read.Row, Identity: read.Identity.Identity, Workload: w, Inputs: read.Inputs, Rerun: read.Rerun}
	p.Identity.Kind = w.Traits().Curve.Kind
	return nil
}

// hasResult reports whether a point of the job at dir has a record that is not
// failed. An eval that scored too low has one: trying until it passes would
// defeat the gate.
func (p PointSpec) hasResult(dir string) (bool, error) {
	if p.IsEval() {
		record, err := ReadEval(dir, p.Name)
		return record != nil && record.Verdict != model.Failed, err
	}
	record, err := ReadRecord(dir, p.Name)
	return record != nil && record.Verdict != model.Failed, err
}

// ReadRecord returns the record of a point of the job at dir, or nil if the
// point has not finished.
func ReadRecord(dir, point string) (*model.Point, error) {
	return runfolder.ReadPoint(runfolder.PointDir(dir, point))
}

// ReadEval is [ReadRecord] for an eval.
func ReadEval(dir, point string) (*model.Eval, error) {
	return runfolder.ReadEval(runfolder.PointDir(dir, point))
}
