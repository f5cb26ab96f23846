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

// WithoutRecipes returns the book that the project would have with no recipes of its own.
func (b *Book) WithoutRecipes() *Book { return &Book{upstream: b.upstream} }

// FileFor returns the path of the project's own recipe for a config, or "" if it has none.
func (b *Book) FileFor(key string) string {
	if r := b.find(key, new(diag.List)); r != nil {
		return r.place.File
	}
	return ""
}
