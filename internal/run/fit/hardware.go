// Package fit finds the launches that cannot work, before a GPU is taken: an
// image for other GPUs, a context longer than the model's, and weights larger
// than the GPUs' memory.
//
// It objects only to what is certain. Where a model, a GPU or a launch is not
// understood, it finds nothing, and the engine decides.
package fit

import (
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

//go:embed hardware.yaml
var hardwareFile []byte

// A GPU is a kind of card. What is not known of it is zero.
type GPU struct {
	Vendor, Generation string
	MemoryBytes        int64
}

// A hardwareRule is one entry of hardware.yaml.
type hardwareRule struct {
	Pattern            *regexp.Regexp
	Vendor, Generation string
	MemoryGiB          int64 `yaml:"memory-gib"`
}

var hardwareRules = sync.OnceValue(func() (rules struct{ GPUs, Images []hardwareRule }) {
	mustDecode(hardwareFile, &rules)
	return rules
})

func mustDecode(data []byte, into any) {
	if err := yaml.Unmarshal(data, into); err != nil {
		panic(err) // embedded data, which the tests of this package read
	}
}

func match(rules []hardwareRule, name string) GPU {
	name = strings.ToLower(name)
	for _, r := range rules {
		if r.Pattern.MatchString(name) {
			return GPU{r.Vendor, r.Generation, r.MemoryGiB << 30}
		}
	}
	return GPU{}
}

// GPUNamed returns what a runner label, or a card's own name, says of a GPU.
func GPUNamed(name string) GPU { return match(hardwareRules().GPUs, name) }

func (g GPU) String() string { return strings.TrimSpace(g.Vendor + " " + g.Generation) }

// runs reports whether the image may be built for this GPU.
func (g GPU) runs(image string) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	built := match(hardwareRules().Images, image)
	return !differ(g.Vendor, built.Vendor) && !differ(g.Generation, built.Generation)
}

// Image returns the engine's image for this GPU, or "" if it has none.
func (g GPU) Image(engine recipe.Preset) string {
	for _, image := range append([]string{engine.Image}, engine.OtherImages...) {
		if g.runs(image) {
			return image
		}
	}
	return ""
}

// CheckImage reports an image that is built for other GPUs. The engine only serves to suggest another.
func (g GPU) CheckImage(image string, engine recipe.Preset) error {
	if g.runs(image) {
		return nil
	}
	err := fmt.Errorf("the image %s is built for %s GPUs, and the pool's are %s", image, match(hardwareRules().Images, image), g)
	return diag.WithFix(err, "change the config's image to %s", cmp.Or(g.Image(engine), "one for these GPUs"))
}
