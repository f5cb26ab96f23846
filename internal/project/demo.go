package project

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/run"
)

//go:embed demo
var demoFiles embed.FS

const demoMaster = "configs/demo-master.yaml"

const (
	// DemoKeys selects the configs that [WriteDemo] writes.
	DemoKeys = "demo-*"
	// DemoRegressed is the config that [RegressDemo] slows down.
	DemoRegressed = "demo-fp8-simfast-sim-mtp"
	// DemoEdit is the line of a recipe that slows it down.
	DemoEdit = "env: {KERNEL: new}"
)

// ErrDemoEdited is the error for planting a regression in files that their user has changed.
var ErrDemoEdited = errors.New("the demo's files were edited, so it plants no regression")

// WriteDemo makes the working folder the demo's project. If it is that already,
// it is left as its user has edited it.
func WriteDemo() error {
	master, err := textfile.FindYAML(os.DirFS("."), demoMaster)
	if _, missing := os.Stat(master); err != nil || missing == nil {
		return err
	}
	files := []file{{"traces/made-up.jsonl", demoTrace()}}
	err = fs.WalkDir(demoFiles, "demo", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := demoFiles.ReadFile(path)
		files = append(files, file{path[len("demo/"):], data})
		return err
	})
	if err != nil {
		return err
	}
	return writeNew(files)
}

// RegressDemo measures [DemoRegressed] with [DemoEdit] in its recipe, and then
// takes that out again.
func RegressDemo(ctx context.Context, o run.Options) (*Outcome, error) {
	const recipePath = "recipes/" + DemoRegressed + ".yaml"
	recipe, recipeKept := uneditedDemoFile(recipePath)
	_, masterKept := uneditedDemoFile(demoMaster)
	if !recipeKept || !masterKept {
		return nil, ErrDemoEdited
	}
	edited := file{recipePath, slices.Concat(recipe.data, []byte(DemoEdit+"\n"))}
	if err := edited.write(); err != nil {
		return nil, err
	}
	out, err := Start(ctx, Request{Keys: []string{DemoRegressed}}, o)
	return out, errors.Join(err, recipe.write())
}

// uneditedDemoFile returns one of the demo's files, and whether the working folder has it so.
func uneditedDemoFile(path string) (file, bool) {
	shipped, shippedErr := demoFiles.ReadFile("demo/" + path)
	found, foundErr := os.ReadFile(path)
	return file{path, shipped}, shippedErr == nil && foundErr == nil && bytes.Equal(shipped, found)
}
