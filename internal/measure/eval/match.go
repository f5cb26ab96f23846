package eval

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// Comparisons is the outcome of comparing two folders.
type Comparisons struct {
	// Verdict is the gravest of any comparison.
	Verdict Change       `json:"verdict"`
	Tasks   []Comparison `json:"comparisons"`
	// OnlyBase and OnlyHead name what has no counterpart on the other side.
	OnlyBase []string `json:"only_base"`
	OnlyHead []string `json:"only_head"`
	// Unfinished tells of the evals of either run that have no scores.
	Unfinished []string `json:"unfinished,omitempty"`
}

var leastGraveFirst = []Change{Noise, Gain, Undecided, Drop}

// An entry is a task's result in a folder. Entries with equal keys are paired.
type entry struct {
	side
	key, eval string
}

func (e entry) name() string {
	if e.eval == "" {
		return e.Task
	}
	return e.Task + " of " + e.eval
}

// Compare pairs the evals of two run folders by config, topology, concurrency
// and task. Each side may instead be a folder of results, or one results file.
// If each side has just one result, they are paired whatever their configs.
func Compare(base, head string) (Comparisons, error) {
	all := Comparisons{Verdict: Noise, OnlyBase: []string{}, OnlyHead: []string{}}
	before, err := all.read(base)
	if err != nil {
		return all, err
	}
	after, err := all.read(head)
	if err != nil {
		return all, err
	}
	lone := len(before) == 1 && len(after) == 1 && all.Unfinished == nil
	for _, a := range before {
		i := slices.IndexFunc(after, func(b entry) bool { return a.Task == b.Task && (lone || a.key == b.key) })
		if i < 0 {
			all.OnlyBase = append(all.OnlyBase, a.name())
			continue
		}
		c, err := compare(a.side, after[i].side)
		if err != nil {
			return all, err
		}
		c.Eval = cmp.Or(after[i].eval, a.eval)
		if a.key != after[i].key && a.eval != "" && after[i].eval != "" {
			c.Unlike = append(c.Unlike, fmt.Sprintf("config: %s, then %s", a.eval, after[i].eval))
		}
		if slices.Index(leastGraveFirst, c.Verdict) > slices.Index(leastGraveFirst, all.Verdict) {
			all.Verdict = c.Verdict
		}
		all.Tasks, after = append(all.Tasks, c), slices.Delete(after, i, i+1)
	}
	for _, b := range after {
		all.OnlyHead = append(all.OnlyHead, b.name())
	}
	if len(all.Tasks) == 0 {
		return all, diag.WithFix(fmt.Errorf("%s and %s have no eval in common", base, head), "to pair two different configs, name the folders of their evals")
	}
	return all, nil
}

func (all *Comparisons) read(path string) (found []entry, err error) {
	if _, notRun := os.Stat(runfolder.RunPath(path)); notRun == nil {
		found, err = all.runEntries(path)
	} else {
		found, err = folderEntries(path)
	}
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s holds no finished eval", path)
	}
	return found, err
}

func (all *Comparisons) runEntries(dir string) ([]entry, error) {
	run, err := runfolder.Open(dir)
	if err != nil {
		return nil, err
	}
	evals, err := run.Evals()
	if err != nil {
		return nil, err
	}
	var found []entry
	unfinished := run.Run.Evals
	for _, e := range evals {
		if e.Verdict == model.Failed {
			continue
		}
		unfinished--
		id := e.Identity
		// These are what a change under test alters.
		id.Image, id.Fingerprint, id.RecipeFingerprint = "", "", ""
		for _, task := range e.Tasks {
			found = append(found, entry{side{task, run.DirOf(e.Place)}, show(resultjson.Identity{Identity: id}), Describe(id)})
		}
	}
	if unfinished > 0 {
		all.Unfinished = append(all.Unfinished, fmt.Sprintf("%d of %s in %s", unfinished, diag.Count(run.Run.Evals, "eval"), dir))
	}
	return found, nil
}

// Describe names an eval by its config, size and concurrency.
func Describe(id model.Identity) string {
	size := fmt.Sprintf("tp %d", id.TP)
	if id.Multinode {
		size = diag.Count(id.GPUs, "GPU")
	}
	return fmt.Sprintf("%s, %s, conc %d", cmp.Or(id.ConfigKey, id.ModelPath), size, id.Conc)
}

// folderEntries takes the newest result of each task, and in a batch, of each concurrency.
func folderEntries(path string) ([]entry, error) {
	info, err := os.Stat(path)
	paths := []string{path}
	if err == nil && info.IsDir() {
		paths, err = lmeval.Files(path)
		err = cmp.Or(err, lmeval.CheckFinished(path))
	}
	if err != nil {
		return nil, err
	}
	var found []entry
	var sources []lmeval.File
	for _, path := range paths {
		file, err := lmeval.ReadFile(path)
		if err != nil {
			return nil, err
		}
		eval := ""
		if conc := lmeval.BatchConc(path); conc > 0 {
			eval = fmt.Sprint("conc ", conc)
		}
		for _, task := range file.Tasks {
			e := entry{side{task, filepath.Dir(path)}, eval, eval}
			switch i := slices.IndexFunc(found, func(o entry) bool { return o.name() == e.name() }); {
			case len(task.Scores) == 0 && !task.OnlyRecorded(): // a group's heading
			case i < 0:
				found, sources = append(found, e), append(sources, file)
			case lmeval.Newest([]lmeval.File{sources[i], file}).Path == path:
				found[i], sources[i] = e, file
			}
		}
	}
	return found, nil
}
