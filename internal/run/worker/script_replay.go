package worker

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// adoptReplay makes a point's record from what AIPerf left for one of upstream's
// scripts, and keeps those files in the point's folder. The power figures are
// the script's own.
func (w *worker) adoptReplay(p PointSpec, offload agentic.Offload, workspace string) (model.Point, error) {
	results, dir := filepath.Join(workspace, scriptResults), runfolder.PointDir(w.dir, p.Name)
	err := fs.WalkDir(os.DirFS(results), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		to := filepath.Join(dir, agentic.ExportDir, entry.Name())
		switch entry.Name() {
		case serverLog:
			to = runfolder.ServerLogPath(w.dir)
		case agentic.LinesFile, agentic.SummaryFile, agentic.ServerFile:
		default:
			return nil
		}
		return cmp.Or(os.MkdirAll(filepath.Dir(to), 0o755), copyFile(filepath.Join(results, name), to, w.job.secrets()))
	})
	if err != nil {
		return model.Point{}, err
	}
	export, err := agentic.ReadExport(dir)
	if err != nil {
		return model.Point{}, err
	}
	point, err := export.Aggregate(p.Identity, offload, []string{runfolder.ServerLogPath(w.dir)})
	if err != nil {
		return model.Point{}, err
	}
	record, err := point.Record()
	if err != nil || record.Verdict == model.Failed {
		return record, err
	}
	var own ordered.Object
	if err := runfolder.ReadJSON(filepath.Join(workspace, benchscript.ResultFile), &own); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record, err
	}
	for _, m := range own {
		n, isNumber := ordered.Number(m.Value)
		if isNumber && (strings.Contains(m.Key, "power") || strings.Contains(m.Key, "joules") || strings.HasSuffix(m.Key, "_energy_j")) {
			record.Metrics.Set(m.Key, n)
		}
	}
	return record, nil
}
