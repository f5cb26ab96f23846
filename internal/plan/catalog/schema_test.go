package catalog_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/testbed"
)

// validator returns a function that checks YAML against a schema.
func validator(t *testing.T, schema []byte) func(text []byte) error {
	t.Helper()
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", doc); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return func(text []byte) error {
		data, err := json.Marshal(yamlnode.Parse("f.yaml", text, &diag.List{}).Value())
		if err != nil {
			return err
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			return err
		}
		return compiled.Validate(value)
	}
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestSchemasAcceptEveryFieldAndRefuseATypo(t *testing.T) {
	master, runners := validator(t, catalog.MasterSchema()), validator(t, catalog.RunnersSchema())
	if err := master([]byte(single + multi)); err != nil {
		t.Error(err)
	}
	if err := runners([]byte(runnersYAML)); err != nil {
		t.Error(err)
	}
	if master([]byte(strings.Replace(single, "dp-attn", "dp_attn", 1))) == nil || runners([]byte("labels: {gpu: []}")) == nil {
		t.Error("a wrong file passes")
	}
}

func TestSchemasAcceptUpstreamsCatalog(t *testing.T) {
	dir := testbed.Shared(t, "data", "inferencex", "configs")
	for file, schema := range map[string][]byte{
		"amd-master.yaml": catalog.MasterSchema(), "nvidia-master.yaml": catalog.MasterSchema(), "runners.yaml": catalog.RunnersSchema(),
	} {
		if err := validator(t, schema)(readFile(t, dir, file)); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

func TestSchemasRefuseAllThatASchemaCanSee(t *testing.T) {
	beyondASchema := []string{
		"range-backwards", "dcp-not-divisor", "router-both-scopes", "disagg-no-transfer", // rules across values
		"dram-no-hardware", "dram-too-many-gpus", "dram-worker-no-tile", "tp-above-node", // these need runners.yaml
		"duplicate-config-key", "duplicate-field", "float-tp", // lost on the way to JSON
	}
	dir := testbed.Shared(t, "vectors", "matrix")
	var index struct {
		Small []struct {
			Name, Ours string
			Args       []string
		}
	}
	if err := json.Unmarshal(readFile(t, dir, "index.json"), &index); err != nil || len(index.Small) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	master, runners := validator(t, catalog.MasterSchema()), validator(t, catalog.RunnersSchema())
	for _, v := range index.Small {
		masterErr, runnersErr := master(readFile(t, dir, v.Args[2])), runners(readFile(t, dir, v.Args[4]))
		want := v.Ours == "error" && !slices.Contains(beyondASchema, v.Name)
		if refused := masterErr != nil || runnersErr != nil; refused != want {
			t.Errorf("%s: refused is %v, want %v: %v, %v", v.Name, refused, want, masterErr, runnersErr)
		}
	}
}
