//go:build upstream

package recipe

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/infersweep/infersweep/internal/upstream/engineargs"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// checkSchema loads each recipe of a folder as srtctl does, and prints the faults.
const checkSchema = `
import json, logging, pathlib, sys
from srtctl.core.config import resolve_config_with_defaults
from srtctl.core.schema import SrtConfig
logging.disable()
schema = SrtConfig.Schema()
for file in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        schema.load(resolve_config_with_defaults(json.loads(file.read_text()), None))
    except Exception as error:
        print(json.loads(file.read_text())["name"], error)
`

// INFERSWEEP_SRT_SLURM names a checkout of NVIDIA/srt-slurm with srtctl installed in
// its .venv, and INFERSWEEP_SRT_SLURM_Q2 one of its branch sa-submission-q2-2026.
func TestUpstreamsCatalogPlansAndSrtSlurmTakesItsRecipes(t *testing.T) {
	checkout, _ := upstreamRows(t, "dsr1-fp4-b200-dynamo-trt")
	clone, older := os.Getenv("INFERSWEEP_SRT_SLURM"), os.Getenv("INFERSWEEP_SRT_SLURM_Q2")
	if clone == "" {
		t.Fatal("set INFERSWEEP_SRT_SLURM to a checkout of srt-slurm")
	}
	options := srtslurm.Options{Clone: clone, Recipes: older}
	dir, seen := t.TempDir(), map[string]bool{}
	for _, r := range wantTheCatalogPlanned(t, os.DirFS(checkout), options) {
		client := srtslurm.Client{Command: "true", Env: map[string]string{"A": "b"}, Mounts: []string{dir}, Exclude: []string{"n1"}}
		text := string(must(engineargs.File(srtslurm.SubmittedWith(client, r.Launch.SRT, r.File, r.Timeouts.Boot))))
		if !seen[text] {
			seen[text] = true
			must(0, os.WriteFile(filepath.Join(dir, fmt.Sprint(len(seen))), []byte(text), 0o644))
		}
	}
	t.Logf("%d recipes are written", len(seen))
	out, err := exec.Command(filepath.Join(clone, ".venv/bin/python"), "-c", checkSchema, dir).CombinedOutput()
	if err != nil || len(out) > 0 {
		t.Errorf("%v\n%s", err, out)
	}
}
