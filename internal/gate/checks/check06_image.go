package checks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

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
	for _, a := range c.Configs {
		if !a.Edited {
			continue
		}
		n++
		f.passByDefault("the image and engine of %s are allowed", diag.Count(n, "config"))
		c.judgeImage(f, a)
		if a.Old == nil {
			c.judgeOrder(f, a)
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

func (c *checker) judgeImage(f *findings, a *change.Config) {
	image, at := change.ImageName(a.Image), a.FieldPlace("image")
	if len(c.Policy.Images) == 0 {
		return
	}
	if isImageFile(image) || tagOf(image) == "" {
		c.allowException(a, f.fail(at, "unpinned-image", "the image "+review.Quote(a.Image)+" is no published name with a tag or digest", "name an image of a registry, with its tag"))
		return
	}
	for _, engine := range slices.Sorted(maps.Keys(c.Policy.Images)) {
		homes := c.Policy.Images[engine]
		if !strings.Contains(a.Framework, engine) {
			continue
		}
		gpu, foreign := hardware.Family(a.Runner), fmt.Sprintf("the image %s is not in %s", review.Quote(a.Image), review.QuoteList(homes))
		switch {
		case slices.ContainsFunc(homes, func(home string) bool { return strings.HasPrefix(image, change.ImageName(home)) }):
			f.pass(at, "image", fmt.Sprintf("the image is in %s", review.QuoteList(homes))).forConfig(a.Key)
		case a.Framework != engine:
			f.ask(at, "foreign-image", foreign, fmt.Sprintf("Does %s need an image of its own?", review.Quote(a.Framework))).forConfig(a.Key)
		case len(c.Policy.EstablishedGPUs) > 0 && !slices.Contains(c.Policy.EstablishedGPUs, gpu):
			f.ask(at, "foreign-image", foreign, fmt.Sprintf("Is %s too new for the images of %s?", review.Quote(gpu), review.Quote(engine))).forConfig(a.Key)
		default:
			c.allowException(a, f.fail(at, "foreign-image", foreign, "use one that is, or have the sign-off name the image and say why none can run"))
		}
	}
}

func (c *checker) judgeOrder(f *findings, a *change.Config) {
	first := func(config *catalog.Config) bool {
		return slices.ContainsFunc(c.Policy.FirstEngines, func(engine string) bool { return strings.Contains(config.Framework, engine) })
	}
	if len(c.Policy.FirstEngines) == 0 || first(a.Config) {
		return
	}
	gpu := hardware.OfLabel(a.Runner)
	for _, other := range c.Head.Catalog().Configs {
		if first(other) && other.ModelPrefix == a.ModelPrefix && hardware.OfLabel(other.Runner) == gpu {
			f.pass(a.Place, "engine-order", review.Quote(other.Key)+" has the same model and GPU").forConfig(a.Key)
			return
		}
	}
	c.allowException(a, f.fail(a.Place, "engine-order",
		fmt.Sprintf("%s comes first for %s on %s: no config has any of %s", review.Quote(a.Framework), review.Quote(a.ModelPrefix), review.Quote(gpu), review.QuoteList(c.Policy.FirstEngines)),
		"add such a config, or have the sign-off name this one and say why there can be none"))
}

// allowException turns a failure into a question if the sign-off names the config or its image.
func (c *checker) allowException(a *change.Config, n *finding) {
	words := strings.FieldsFunc(c.detail(), func(r rune) bool { return strings.ContainsRune(" \t\n`'\"(),;*[]", r) })
	n.forConfig(a.Key)
	if slices.ContainsFunc(words, func(word string) bool {
		word = strings.TrimRight(word, ".:")
		return word == a.Key || change.ImageName(word) == change.ImageName(a.Image)
	}) {
		n.Status, n.Fix, n.Question = review.Human, "", "The sign-off names it: is this new hardware or a new architecture, which may be excepted?"
	}
}
