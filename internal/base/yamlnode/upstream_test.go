//go:build upstream

package yamlnode_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"

	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// pyyamlLoop gives the JSON of each document, or "" if it has none.
const pyyamlLoop = `
import json, sys, yaml
def read(text):
    try: return json.dumps(yaml.safe_load(text), allow_nan=False)
    except Exception: return ""
json.dump([read(text) for text in json.load(sys.stdin)], sys.stdout)
`

// This needs a Python with PyYAML: INFERSWEEP_PYTHON, or python3.
func TestWhatPyYAMLReadsIsReadTheSame(t *testing.T) {
	texts := []string{
		"a: [1,\n2]\n", "a:\n  b: {c: 1,\n  d: 2\n  }\n", "a:\n  b: [\n    1,\n  ]\n", "a:\n- \"one\ntwo\"\n", "a: {b: c:d, e: http://x/y#z}\n",
		"a: 1  \n   \nb: 2\n", "a: 1\n...\n", "%YAML 1.1\n---\na: 1\n", "? a\n: 1\n", "a: \"\\/\\u00e9\"\n", "a: {b, c: }\n", "a: [b: 1]\n",
		"a: &x.y 1\n", "a: >\n  one\n\n  two\n# end\n", "a: 'x'#note\n", "a: [1]#note\n", "a: [-x]\n", "a: ! 1\n",
	}
	parts := []string{"0", "1", "7", "8", "12", "59", "60", "_", ".", ".", ":", "-", "+", "e", "E+", "e-", "0x", "0b", "0o", "F", "inf", "on", "No", "~"}
	r := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		text := "a: "
		for range 1 + r.IntN(5) {
			text += parts[r.IntN(len(parts))]
		}
		texts = append(texts, text)
	}
	input, _ := json.Marshal(texts)
	cmd := exec.Command(cmp.Or(os.Getenv("INFERSWEEP_PYTHON"), "python3"), "-c", pyyamlLoop)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	var wants []string
	if err = cmp.Or(err, json.Unmarshal(output, &wants)); err != nil {
		t.Fatal(err)
	}
	kinds := map[yamlnode.Kind]int{}
	for i, want := range wants {
		if want == "" {
			continue
		}
		n, faults := parse(texts[i])
		kinds[n.Lookup("a").Kind()]++
		if got := engineargs.JSON(n.Value()); got != want || len(*faults) > 0 {
			t.Errorf("%q gives %s %v, want %s", texts[i], got, brief(faults), want)
		}
	}
	t.Log(kinds)
}
