package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// upgradeToFormat2 parts the curves that format 1 merged, and applies the rules of
// dates and standings to the stored runs.
//
// Format 1 cut a runner label at its first dash, and a model prefix at its
// precision, and kept neither whole. A run whose folder can be read takes its names
// from there. Any other takes the label from its job's pool, and the model's size
// from its path where one key holds models of several sizes.
func upgradeToFormat2(ctx context.Context, tx *sql.Tx, runsDirs []string) error {
	// curve_rows has a hash of each config, topology and load that a curve ever had.
	if _, err := tx.ExecContext(ctx, `CREATE TABLE curve_rows (
		curve_id BIGINT NOT NULL, id BIGINT NOT NULL, PRIMARY KEY (curve_id, id))`); err != nil {
		return err
	}
	u := upgrade{writer: newWriter(ctx, tx), runsDirs: runsDirs}
	u.exec("UPDATE writes SET count = count + 1")
	runs, err := query(ctx, tx, scanRun, "SELECT body FROM runs ORDER BY sort_key")
	u.fail(err)
	u.findSizes()
	for _, run := range runs {
		u.upgradeRun(run)
	}
	u.exec("DELETE FROM curves WHERE id NOT IN (SELECT curve_id FROM points)")
	return u.err
}

type upgrade struct {
	*writer
	runsDirs []string
	// sizes has, by a model's key, the sizes that its points' paths name.
	sizes map[string]map[string]bool
}

var sizeInPath = regexp.MustCompile(`(?:^|[-_/])([0-9]+(?:\.[0-9]+)?[bm])(?:$|[-_./])`)

func sizeOf(path string) string {
	if match := sizeInPath.FindStringSubmatch(strings.ToLower(path)); match != nil {
		return match[1]
	}
	return ""
}

func (u *upgrade) findSizes() {
	u.sizes = map[string]map[string]bool{}
	_, err := query(u.ctx, u.tx, func(rows *sql.Rows) (struct{}, error) {
		p, err := scanJSON[struct {
			Model string `json:"model"`
			Path  string `json:"model_path"`
		}](rows)
		if size := sizeOf(p.Path); size != "" {
			if u.sizes[p.Model] == nil {
				u.sizes[p.Model] = map[string]bool{}
			}
			u.sizes[p.Model][size] = true
		}
		return struct{}{}, err
	}, "SELECT body FROM points")
	u.fail(err)
}

func (u *upgrade) upgradeRun(run Run) {
	folder := u.readFolder(run)
	jobs, err := runList[ingest.Job](u.ctx, u.tx, "jobs", run.ID)
	u.fail(err)
	renamed := u.upgradePoints(run, folder, jobs)
	u.upgradeEvals(run, folder, renamed)
	if folder != nil {
		u.exec("UPDATE runs SET jobs = $2, job_counts = $3 WHERE id = $1", run.ID, u.encode(folder.Jobs), u.encode(folder.JobCounts))
	}
	run.origin.Stamp, run.origin.NamesCut = "", run.origin.Source == ""
	upgradeStanding(&run)
	u.index(&run)
	u.saveRun(run)
}

func upgradeStanding(run *Run) {
	if ingest.InFuture(run.MergedAt) {
		run.MergedAt = time.Time{}
		run.setDate()
	}
	switch {
	case ingest.InFuture(run.StartedAt) && run.MergedAt.IsZero():
		run.setStanding(runfolder.Withdrawn, false)
	case run.Standing != runfolder.Official:
	case run.DateAssumed:
		run.setStanding(runfolder.Staged, false)
	case run.origin.Source == "" && run.origin.StandingSince <= 1 && !dump.IsUpstreamRun(run.URL):
		run.Standing, run.origin.StandingSince = runfolder.Unofficial, 0
	}
}

// readFolder returns a run as its folder has it, or nil.
func (u *upgrade) readFolder(run Run) *ingest.Run {
	if run.origin.Source == "" {
		return nil
	}
	dirs := []string{run.origin.Source}
	for _, parent := range u.runsDirs {
		dirs = append(dirs, runfolder.RunDir(parent, run.ID))
	}
	for _, dir := range dirs {
		if in, err := (ingest.Folder{Dir: dir, Name: dir}).Read(); err == nil && in.ID == run.ID {
			return in
		}
	}
	return nil
}

// A storedRow is a point or an eval with its id and its version.
type storedRow[T any] struct {
	id      int64
	version ingest.RowVersion
	body    T
}

func storedRows[T any](w *writer, table string, runID int64) []storedRow[T] {
	all, err := query(w.ctx, w.tx, func(rows *sql.Rows) (r storedRow[T], err error) {
		var body []byte
		if err := rows.Scan(&r.id, jsonInto{&r.version}, &body); err != nil {
			return r, err
		}
		// The body stays as it was, since [Reader.Secrets] learns from it what to hide in logs.
		err = decodeColumn(body, &r.body)
		return r, err
	}, "SELECT id, claim, body FROM "+table+" WHERE run_id = $1", runID)
	w.fail(err)
	return all
}

// upgradePoints returns the new key of each config's points.
func (u *upgrade) upgradePoints(run Run, folder *ingest.Run, jobs []ingest.Job) map[string]curve.Key {
	fresh := map[string]curve.Key{}
	if folder != nil {
		for _, p := range folder.Points {
			fresh[p.Version.Key] = p.Key
		}
	}
	renamed := map[string]curve.Key{}
	for _, row := range storedRows[ingest.Measurement](u.writer, "points", run.ID) {
		p := row.body
		if key, found := fresh[row.version.Key]; found {
			p.Model, p.Key.Hardware = key.Model, key.Hardware
		} else {
			p.Model, p.Key.Hardware = u.modelOf(p), hardwareOf(p, jobs)
		}
		if p.Job != "" || p.Fingerprint != "" {
			p.MethodVersion = 1
		}
		renamed[p.ConfigKey] = p.Key
		if p.Key != row.body.Key || p.MethodVersion != 0 {
			u.exec("UPDATE points SET curve_id = $3, body = $4 WHERE run_id = $1 AND id = $2", run.ID, row.id, u.putCurve(p.Curve()), u.encode(p))
		}
	}
	return renamed
}

func (u *upgrade) modelOf(p ingest.Measurement) string {
	size := sizeOf(p.ModelPath)
	if size == "" || len(u.sizes[p.Model]) < 2 {
		return p.Model
	}
	// A built-in model keeps its key, and the other sizes leave it.
	if keys, known := curve.ModelKeys(p.ModelPath); known && keys[0] == p.Model {
		return p.Model
	}
	return p.Model + "-" + size
}

func hardwareOf(p ingest.Measurement, jobs []ingest.Job) string {
	for _, job := range jobs {
		label := hardware.OfLabel(job.Pool)
		if job.Name == p.Job && (strings.HasPrefix(label, p.Key.Hardware+"-") || strings.HasPrefix(label, p.Key.Hardware+"_")) {
			return label
		}
	}
	return p.Key.Hardware
}

func (u *upgrade) upgradeEvals(run Run, folder *ingest.Run, renamed map[string]curve.Key) {
	fresh := map[string]curve.Key{}
	if folder != nil {
		for _, e := range folder.Evals {
			fresh[e.Version.Key] = e.Key
		}
	}
	for _, row := range storedRows[ingest.Scores](u.writer, "evals", run.ID) {
		e := row.body
		key := fresh[row.version.Key]
		if e.ConfigKey != "" {
			key = cmp.Or(key, renamed[e.ConfigKey])
		}
		if key.Model != "" {
			e.Model, e.Key.Hardware = key.Model, key.Hardware
			u.exec("UPDATE evals SET model = $2, body = $3 WHERE id = $1", row.id, modelID(e.Model), u.encode(e))
		}
	}
}

// A measurement is what tells a stored row from others, whatever its names.
type measurement struct {
	Hardware  string             `json:"hardware"`
	Framework string             `json:"framework"`
	Task      string             `json:"task"`
	Conc      int                `json:"conc"`
	Metrics   map[string]float64 `json:"metrics"`
}

// dropCutRows removes the rows that format 1 stored under a cut name, now that their
// file is read again and gives them another.
func dropCutRows[R ingest.Row](p *put, table string, rows []R) {
	read, incoming := map[string]bool{}, []measurement{}
	stored := storedRows[measurement](p.writer, table, p.in.ID)
	for _, row := range rows {
		name := ingest.VersionOf(row).Key
		read[name] = true
		if !slices.ContainsFunc(stored, func(s storedRow[measurement]) bool { return s.version.Key == name }) {
			var m measurement
			p.fail(decodeColumn([]byte(p.encode(row)), &m))
			incoming = append(incoming, m)
		}
	}
	for _, old := range stored {
		same := func(m measurement) bool {
			was := old.body
			return strings.Contains(m.Hardware, was.Hardware) && m.Framework == was.Framework && m.Task == was.Task && m.Conc == was.Conc && maps.Equal(m.Metrics, was.Metrics)
		}
		if !read[old.version.Key] && slices.ContainsFunc(incoming, same) {
			p.exec("DELETE FROM "+table+" WHERE run_id = $1 AND id = $2", p.in.ID, old.id)
		}
	}
}
