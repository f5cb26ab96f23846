package sweep

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
)

func (p *planner) newPoint(t recipe.Target, r recipe.Resolved) (worker.PointSpec, error) {
	point := worker.PointSpec{
		Name: t.Row.Workload() + "-" + loadName(r, t.Conc),
		Row:  t.Row.JSON(), Identity: r.Identify(identity(t.Row, t.Conc)), Workload: r.Workload(t.Row.EvalOnly),
	}
	point.Identity.Label = p.variant.label(r.Label)
	if curve := point.Workload.Traits().Curve; curve.Kind == model.Named || !curve.Generates() {
		curve.Traffic = point.Identity.Traffic
		point.Identity.Workload = curve
	}
	point.Identity.Topology = r.GPUs.Topology(point.Identity.Topology)
	point.Identity = point.Identity.HostedAt(r.Launch.Billing.Prices)
	files := []string{r.Bench.Prompts.Dataset}
	if r.Launch.Endpoint == "" && !r.Preset.Simulated && recipe.IsModelFile(t.Row.Model) {
		files = append(files, t.Row.Model)
	}
	named := launchFiles(t.Row.Model, r, point.Workload)
	digests, err := p.files.of(append(files, named...)...)
	if err != nil {
		return point, err
	}
	point.Inputs = digests
	point.Identity.Fingerprint, err = fingerprint(point, r)
	for _, path := range named {
		point.Identity.Fingerprint = point.Identity.Fingerprint.With(digests[path])
	}
	point.Identity.Kind = point.Workload.Traits().Curve.Kind
	return point, err
}

// loadName ends the name of a point's folder.
func loadName(r recipe.Resolved, conc int) string {
	switch {
	case r.Bench.Search:
		return "search"
	case r.Rates != nil:
		return "rate" + strconv.FormatFloat(r.Bench.Rate, 'f', -1, 64)
	}
	return fmt.Sprint("conc", conc)
}

// launchFiles returns the project's files that the launch and an eval's command read,
// less the model and the data set, which have their own places in a fingerprint.
func launchFiles(modelPath string, r recipe.Resolved, w workload.Workload) []string {
	return slices.DeleteFunc(worker.LaunchFiles(r.Launch, w), func(path string) bool {
		return path == filepath.Clean(modelPath) || path == filepath.Clean(r.Bench.Prompts.Dataset)
	})
}

func identity(row matrix.Row, conc int) model.Identity {
	id := model.Identity{
		Runner: row.Runner, Conc: conc, Image: row.Image, ModelPath: row.Model, ModelPrefix: row.ModelPrefix,
		Framework: row.Framework, Precision: row.Precision, SpecDecoding: row.SpecDecoding, Disagg: row.Disagg,
		RecipeFingerprint: row.SetupID(), Workload: model.Lengths(row.ISL, row.OSL), KVTransfer: row.KVP2PTransfer,
		Topology:  model.Topology{Parallelism: row.Parallelism, GPUs: row.GPUs()},
		ConfigKey: row.Key,
	}
	if row.Router != nil {
		id.Router = row.Router.JSON()
	}
	if row.MultiNode() {
		id.Topology = model.WithRoles(workers(row.Prefill), workers(row.Decode))
	}
	return id
}

func workers(w *catalog.Worker) model.Workers {
	return model.Workers{
		Parallelism: w.Parallelism,
		Count:       w.NumWorker, GPUs: w.GPUs(), Hardware: w.Hardware,
	}
}

// fileDigests remembers the digest of each file that a point depends on.
type fileDigests map[string]string

// checkInputs refuses to go on with a run whose missing points would be measured
// on other weights, prompts or scripts than their fingerprints say.
func (s *Sweep) checkInputs() error {
	files := fileDigests{}
	for _, j := range s.jobs {
		missing, err := j.Missing(j.dir)
		if err != nil {
			return err
		}
		if err := files.check(missing); err != nil {
			return err
		}
	}
	return nil
}

// check fails if a file is not what the points were planned with.
func (d fileDigests) check(points []worker.PointSpec) error {
	for _, point := range points {
		for path, digest := range point.Inputs {
			if now, err := d.of(path); err != nil || now[path] != digest {
				return diag.WithFix(cmp.Or(err, fmt.Errorf("%s has changed since the run was planned", path)), "put it back, or start a new run")
			}
		}
	}
	return nil
}

// of returns the digests of the paths that are not empty.
func (d fileDigests) of(paths ...string) (map[string]string, error) {
	digests := map[string]string{}
	for _, path := range paths {
		if path == "" {
			continue
		}
		if d[path] == "" {
			digest, err := digestFile(path)
			if err != nil {
				return nil, err
			}
			d[path] = digest
		}
		digests[path] = d[path]
	}
	return digests, nil
}

func digestFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digestOpenFile(file)
}

// InputDigest returns the digest that [worker.PointSpec.Inputs] would hold for a file of a project.
func InputDigest(project fs.FS, name string) (string, error) {
	file, err := project.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return digestOpenFile(file)
}

// digestOpenFile hashes a file's size and 64 MiB of it, spread evenly, since
// weights are too large to read whole before every run.
func digestOpenFile(file fs.File) (string, error) {
	const pieces, pieceSize = 64, 1 << 20
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	content, ok := file.(io.ReaderAt)
	if !ok {
		data, err := io.ReadAll(file)
		if err != nil {
			return "", err
		}
		content = bytes.NewReader(data)
	}
	hash := sha256.New()
	fmt.Fprintln(hash, info.Size())
	for i := range int64(pieces) {
		offset := max(i*pieceSize, i*(info.Size()-pieceSize)/(pieces-1))
		if offset >= info.Size() {
			break
		}
		if _, err := io.Copy(hash, io.NewSectionReader(content, offset, pieceSize)); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
