package checks

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// checkImage asks that an engine run on its makers' own image, and that the
// first engines come before others.
func checkImage(c *checker, f *findings) {
	if len(c.Policy.Images) == 0 && len(c.Policy.FirstEngines) == 0 {
		f.skip("the policy names no images or engines")
		return
	}
	f.skip("no config is added or changed")
	n := 0
	for _, config := range c.Configs {
		if !config.Edited {
			continue
		}
		n++
		f.passByDefault("the image and engine of %s are allowed", diag.Count(n, "config"))
		c.judgeImage(f, config)
		if config.Old == nil {
			c.judgeOrder(f, config)
		}
	}
}

func isImageFile(image string) bool {
	return strings.HasPrefix(image, "/") || strings.HasPrefix(image, ".") || strings.HasSuffix(image, ".sqsh") || strings.HasSuffix(image, ".sif")
}

// tagOf returns an image's tag with any digest, or its digest alone, or "".
func tagOf(image string) string {
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}

func (c *checker) judgeImage(f *findings, config *change.Config) {
	image, at := change.ImageName(config.Image), config.FieldPlace("image")
	if len(c.Policy.Images) == 0 {
		return
	}
	if isImageFile(image) || tagOf(image) == "" || strings.ContainsFunc(image, unicode.IsSpace) {
		c.allowException(config, f.fail(at, "unpinned-image", "the image "+review.Quote(config.Image)+" is no published name with a tag or digest", "name an image of a registry, with its tag"))
		return
	}
	for _, engine := range slices.Sorted(maps.Keys(c.Policy.Images)) {
		homes := c.Policy.Images[engine]
		if !strings.Contains(config.Framework, engine) {
			continue
		}
		gpu, foreign := hardware.Family(config.Runner), fmt.Sprintf("the image %s is not in %s", review.Quote(config.Image), review.QuoteList(homes))
		switch {
		case slices.ContainsFunc(homes, func(home string) bool { return strings.HasPrefix(image, change.ImageName(home)) }):
			f.pass(at, "image", fmt.Sprintf("the image is in %s", review.QuoteList(homes))).forConfig(config.Key)
		case config.Framework != engine:
			f.ask(at, "foreign-image", foreign, fmt.Sprintf("Does %s need an image of its own?", review.Quote(config.Framework))).forConfig(config.Key)
		case len(c.Policy.EstablishedGPUs) > 0 && !slices.Contains(c.Policy.EstablishedGPUs, gpu):
			f.ask(at, "foreign-image", foreign, fmt.Sprintf("Is %s too new for the images of %s?", review.Quote(gpu), review.Quote(engine))).forConfig(config.Key)
		default:
			c.allowException(config, f.fail(at, "foreign-image", foreign, "use one that is, or have the sign-off name the image and say why none can run"))
		}
	}
}

func (c *checker) judgeOrder(f *findings, config *change.Config) {
	first := func(config *catalog.Config) bool {
		return slices.ContainsFunc(c.Policy.FirstEngines, func(engine string) bool { return strings.Contains(config.Framework, engine) })
	}
	if len(c.Policy.FirstEngines) == 0 || first(config.Config) {
		return
	}
	gpu := hardware.OfLabel(config.Runner)
	for _, other := range c.Head.Catalog().Configs {
		if first(other) && other.ModelPrefix == config.ModelPrefix && hardware.OfLabel(other.Runner) == gpu {
			f.pass(config.Place, "engine-order", review.Quote(other.Key)+" has the same model and GPU").forConfig(config.Key)
			return
		}
	}
	c.allowException(config, f.fail(config.Place, "engine-order",
		fmt.Sprintf("%s comes first for %s on %s: no config has any of %s", review.Quote(config.Framework), review.Quote(config.ModelPrefix), review.Quote(gpu), review.QuoteList(c.Policy.FirstEngines)),
		"add such a config, or have the sign-off name this one and say why there can be none"))
}

// allowException turns a failure into a question if the sign-off names the config or its image.
func (c *checker) allowException(config *change.Config, n *finding) {
	words := strings.FieldsFunc(c.detail(), func(r rune) bool { return strings.ContainsRune(" \t\n`'\"(),;*[]", r) })
	n.forConfig(config.Key)
	if slices.ContainsFunc(words, func(word string) bool {
		word = strings.TrimRight(word, ".:")
		return word == config.Key || change.ImageName(word) == change.ImageName(config.Image)
	}) {
		n.Status, n.Fix, n.Question = review.Human, "", "The sign-off names it: is this new hardware or a new architecture, which may be excepted?"
	}
}
