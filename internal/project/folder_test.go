package project

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// inStarter makes the working folder a new project with one simulated config.
func inStarter(t *testing.T) {
	t.Helper()
	onMachine(t, nil)
	if _, err := Init(t.Context(), InitOptions{Engines: []string{"sim"}, Model: "m"}); err != nil {
		t.Fatal(err)
	}
}

func TestValidateNamesTheFileOfEachFault(t *testing.T) {
	for file, text := range map[string]string{
		SettingsFile:          "pools: 3",
		"infersweep.yaml.txt": "pools: {}",
		"thresholds.yaml":     "[",
		"perf-changelog.yaml": "[",
		"recipes/unused.yaml": "args: []",
	} {
		t.Run(file, func(t *testing.T) {
			inStarter(t)
			putFile(t, file, text)
			faults, configs, err := Validate(catalog.Files{})
			if err != nil || configs != 1 || len(faults) == 0 {
				t.Fatalf("got %d configs, %v, and the faults %v", configs, err, faults)
			}
			for _, fault := range faults {
				if fault.File != file {
					t.Errorf("another file is blamed: %+v", fault)
				}
			}
		})
	}
}

func TestValidateRefusesAFolderThatIsNoProject(t *testing.T) {
	onMachine(t, nil)
	if _, _, err := Validate(catalog.Files{}); err == nil || !strings.Contains(err.Error(), "not a project") {
		t.Errorf("got %v", err)
	}
}

func TestSettingsAboveUpstreamsLaterRootAreNotSilentlyLeftOut(t *testing.T) {
	onMachine(t, nil)
	putFile(t, SettingsFile, "pools: {}")
	putFile(t, catalog.LaterRoot+"/configs/runners.yaml", "labels: {}")
	t.Chdir(catalog.LaterRoot)
	if err := checkLaterRoot(os.DirFS(".")); err == nil {
		t.Error("the settings above were left out")
	}
	putFile(t, SettingsFile, "pools: {}")
	if err := checkLaterRoot(os.DirFS(".")); err != nil {
		t.Errorf("with settings of its own: %v", err)
	}
}

func TestNoSecondStoreStartsInsideAProject(t *testing.T) {
	inStarter(t)
	if err := checkStoreFolder(); err != nil {
		t.Errorf("in the project: %v", err)
	}
	t.Chdir("recipes")
	if err := checkStoreFolder(); err == nil {
		t.Error("a store may start in the project's recipes")
	}
}

func TestSchemasReplaceOlderOnes(t *testing.T) {
	onMachine(t, nil)
	putFile(t, "schemas/recipe.json", "older")
	paths, err := WriteSchemas()
	if err != nil || len(paths) != 5 {
		t.Fatalf("got %v, %v", paths, err)
	}
	for _, path := range paths {
		if !json.Valid([]byte(readText(path))) {
			t.Errorf("%s is not JSON", path)
		}
	}
}

func TestAModelFileMustBeGGUF(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "models/good.gguf", "GGUF\x03")
	putFile(t, "pointer.gguf", "version https://git-lfs.example")
	if got, err := modelFile("./models/good.gguf"); got != "models/good.gguf" {
		t.Errorf("a file of the project is named %q, %v", got, err)
	}
	for name, want := range map[string]string{"pointer.gguf": "is not a GGUF file", "absent.gguf": "read the model"} {
		if _, err := modelFile(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", name, err, want)
		}
	}
}
