package catalog

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// RuleWrongPrecision is the rule of a config whose points would be filed under
// another precision than their own. Its rows may be listed, and not measured.
const RuleWrongPrecision = "wrong-precision"

//go:embed names.json
var namesJSON []byte

// commonNames holds, by field, the values in common use. Others are allowed;
// these serve to notice a typing mistake.
var commonNames = sync.OnceValue(func() (names map[string][]string) {
	if err := json.Unmarshal(namesJSON, &names); err != nil {
		panic(err)
	}
	return names
})

// checkNames warns about free text that is probably not what was meant. By
// custom a key is <model-prefix>-<precision>-<hardware>-<framework>.
func (r *reader) checkNames() {
	if _, ok := r.runners.Nodes[r.Runner]; !ok && r.runners.sound && r.Runner != "" {
		fix := "add the label there"
		if near, ok := nearestLabel(r.Runner, r.runners.Labels); ok {
			fix = fmt.Sprintf("did you mean %q? If not, add the label there", near)
		}
		r.node.Lookup("runner").Warn("unknown-runner", fmt.Sprintf("runner %q is not in %s", r.Runner, r.runners.File), fix)
	}
	words := strings.Split(r.Key, "-")
	r.checkName("framework", r.Framework, words)
	r.checkName("precision", r.Precision, words)

	precision := slices.IndexFunc(words, func(word string) bool { return slices.Contains(commonNames()["precision"], word) })
	if precision > 0 && r.ModelPrefix != "" && !strings.HasPrefix(r.Key, r.ModelPrefix+"-") {
		r.keyDisagrees("model-prefix", r.ModelPrefix, strings.Join(words[:precision], "-"))
	}
}

// nearestLabel prefers the label that names the same cluster.
func nearestLabel(runner string, labels []string) (string, bool) {
	if slices.Contains(labels, clusterPrefix+runner) {
		return clusterPrefix + runner, true
	}
	return diag.Nearest(runner, labels)
}

func (r *reader) checkName(field, value string, keyWords []string) {
	common := commonNames()[field]
	if value == "" {
		return
	}
	if !slices.Contains(common, value) {
		if near, ok := diag.Nearest(value, common); ok {
			r.node.Lookup(field).Warn("unknown-"+field, fmt.Sprintf("%s %q looks mistyped", field, value), fmt.Sprintf("did you mean %q?", near))
			return
		}
	}
	inKey := slices.IndexFunc(keyWords, func(word string) bool { return slices.Contains(common, word) })
	if inKey < 0 || strings.Contains(r.Key, value) || strings.Contains(value, keyWords[inKey]) {
		return
	}
	model := strings.ToLower(r.Model)
	if field == "precision" && strings.Contains(model, keyWords[inKey]) && !strings.Contains(model, value) {
		r.node.Lookup(field).Warn(RuleWrongPrecision, fmt.Sprintf("precision is %q, but the config key and the model's name say %q", value, keyWords[inKey]),
			fmt.Sprintf("write %s, or if the model does run in %s, say so in the key", keyWords[inKey], value))
		return
	}
	r.keyDisagrees(field, value, keyWords[inKey])
}

func (r *reader) keyDisagrees(field, value, inKey string) {
	r.node.Lookup(field).Warn("key-disagrees", fmt.Sprintf("%s is %q, but the config key says %q", field, value, inKey), "correct the one that is wrong")
}
