package srtslurm

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
)

// Place returns where a key of the recipe is written. For a key that the recipe
// lacks, it is the nearest mapping around it.
func (r Recipe) Place(keys ...string) diag.Place {
	for depth := len(keys); depth >= 0; depth-- {
		for _, node := range r.layers {
			for _, key := range keys[:depth] {
				node = node.Lookup(key)
			}
			if node != nil && depth == 0 {
				return node.Place()
			} else if node != nil {
				return node.KeyPlace()
			}
		}
	}
	return diag.Place{}
}

// With returns the recipe with a key set. Nil removes the key.
func (r Recipe) With(value any, keys ...string) Recipe {
	if value == nil && ordered.At(r.Fields, keys...) == nil {
		return r
	}
	for _, key := range slices.Backward(keys) {
		value = ordered.Object{{Key: key, Value: value}}
	}
	block, _ := value.(ordered.Object)
	r.Fields = overlay(r.Fields, block)
	return r
}

// A KeyError is about one key of a recipe.
type KeyError struct {
	Place   diag.Place
	Message string
}

func (e *KeyError) Error() string { return e.Message }

// errorAt returns a [KeyError] whose message starts with the key.
func (r Recipe) errorAt(keys []string, format string, args ...any) error {
	return &KeyError{r.Place(keys...), strings.Join(keys, ".") + " " + fmt.Sprintf(format, args...)}
}

// Unread names the keys of a single-node recipe that mean something only to
// srt-slurm, and so have no part in [Recipe.Server] or [Recipe.Load].
func (r Recipe) Unread() (keys [][]string) {
	read := []string{"schema", "name", "model", "engine", "roles", "environment", "frontend", "services", "benchmark"}
	for _, m := range r.Fields.Without(read...) {
		keys = append(keys, []string{m.Key})
	}
	for _, part := range []struct{ path, read []string }{
		{[]string{"engine"}, []string{"type"}},
		{[]string{"frontend"}, []string{"type", "args"}},
		{[]string{"roles", "agg"}, []string{"args", "env", "gpus", "workers", "nodes"}},
	} {
		for _, m := range r.mapping(part.path...).Without(part.read...) {
			keys = append(keys, append(slices.Clone(part.path), m.Key))
		}
	}
	return keys
}
