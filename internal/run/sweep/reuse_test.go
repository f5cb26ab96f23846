package sweep

import (
	"cmp"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// A reuseCase is one point, as a resume, the bot and a review each see it.
type reuseCase struct {
	job      worker.Job
	point    worker.PointSpec
	resolved recipe.Resolved
	key      string
}

func newReuseCase(t *testing.T, recipeText string, edit func(*recipe.Resolved, fstest.MapFS)) reuseCase {
	t.Helper()
	files := fstest.MapFS{
		"configs/runners.yaml": {Data: []byte("labels: {box: [a]}")},
		"configs/a-master.yaml": {Data: []byte(`key: {image: a, model: m, model-prefix: m, precision: fp8, framework: vllm, runner: box,
  multinode: false, scenarios: {fixed-seq-len: [{isl: 32, osl: 8, search-space: [{tp: 1, conc-list: [1]}]}]}}`)},
		"recipes/key.yaml": {Data: []byte(recipeText)},
	}
	c, err := catalog.Load(files)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := matrix.FullSweep(c, matrix.FullSweepOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var faults diag.List
	target := recipe.Target{Row: rows[0], Conc: 1, MaxConc: 1}
	resolved, ok := recipe.Load(files, &faults).Resolve(target, &faults)
	if !ok || faults.Err() != nil {
		t.Fatal(faults.Text())
	}
	if edit != nil {
		edit(&resolved, files)
	}
	point, err := new(planner).newPoint(target, resolved)
	job := worker.Job{Launch: resolved.Launch, Recipe: resolved.File}
	key, keyErr := ReuseKey(job, point, files)
	if err := cmp.Or(err, keyErr); err != nil {
		t.Fatal(err)
	}
	return reuseCase{job, point, resolved, key}
}

func TestAResumeTheBotAndAReviewAgreeOnWhatIsStillGood(t *testing.T) {
	const args = "args: [--block-size=16]\n"
	measured := newReuseCase(t, args, nil)
	for _, tc := range []struct{ name, recipe, changed string }{
		{"a comment", args + "# why", ""},
		{"a deadline", args + "timeouts: {boot: 1m}", ""},
		{"a flag's value", "args: [--block-size=32]", "launch --block-size"},
		{"a variable", args + "env: {A: b}", "launch A"},
		{"a launch that is only written in another way", "args: [[--block-size, 16]]", "launch"},
		{"the secrets that the engine gets", args + "secrets: [HF_TOKEN]", "launch"},
		{"the label", args + "label: other", "label"},
		{"the load", args + "bench: {num-prompts: 3}", "workload"},
	} {
		now := newReuseCase(t, tc.recipe, nil)
		got, settings := Changed(measured.job, measured.point, now.resolved)
		for _, s := range settings {
			got += " " + s.Name
		}
		if got != tc.changed {
			t.Errorf("%s: a review finds %q changed, want %q", tc.name, got, tc.changed)
		}
		resumeKeeps, botKeeps := measured.point.Identity.Fingerprint == now.point.Identity.Fingerprint, measured.key == now.key
		if want := tc.changed == ""; resumeKeeps != want || botKeeps != want {
			t.Errorf("%s: a resume keeps the point: %v, and the bot: %v; want %v", tc.name, resumeKeeps, botKeeps, want)
		}
	}
}

func TestOnlyAResumeMindsTheFilesThatScriptsShare(t *testing.T) {
	script := func(text, digest string) reuseCase {
		return newReuseCase(t, "", func(r *recipe.Resolved, files fstest.MapFS) {
			r.File, r.Launch.Script = "own.sh", &model.Script{Path: "own.sh", Digest: digest}
			files[r.File] = &fstest.MapFile{Data: []byte(text)}
		})
	}
	measured, libraryEdited, scriptEdited := script("a", "1"), script("a", "2"), script("b", "3")
	if libraryEdited.point.Identity.Fingerprint == measured.point.Identity.Fingerprint {
		t.Error("an edit of the library left the fingerprint as it was")
	}
	if part, _ := Changed(measured.job, measured.point, libraryEdited.resolved); part != "" || libraryEdited.key != measured.key {
		t.Error("an edit of the library outdated the point for the bot or a review")
	}
	if scriptEdited.key == measured.key {
		t.Error("an edit of the point's own script left its key as it was")
	}
}

// The wanted values are what sha256sum gives for the texts beside them.
func TestStoredHashesKeepTheirMeaning(t *testing.T) {
	c := newReuseCase(t, "", nil)
	c.point.Identity.Fingerprint, c.job.Image.Digest, c.job.ModelRevision = "f", "image", "revision"
	if got := c.point.Identity.Fingerprint.With(Pins(c.job, c.point)); got != "368ee16d178327d49ae3bcfae0c00a9e1f6e90a52a31519ac1e029b7947694d3" { // fimagerevision
		t.Errorf("the pinned fingerprint is %s", got)
	}
	if got, err := ReuseKey(c.job, c.point, nil); err != nil || got != "b63019898e4785d6e5503fa6368546b60f4e36d3e1d135dd0173418b91864a0c" { // ["key","f"]
		t.Errorf("the key is %s, %v", got, err)
	}
}
