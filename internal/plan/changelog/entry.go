package changelog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// ScenarioTypes returns the values of an entry's scenario-type, in the order of their rows.
func ScenarioTypes() []string {
	return []string{string(catalog.Fixed), string(catalog.Agentic), string(catalog.Video)}
}

// An Entry asks for some configs to be measured. Its JSON is upstream's.
type Entry struct {
	ConfigKeys       []string `json:"config-keys" jsonschema:"the configs to measure; * stands for any run of characters"`
	Description      []string `json:"description" jsonschema:"what changed, one string a point"`
	PRLink           string   `json:"pr-link" jsonschema:"the address of the pull request, or XXX until it has a number"`
	EvalsOnly        bool     `json:"evals-only" jsonschema:"plan evals and no throughput rows"`
	AllEvals         bool     `json:"all-evals" jsonschema:"plan the widest selection of evals and no throughput rows"`
	AppendOnly       bool     `json:"append-only" jsonschema:"plan only the points that the change adds to existing curves"`
	EvalMinPrefillEP int      `json:"eval-min-prefill-ep,omitempty" jsonschema:"drop multi-node evals whose prefill ep is lower"`
	ScenarioType     []string `json:"scenario-type,omitempty" jsonschema:"the scenarios to plan; by default fixed-seq-len and agentic-coding"`
	NoEvals          bool     `json:"no-evals,omitempty" jsonschema:"plan throughput rows and no evals"`
	Retired          bool     `json:"retired,omitempty" jsonschema:"the change removes the configs of config-keys; nothing is planned"`
	RetiredKeys      []string `json:"retired-keys,omitempty" jsonschema:"configs that the change removes, beside those that it measures"`
}

func fieldNames() []string {
	return []string{
		"config-keys", "description", "pr-link", "evals-only", "all-evals", "append-only",
		"eval-min-prefill-ep", "scenario-type", "no-evals", "retired", "retired-keys",
	}
}

func decodeEntry(n *yamlnode.Node) Entry {
	// Upstream's model also takes each name with underscores.
	spelt := func(name string) string {
		if other := strings.ReplaceAll(name, "-", "_"); n.Lookup(name) == nil && n.Lookup(other) != nil {
			return other
		}
		return name
	}
	f := n.Fields()
	e := Entry{
		ConfigKeys:       someStrings(f.Need(spelt("config-keys"))),
		Description:      someStrings(f.Need("description")),
		PRLink:           f.Need(spelt("pr-link")).Str(),
		EvalsOnly:        f.Get(spelt("evals-only")).Bool(),
		AllEvals:         f.Get(spelt("all-evals")).Bool(),
		AppendOnly:       f.Get(spelt("append-only")).Bool(),
		EvalMinPrefillEP: f.Get(spelt("eval-min-prefill-ep")).IntFrom(1),
		ScenarioType:     someStrings(f.Get(spelt("scenario-type"))),
		NoEvals:          f.Get(spelt("no-evals")).Bool(),
		Retired:          f.Get("retired").Bool(),
		RetiredKeys:      someStrings(f.Get(spelt("retired-keys"))),
	}
	f.Done()
	if list := n.Lookup(spelt("scenario-type")); list.Kind() == yamlnode.List {
		for _, item := range list.Items() {
			item.OneOf(ScenarioTypes()...)
		}
	}
	if err := e.Validate(); err != nil {
		n.Fail(ruleBadEntry, err.Error(), "remove one of them")
	}
	return e
}

func someStrings(n *yamlnode.Node) []string {
	list := n.Strings()
	if list != nil && len(list) == 0 {
		n.Fail(ruleBadEntry, n.Name()+" is an empty list", "give it an item")
	}
	return list
}

// Validate reports fields that contradict each other.
func (e Entry) Validate() error {
	name := "no-evals"
	if e.AppendOnly {
		name = "append-only"
	}
	if (e.AppendOnly || e.NoEvals) && (e.EvalsOnly || e.AllEvals || e.EvalMinPrefillEP != 0) {
		return fmt.Errorf("%s plans no evals, so it cannot come with evals-only, all-evals or eval-min-prefill-ep", name)
	}
	return nil
}

// scenarios returns those that e selects, in upstream's order.
func (e Entry) scenarios() []catalog.Scenario {
	if e.ScenarioType == nil {
		return []catalog.Scenario{catalog.Fixed, catalog.Agentic}
	}
	var selected []catalog.Scenario
	for _, name := range ScenarioTypes() {
		if slices.Contains(e.ScenarioType, name) {
			selected = append(selected, catalog.Scenario(name))
		}
	}
	return selected
}

// Text returns e as it stands in the file, in the layout of upstream's entries.
func (e Entry) Text() string {
	var b strings.Builder
	list := func(name string, items []string, write func(string) string) {
		if len(items) > 0 {
			fmt.Fprintf(&b, "  %s:\n", name)
		}
		for _, item := range items {
			fmt.Fprintf(&b, "    - %s\n", write(item))
		}
	}
	flag := func(name string, on bool) {
		if on {
			fmt.Fprintf(&b, "  %s: true\n", name)
		}
	}
	list("config-keys", e.ConfigKeys, scalar)
	list("retired-keys", e.RetiredKeys, scalar)
	list("scenario-type", e.ScenarioType, scalar)
	list("description", e.Description, quote)
	fmt.Fprintf(&b, "  pr-link: %s\n", scalar(e.PRLink))
	flag("evals-only", e.EvalsOnly)
	flag("all-evals", e.AllEvals)
	flag("append-only", e.AppendOnly)
	flag("no-evals", e.NoEvals)
	flag("retired", e.Retired)
	if e.EvalMinPrefillEP != 0 {
		fmt.Fprintf(&b, "  eval-min-prefill-ep: %d\n", e.EvalMinPrefillEP)
	}
	return "-" + b.String()[1:]
}

// scalar writes s without quotes where that cannot change its meaning.
func scalar(s string) string {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	plain := s != "" && strings.Contains(letters, s[:1]) && strings.Trim(s, letters+"0123456789-_./*:") == "" && !strings.HasSuffix(s, ":")
	if !plain || slices.Contains([]string{"null", "true", "false", "yes", "no", "on", "off"}, strings.ToLower(s)) {
		return quote(s)
	}
	return s
}

// quote writes s in double quotes. On valid UTF-8, each of Go's escapes means
// the same in YAML.
func quote(s string) string { return strconv.Quote(strings.ToValidUTF8(s, "\uFFFD")) }

func (e Entry) equal(other Entry) bool {
	a, _ := json.Marshal(e) // strings, numbers and booleans cannot fail
	b, _ := json.Marshal(other)
	return string(a) == string(b)
}
