//go:build upstream

package scriptimport

import (
	"os"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

func TestUpstreamsImportsLaunchWhatTheScriptsDo(t *testing.T) {
	clone := os.Getenv("INFERSWEEP_UPSTREAM")
	if clone == "" {
		t.Fatal("set INFERSWEEP_UPSTREAM to a checkout of InferenceX")
	}
	im := open(os.DirFS(clone))
	bash := newShell(t, testbed.Program(t, "unshare"), "--map-root-user", "--net")
	var scripts, imported, points, boots, fewest, judged int
	for _, config := range im.Catalog.Configs {
		if !im.HasScript(config) {
			continue
		}
		scripts++
		draft, faults := im.Import(config)
		if draft == nil {
			t.Logf("%s: %s", faults[0].Place, faults[0].Message)
			continue
		}
		imported, points, boots, fewest = imported+1, points+draft.Points, boots+draft.Boots, fewest+draft.FewestBoots
		t.Run(config.Key, func(t *testing.T) { judged += bash.judge(t, im, draft) })
	}
	t.Logf("%d of %d configs: %d points in %d boots, or %d with max_conc; %d rows and evals run under Bash", imported, scripts, points, boots, fewest, judged)
	if imported < leastImported {
		t.Errorf("want at least %d configs imported", leastImported)
	}
}

// leastImported is for upstream's commit 843c6254.
const leastImported = 64
