package textfile

import (
	"slices"
	"testing"
	"testing/fstest"
)

func TestLookalikes(t *testing.T) {
	meant := []string{".prices.yaml", "Prices.yaml", "configs/prices.yml", "price.yaml", "prices.YAML", "prices.yaml.txt", "prices.yml.yaml"}
	files := fstest.MapFS{}
	for _, name := range append([]string{"prices.yaml", "prices.yml", "prices", "prices.yaml.bak", "prices.yaml~", "old-prices.yaml", "docs/prices.yaml"}, meant...) {
		files[name] = &fstest.MapFile{}
	}
	if got := slices.Sorted(slices.Values(Lookalikes(files, "prices.yaml"))); !slices.Equal(got, meant) {
		t.Errorf("got %q, want %q", got, meant)
	}
	if refuseLookalike(files, "prices.yaml") == nil || refuseLookalike(files, "other.yaml") != nil {
		t.Error("only a name that has a lookalike is refused")
	}
}
