package ingest

import (
	"encoding/json"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// A Measurement is a point as it was read from a file.
type Measurement struct {
	Version RowVersion
	curve.Member
	dump.Extras
}

// measurementKeys are the JSON of a [Measurement], which the store keeps. Their order
// is part of a row's digest.
type measurementKeys struct {
	curve.Row
	Workers      any    `json:"workers,omitempty"`
	KVOffloading string `json:"kv_offloading,omitempty"`
	Client       string `json:"client,omitempty"`
	Requests     int    `json:"num_requests_total,omitempty"`
	Succeeded    int    `json:"num_requests_successful,omitempty"`
	Job          string `json:"job,omitempty"`
	Folder       string `json:"folder,omitempty"`
}

// MarshalJSON writes the point as the store keeps it, without its version.
func (m Measurement) MarshalJSON() ([]byte, error) {
	return json.Marshal(measurementKeys{m.Row(), m.Workers, m.KVOffloading, m.Client, m.Requests, m.Succeeded, m.Job, m.Folder})
}

// UnmarshalJSON reads what [Measurement.MarshalJSON] writes.
func (m *Measurement) UnmarshalJSON(data []byte) error {
	var k measurementKeys
	err := json.Unmarshal(data, &k)
	m.Member = k.Member()
	m.Place = model.Place{Job: k.Job, Folder: k.Folder}
	m.KVOffloading = k.KVOffloading
	m.Extras = dump.Extras{Workers: k.Workers, Client: k.Client, Requests: k.Requests, Succeeded: k.Succeeded}
	return err
}

func newMeasurement(r dump.Result) Measurement {
	m := Measurement{Member: curve.NewMember(r.Point), Extras: r.Extras}
	m.SetOffloads(r.Offloads)
	return m
}

// readMeasurement reads a benchmark row from the file with this name.
func readMeasurement(row dump.Row, name string) (Measurement, error) {
	result, err := row.Result(name)
	if err != nil {
		return Measurement{}, err
	}
	return newMeasurement(result).keyed(), nil
}

// keyed gives the point the key that tells it from the others of its run.
func (m Measurement) keyed() Measurement {
	keys := m.Row()
	identity := []any{keys.Key, keys.APITopology, keys.Conc, keys.RecipeFingerprint, keys.ConfigKey}
	if keys.Rate > 0 {
		identity = append(identity, keys.Rate)
	}
	m.Version.Key = digest(encode(identity))
	return m
}

// versioned completes the point's version, which has only its key, from that of its file.
func (m Measurement) versioned(file RowVersion) Measurement {
	file.Key = m.Version.Key
	file.Failed = m.Verdict == model.Failed
	file.Value = m.Metrics[m.ThroughputName()]
	m.Version = file.withDigest(m)
	return m
}
