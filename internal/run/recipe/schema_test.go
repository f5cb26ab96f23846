package recipe

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// judges returns what the independent validator and the parser say of a recipe.
func judges() func(text string) (schemaErr, parserErr error) {
	compiler := jsonschema.NewCompiler()
	_ = compiler.AddResource("schema.json", must(jsonschema.UnmarshalJSON(bytes.NewReader(Schema())))) // Compile fails if this did
	compiled := must(compiler.Compile("schema.json"))
	return func(text string) (error, error) {
		var faults diag.List
		parseRecipe("r.yaml", []byte(text), Engines(), &faults)
		data := must(json.Marshal(yamlnode.Parse("r.yaml", []byte(text), &diag.List{}).Value()))
		return compiled.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(data)))), faults.Err()
	}
}

const everyField = `
replay: {trace: t, duration: 90s, session-header: [X-A], acceptance: {curve: c, mode: thinking_off, draft-tokens: 2}}

engine: vllm
command: [a]
args: [a, [b, 1], {if: tp > 1, each: prefill, args: [c], env: {A: b}, options: {a: 1}}]
drop: [--a]
env: {A: 1}
options: {a: {b: 1}}
secrets: [A]
handles: [tp]
label: a
roles: {worker: {command: [a], args: [a], drop: [--a], env: {A: 1}, options: {a: 1}}, prefill: {}, decode: {}, router: {}}
engine-version: 1.0
routes: {health: /a, metrics: /a, reset: /a, version: /a}
timeouts: {fetch: 1s, boot: 1s, point: 1s, idle: 1s}
bench: {num-prompts: 1}
eval: {task: gsm8k, data: a, limit: 1, max-tokens: 1, context: 2, extra-body: {a: 1}, metric-prefix: a}
`

func TestSchemaAndParserAgree(t *testing.T) {
	judge := judges()
	good := []string{"", everyField, severalTasks, "endpoint: http://a", "endpoint: http://a\n" + billing}
	examples := must(filepath.Glob("../../../examples/*/recipes/*.yaml"))
	for _, file := range append(examples, must(filepath.Glob("../../../examples/upstream-recipes/*.yaml"))...) {
		good = append(good, string(must(os.ReadFile(file))))
	}
	if len(good) < 8 {
		t.Fatal("the examples were not found")
	}
	for _, text := range good {
		if bySchema, byParser := judge(text); bySchema != nil || byParser != nil {
			t.Errorf("%s\nschema: %v\nparser: %v", text, bySchema, byParser)
		}
	}
	for _, text := range []string{
		"engine: tgi", "x: 1", "roles: {x: {}}", "roles: {router: {x: 1}}", "routes: {x: /a}", "routes: {health: a}", "timeouts: {x: 1s}",
		"bench: {x: 1}", "eval: {x: 1}", "handles: [x]", "args: [{args: [a]}]", "args: [{each: router}]", "args: [[]]", "options: [a]",
	} {
		if bySchema, byParser := judge(text); bySchema == nil || byParser == nil {
			t.Errorf("%s\nschema: %v\nparser: %v", text, bySchema, byParser)
		}
	}
}

// severalTasks has the fields of an eval that cannot stand beside task.
const severalTasks = "eval: {tasks: [gsm8k, fidelity, tools], reference: [a.jsonl, b.jsonl]}"

func TestSchemaListsWhatTheCodeHas(t *testing.T) {
	fields := ordered.At(must(ordered.Decode(Schema())), "properties")
	names := func(v any) (out []string) {
		mapping, _ := v.(ordered.Object)
		for _, m := range mapping {
			out = append(out, m.Key)
		}
		list, _ := v.([]any)
		for _, item := range list {
			out = append(out, engineargs.Word(item))
		}
		return slices.Sorted(slices.Values(out))
	}
	sample := yamlnode.Parse("r.yaml", []byte(everyField+"endpoint: a\n"+billing), &diag.List{}).Value()
	other := yamlnode.Parse("r.yaml", []byte(severalTasks), &diag.List{}).Value()
	evalFields := slices.Concat(names(ordered.At(sample, "eval")), names(ordered.At(other, "eval")))
	slices.Sort(evalFields)
	for what, pair := range map[string][2][]string{
		"presets":  {Engines(), names(ordered.At(ordered.At(fields, "engine", "anyOf").([]any)[0], "enum"))},
		"settings": {slices.Sorted(slices.Values(settingNames())), names(ordered.At(fields, "handles", "items", "enum"))},
		"bench":    {slices.Sorted(maps.Keys(benchFields(&load.Spec{}, &openLoop{}))), names(ordered.At(fields, "bench", "properties"))},
		"replay":   {slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(replayFields(&workload.Replay{}))), "acceptance"))), names(ordered.At(fields, "replay", "properties"))},
		"eval":     {evalFields, names(ordered.At(fields, "eval", "properties"))},
		"fields":   {names(sample), names(fields)},
	} {
		if diff := cmp.Diff(pair[0], pair[1]); diff != "" {
			t.Errorf("%s (-code +schema):\n%s", what, diff)
		}
	}
	manual := string(must(os.ReadFile("../../../docs/recipes.md")))
	for _, name := range slices.Concat(variableNames(), Engines(), names(fields), names(ordered.At(fields, "bench", "properties"))) {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("the manual lacks `%s`", name)
		}
	}
}

const billing = "prices: {input: 2, cached: 1, output: 3}\nmax-spend: 5"
