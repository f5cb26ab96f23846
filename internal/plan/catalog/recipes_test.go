package catalog_test

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/plan/catalog"
)

func TestAConfigsRecipeIsItsKeyOrTheLongestPattern(t *testing.T) {
	for names, want := range map[string]string{
		"a-*b* a-b *": "a-b",
		"* a-* b-*":   "a-*",
		"a-* * *-b":   "*-b a-*",
		"a-[bc] *":    "a-[bc]",
		"a-[ a":       "",
	} {
		if got := strings.Join(catalog.RecipesFor("a-b", strings.Fields(names)), " "); got != want {
			t.Errorf("of %s: got %q, want %q", names, got, want)
		}
	}
}
