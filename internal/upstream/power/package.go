package power

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Package is the power data that srt-slurm leaves after a job on many nodes.
type Package struct {
	Dir string // holds manifest.json, samples.csv and windows/
	// ResultRoot is the folder from which windows name their raw files.
	ResultRoot string
	// Commit is the commit of srt-slurm that must have written the package.
	Commit string
}

// AddPackage gives r its power keys from p, for the raw file at rawPath. The
// package's own verdict is computed again from its files, and the two must
// agree. The result and the error are as for [AddCSV].
func AddPackage(r *model.Point, rawPath string, p Package) (ordered.Object, error) {
	a := auditor{Package: p, failures: []string{}}
	if err := runfolder.ReadJSON(rawPath, &a.raw); err != nil {
		return nil, err
	}
	var rawFaults reasons
	w := readWindow(a.raw, &rawFaults)
	if a.readManifest() {
		a.checkSoundness()
		a.checkTopology(r.Prefill, r.Decode)
		a.selectWindow(w)
	}
	a.why = append(a.why, rawFaults...)
	var energies []energy
	if len(a.why) == 0 {
		energies = a.integrate(w)
	}
	metrics := apply(r, w, energies, &a.why)

	roles := ordered.Object{}
	for _, d := range a.plan.Devices {
		roles = append(roles, ordered.Member{Key: a.name(d.slot()), Value: d.Assignments[0].Role})
	}
	audit := newAudit(p.Dir, rawPath, w, energies, metrics, a.why)
	audit.Set("failures", a.failures)
	audit.Set("selected_window", a.selected)
	audit.Set("producer", a.producer())
	audit.Set("expected_gpu_count", len(a.plan.Devices))
	audit.Set("observed_gpu_count", len(a.observed))
	audit.Set("per_gpu_role", roles)
	return audit, nil
}

// An auditor holds a package as it is read, and the faults found so far.
type auditor struct {
	Package
	raw, manifest ordered.Object
	plan          plan
	observed      map[slot]*gpuSamples
	windows       []windowFile

	why      reasons
	failures []string
	// These two are nil until they are known.
	sound, selected any
}

// mostFailures bounds the audit of a package whose every row is wrong.
const mostFailures = 100

func (a *auditor) fail(code, format string, args ...any) {
	a.why.add(code, format, args...)
	if len(a.failures) < mostFailures {
		a.failures = append(a.failures, fmt.Sprintf(format, args...))
	}
}

func (a *auditor) unsound(format string, args ...any) {
	a.sound = false
	a.fail("package_recompute_invalid", format, args...)
}

func (a *auditor) readManifest() bool {
	if info, err := os.Stat(a.Dir); err != nil || !info.IsDir() {
		a.fail("power_artifacts_missing", "%s is not a folder", a.Dir)
		return false
	}
	path := filepath.Join(a.Dir, "manifest.json")
	if err := runfolder.ReadJSON(path, &a.manifest); errors.Is(err, fs.ErrNotExist) {
		a.fail("manifest_missing", "%s does not exist", path)
		return false
	} else if err != nil {
		a.fail("manifest_malformed", "%v", err)
		return false
	}
	if commit, _ := value[string](a.manifest, "producer_git_commit"); a.Commit == "" {
		a.fail("producer_pin_missing", "no commit of srt-slurm is pinned (POWER_PRODUCER_SHA); the package is from %q", commit)
	} else if commit != a.Commit {
		a.fail("producer_commit_mismatch", "the package is from commit %q, and %q is pinned", commit, a.Commit)
	}
	var p plan
	if err := errors.Join(runfolder.ReadJSON(path, &p), p.check()); err != nil {
		a.sound = false
		a.fail("manifest_malformed", "%v", err)
		return false
	}
	a.plan = p
	return true
}

func (a *auditor) checkSoundness() {
	a.sound = true
	a.checkConstants()
	a.readSamples()
	a.checkDevices()
	a.readWindows()
	a.checkWindows()
	if stored, _ := a.manifest.Get("publication_valid"); stored != a.sound {
		a.fail("producer_verdict_mismatch", "the manifest's publication_valid is %v, and its files give %v", stored, a.sound)
	}
}

// checkEvidence requires the manifest's key to hold what the files show.
func (a *auditor) checkEvidence(key string, found any) {
	plain := func(v any) (back any) {
		if data, err := json.Marshal(v); err != nil || json.Unmarshal(data, &back) != nil {
			return nil
		}
		return back
	}
	if stored, _ := a.manifest.Get(key); stored == nil || !reflect.DeepEqual(plain(stored), plain(found)) {
		a.unsound("the manifest's %s is not what the package's files show", key)
	}
}

func (a *auditor) integrate(w window) (energies []energy) {
	for _, d := range a.plan.Devices {
		device := Device{Name: a.name(d.slot()), Role: d.Assignments[0].Role}
		if o := a.observed[d.slot()]; o != nil {
			device.Samples = o.samples
		}
		energies = append(energies, integrate(device, w))
	}
	return energies
}

func (a *auditor) producer() (o ordered.Object) {
	exporter, _ := value[ordered.Object](a.manifest, "dcgm_exporter")
	o.Set("producer_git_commit", orNull(value[string](a.manifest, "producer_git_commit")))
	o.Set("expected_producer_git_commit", orNull(a.Commit, a.Commit != ""))
	o.Set("exporter_image_sha256", orNull(value[string](exporter, "container_image_sha256")))
	o.Set("stored_publication_valid", orNull(value[bool](a.manifest, "publication_valid")))
	o.Set("recomputed_publication_valid", a.sound)
	return o
}

func orNull[T any](v T, ok bool) any {
	if !ok {
		return nil
	}
	return v
}
