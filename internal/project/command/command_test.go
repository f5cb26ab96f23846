package command

import (
	"fmt"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/run/recipe"
)

func TestEveryPresetHasADialect(t *testing.T) {
	for _, engine := range recipe.Engines() {
		found := false
		for _, d := range dialects() {
			found = found || d.Engine == engine
		}
		if !found {
			t.Errorf("dialects.yaml lacks %s", engine)
		}
	}
}

func TestAModelThatIsNamedApartMayStandAnywhere(t *testing.T) {
	l, err := Read("vllm serve --enforce-eager org/m --seed 1", "org/m", func(string) string { return "" })
	if err != nil || fmt.Sprint(l.Args) != "[[--enforce-eager] [--seed 1]]" {
		t.Errorf("got %+v, %v", l, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`A=1 docker run -it -eB=$C -v /a:/b:ro --entrypoint sh i -c "vllm serve /b/m -tp 2 --x ${MY_TOKEN:-d}"`)
	f.Add("export A=1 && llama-server -m m --t=1 | tee x &")
	f.Add("vllm serve m --a$MY_TOKEN")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "trtllm") || strings.Contains(text, withheld) { // the first may name a file to read
			return
		}
		l, err := Read(text, "", func(name string) string {
			return map[bool]string{false: "v", true: "hunter2"}[recipe.LooksSecret(name)]
		})
		if all := fmt.Sprint(l, err); strings.Contains(all, withheld) || strings.Contains(all, "hunter2") && !strings.Contains(text, "hunter") {
			t.Errorf("a secret is in %s", all)
		}
		if err == nil && (l.Model == "" || l.WorkerGPUs() < 1) {
			t.Errorf("got %+v", l)
		}
	})
}
