package sweep

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"

	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// This file has the rule for reusing a result. A measured point is still good
// while nothing that went into its fingerprint has changed: the method, the row,
// the launch as it is written, the files that it names, the workload and its data,
// the model's file, and the pins.
//
// A resume has fetched everything, and compares fingerprints. The bot decides
// before it fetches, so it compares [ReuseKey] first and [Pins] afterwards. A
// review fetches nothing and reads no data, so [Changed] compares the rest.
//
// The last two leave out the files that upstream's scripts share, which change on
// the main branch daily. Their callers look at the change's own edits to those.
//
// Run folders and the bot's journal hold these hashes, so what goes into them
// must not change.

// fingerprint hashes a point before anything is fetched. point.Inputs must be set.
func fingerprint(point worker.PointSpec, r recipe.Resolved) (model.Fingerprint, error) {
	id := hashedIdentity(point.Identity)
	id.ConfigKey = "" // a config's name changes no figure
	f, err := model.NewFingerprint(load.MethodVersion, id, r.Launch, r.Bench, point.Inputs[r.Bench.Prompts.Dataset], point.Inputs[id.ModelPath])
	if more := point.Workload.Traits().Hashed; err == nil && more != nil {
		return model.NewFingerprint(append([]any{f}, more...)...)
	}
	return f, err
}

func hashedIdentity(id model.Identity) resultjson.Identity {
	id.Fingerprint = ""
	return resultjson.Identity{Identity: id}
}

// Pins returns what fetching found for a point: the image's digest, the model's
// revision and the hash of the workload's data.
func Pins(job worker.Job, point worker.PointSpec) string {
	return job.Image.Digest + job.ModelRevision + point.Workload.Traits().Pin
}

// ReuseKey identifies a point that is planned, but not fetched, in a project with
// these files. It covers the config's name, since a copied record holds that.
func ReuseKey(job worker.Job, point worker.PointSpec, files fs.FS) (string, error) {
	parts := []any{point.Identity.ConfigKey, point.Identity.Fingerprint}
	if job.Launch.Script != nil {
		script, err := fs.ReadFile(files, job.Recipe)
		if err != nil {
			return "", err
		}
		parts = []any{hashedIdentity(point.Identity), withoutScriptDigest(job.Launch), script}
	}
	data, err := json.Marshal(parts)
	return fmt.Sprintf("%x", sha256.Sum256(data)), err
}

func withoutScriptDigest(l model.Launch) model.Launch {
	if l.Script != nil {
		l.Script = &model.Script{Path: l.Script.Path}
	}
	return l
}

// SameLaunch reports whether a point's engine is launched as its row resolves to now, whatever is sent to it.
func SameLaunch(job worker.Job, point worker.PointSpec, now recipe.Resolved) bool {
	part, _ := Changed(job, point, now)
	return part != "launch" && part != "label"
}

// Changed names the part of a measured point that is not what its row resolves to
// now, or returns "" if the point is still good. For a launch it also gives the
// settings that differ. There may be none, since a launch that is only written in
// another way has another fingerprint too.
func Changed(job worker.Job, point worker.PointSpec, now recipe.Resolved) (part string, settings []model.Difference) {
	was, wasErr := model.NewFingerprint(withoutScriptDigest(job.Launch))
	is, isErr := model.NewFingerprint(withoutScriptDigest(now.Launch))
	switch {
	case was != is || wasErr != nil || isErr != nil:
		return "launch", job.Launch.Diff(now.Launch)
	case point.Identity.Label != now.Label:
		return "label", nil
	case slices.ContainsFunc(now.Points(), func(r recipe.Resolved) bool { return point.Workload.SameAs(r.Workload(point.IsEval())) }):
		return "", nil
	case point.IsEval():
		return "eval", nil
	case now.Replay != nil:
		return "replay", nil
	}
	return "workload", nil
}
