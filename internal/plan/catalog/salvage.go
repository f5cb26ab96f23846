package catalog

import (
	"io/fs"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// Salvage reads what it can of a catalog of any age, for a reader that must go
// on past its faults. A config with errors keeps the items that have their
// config's shape, with zeros for the fields that are wrong, so nothing may be
// measured from the result. It is never nil.
func Salvage(fsys fs.FS) (*Catalog, diag.List) {
	files := Find(fsys)
	if len(files.Masters) == 0 && mastersIn(fsys, oldFolder) != nil {
		files = findIn(fsys, oldFolder)
	}
	c, faults := read(fsys, files)
	for _, config := range c.Configs {
		for _, block := range config.salvaged {
			block.Items = slices.DeleteFunc(block.Items, func(it Item) bool { return config.MultiNode && (it.Prefill == nil || it.Decode == nil) })
			config.Blocks = append(config.Blocks, block)
		}
	}
	return c, faults
}

// Faulty reports whether the config has errors.
func (c *Config) Faulty() bool { return c.salvaged != nil || len(c.Blocks) == 0 }

// FieldPlace returns where a field of the config stands, or else its key.
func (c *Config) FieldPlace(name string) diag.Place {
	if n := c.node.Lookup(name); n != nil {
		return n.Place()
	}
	return c.Place
}
