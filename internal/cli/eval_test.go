package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/cli"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestEvalGateExitsAsUpstreamsDoesButForItsFaults(t *testing.T) {
	testbed.Slow(t)
	var cases []struct {
		Name  string
		Files map[string]json.RawMessage
		Args  []string
		Env   map[string]string
		Exit  int
	}
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors/evals/threshold-cases.json"), &cases); err != nil || len(cases) == 0 {
		t.Fatal(len(cases), err)
	}
	thresholds := testbed.Shared(t, "vectors/evals/thresholds.yaml")
	for _, tc := range cases {
		t.Run(tc.Name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			t.Setenv("MODEL_PREFIX", tc.Env["MODEL_PREFIX"])
			for name, content := range tc.Files {
				text := string(content)
				_ = json.Unmarshal(content, &text) // a string is the file itself
				if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if strings.HasPrefix(tc.Name, "fault-") {
				tc.Exit = 1
			}
			var out bytes.Buffer
			if got := cli.Main(append([]string{"eval", "gate", "--thresholds", thresholds}, tc.Args...), nil, &out, &out); got != tc.Exit {
				t.Errorf("exit status %d, want %d:\n%s", got, tc.Exit, &out)
			}
		})
	}
}
