package project

import (
	"embed"
	"io/fs"
	"os"

	"github.com/infersweep/infersweep/internal/base/textfile"
)

//go:embed demo
var demoFiles embed.FS

const demoMaster = "configs/demo-master.yaml"

// DemoKeys selects the configs that [WriteDemo] writes.
const DemoKeys = "demo-*"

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
