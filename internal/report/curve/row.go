package curve

import (
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// A Row is a [Member] as the API and the store write it, with the keys of upstream's API.
type Row struct {
	Key
	resultjson.APITopology
	Conc              int                `json:"conc"`
	Image             *string            `json:"image"`
	RecipeFingerprint *string            `json:"recipe_fingerprint"`
	Metrics           map[string]float64 `json:"metrics"`

	// The keys from here on are ours.

	// Rate is the offered requests a second. Conc is then the cap, or 0 for none.
	Rate float64 `json:"request_rate,omitempty"`
	// Limits are those by which goodput was counted.
	Limits        model.Limits              `json:"limits,omitzero"`
	Prices        model.TokenPrices         `json:"token_prices,omitzero"`
	ConfigKey     string                    `json:"config_key,omitempty"`
	ModelPath     string                    `json:"model_path,omitempty"`
	Fingerprint   model.Fingerprint         `json:"fingerprint,omitempty"`
	ImageDigest   string                    `json:"image_digest,omitempty"`
	ModelRevision string                    `json:"model_revision,omitempty"`
	EngineVersion string                    `json:"engine_version,omitempty"`
	Packed        bool                      `json:"packed,omitempty"`
	Node          string                    `json:"node,omitempty"`
	Verdict       model.Verdict             `json:"verdict"`
	Reasons       []model.Reason            `json:"reasons,omitempty"`
	Notes         []model.Reason            `json:"notes,omitempty"`
	Intervals     map[string]model.Interval `json:"intervals,omitempty"`
	Launch        *resultjson.Launch        `json:"launch,omitempty"`
	// MethodVersion is that of our measuring, and 0 for a point that we did not measure.
	MethodVersion int `json:"method_version,omitempty"`
	// Boots counts the boots in the figures of a pooled point.
	Boots     int              `json:"boots,omitempty"`
	Diagnosis *model.Diagnosis `json:"diagnosis,omitempty"`
}

// Row returns the keys of m.
func (m Member) Row() Row {
	return Row{
		Key: m.Key, APITopology: resultjson.NewAPITopology(m.Topology, m.Disagg), Conc: m.Conc,
		Image: optional(m.Image), RecipeFingerprint: optional(m.RecipeFingerprint), Metrics: m.Metrics,
		Rate: m.Rate, Prices: m.Prices, Limits: m.Point.Traffic.Limits, ConfigKey: m.ConfigKey, ModelPath: m.ModelPath, Fingerprint: m.Fingerprint,
		ImageDigest: m.ImageDigest, ModelRevision: m.ModelRevision, EngineVersion: m.EngineVersion,
		Packed: m.Packed, Node: m.Node, Verdict: m.Verdict, Reasons: m.Reasons, Notes: m.Notes, Intervals: m.Intervals,
		Launch: resultjson.NewLaunch(m.Launch), MethodVersion: m.MethodVersion, Boots: m.Boots, Diagnosis: m.Diagnosis,
	}
}

// Member is the reverse of [Member.Row]. The point takes the key's names.
func (r Row) Member() Member {
	workload := r.Workload
	workload.Traffic.Limits = r.Limits
	return Member{Key: r.Key, Boots: r.Boots, Point: model.Point{
		Identity: model.Identity{
			Runner: r.Key.Hardware, Image: text(r.Image), ModelPath: r.ModelPath, ModelPrefix: r.Model,
			Framework: r.Framework, Precision: r.Precision, SpecDecoding: r.SpecMethod, Disagg: r.Disagg,
			Topology: r.Topology(r.Disagg), Workload: workload, Conc: r.Conc, Rate: r.Rate, ConfigKey: r.ConfigKey, Label: r.Label,
			RecipeFingerprint: text(r.RecipeFingerprint), Fingerprint: r.Fingerprint, Prices: r.Prices,
		},
		Metrics: r.Metrics,
		Check:   model.Check{Verdict: r.Verdict, Reasons: r.Reasons, Notes: r.Notes, Simulated: r.Simulated, Intervals: r.Intervals},
		Boot: model.Boot{
			Launch: r.Launch.Launch(r.Framework), Node: r.Node,
			ImageDigest: r.ImageDigest, ModelRevision: r.ModelRevision, EngineVersion: r.EngineVersion,
		},
		MethodVersion: r.MethodVersion, Packed: r.Packed, Diagnosis: r.Diagnosis,
	}}
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func text(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
