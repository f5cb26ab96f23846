package sweep

import (
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

func TestAFingerprintCoversTheFilesThatALaunchReads(t *testing.T) {
	project := t.TempDir()
	t.Chdir(project)
	writeFile(t, "m.gguf", "weights")
	for recipeText, counts := range map[string]bool{
		"args: [f.txt]":                   true,
		"args: [--chat-template=./f.txt]": true,
		"args: [--log-config, f.txt]":     true,
		"args: [-c, 'sh f.txt > out']":    true,
		"env: {CONFIG: f.txt}":            true,
		"args: ['" + project + "/f.txt']": true,
		"args: [other.txt]":               false,
		"args: [--log-file, f.txt]":       false,
		"args: [-c, 'serve 2>> f.txt']":   false,
		"env: {ENGINE_LOG: f.txt}":        false,
	} {
		after := func(content string) model.Fingerprint {
			writeFile(t, "f.txt", content)
			return planOf(t, "key", "a", recipeText).Jobs[0].Points[0].Identity.Fingerprint
		}
		first := after("one")
		if changed := after("two") != first; changed != counts || after("one") != first {
			t.Errorf("%s: an edit changed the fingerprint: %v", recipeText, changed)
		}
	}
}
