package recipe

import (
	"path"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// FileOf returns the path of the recipe that is named after a config.
func FileOf(key string) string { return path.Join(Dir, key+".yaml") }

// WithDraft returns the book with one recipe alone, for the config of this key,
// from a text that is in no file yet.
func (b *Book) WithDraft(key string, text []byte, faults *diag.List) *Book {
	var own diag.List
	draft, book := parseRecipe(FileOf(key), text, Engines(), &own), *b
	book.recipes, book.broken = map[string]*recipe{key: draft}, map[*recipe]bool{draft: own.Err() != nil}
	*faults = append(*faults, own...)
	return &book
}
