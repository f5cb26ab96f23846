package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// checkImage asks that an engine run on its makers' own image, and that the
// first engines come before others.
func checkImage(c *change, f *findings) {
	if len(c.policy.Images) == 0 && len(c.policy.FirstEngines) == 0 {
		f.skip("the policy names no images or engines")
		return
	}
	f.skip("no config is added or changed")
	n := 0
	for _, a := range c.affected {
		if !a.edited {
			continue
		}
		n++
		f.judged("the image and engine of %s are allowed", diag.Count(n, "config"))
		c.judgeImage(f, a)
		if a.old == nil {
			c.judgeOrder(f, a)
		}
	}
}

// imageName writes an image one way, however a runtime wants it.
func imageName(image string) string {
	name := strings.Replace(strings.TrimPrefix(image, "docker://"), "#", "/", 1)
	for _, registry := range []string{"docker.io/", "index.docker.io/", "registry-1.docker.io/"} {
		name = strings.TrimPrefix(name, registry)
	}
	return name
}

func isImageFile(image string) bool {
	return strings.HasPrefix(image, "/") || strings.HasPrefix(image, ".") || strings.HasSuffix(image, ".sqsh") || strings.HasSuffix(image, ".sif")
}

// tagOf returns an image's tag with any digest, or its digest alone, or "".
func tagOf(image string) string {
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}

func (c *change) judgeImage(f *findings, a *affected) {
	image, at := imageName(a.Image), a.FieldPlace("image")
	if len(c.policy.Images) == 0 {
		return
	}
	if isImageFile(image) || tagOf(image) == "" {
		c.except(a, f.fail(at, "unpinned-image", "the image "+q(a.Image)+" is no published name with a tag or digest", "name an image of a registry, with its tag"))
		return
	}
	for _, engine := range slices.Sorted(maps.Keys(c.policy.Images)) {
		homes := c.policy.Images[engine]
		if !strings.Contains(a.Framework, engine) {
			continue
		}
		gpu, foreign := hardware.Family(a.Runner), fmt.Sprintf("the image %s is not in %s", q(a.Image), list(homes))
		switch {
		case slices.ContainsFunc(homes, func(home string) bool { return strings.HasPrefix(image, imageName(home)) }):
			f.pass(at, "image", fmt.Sprintf("the image is in %s", list(homes))).of(a.Key)
		case a.Framework != engine:
			f.ask(at, "foreign-image", foreign, fmt.Sprintf("Does %s need an image of its own?", q(a.Framework))).of(a.Key)
		case len(c.policy.EstablishedGPUs) > 0 && !slices.Contains(c.policy.EstablishedGPUs, gpu):
			f.ask(at, "foreign-image", foreign, fmt.Sprintf("Is %s too new for the images of %s?", q(gpu), q(engine))).of(a.Key)
		default:
			c.except(a, f.fail(at, "foreign-image", foreign, "use one that is, or have the sign-off name the image and say why none can run"))
		}
	}
}

func (c *change) judgeOrder(f *findings, a *affected) {
	first := func(config *catalog.Config) bool {
		return slices.ContainsFunc(c.policy.FirstEngines, func(engine string) bool { return strings.Contains(config.Framework, engine) })
	}
	if len(c.policy.FirstEngines) == 0 || first(a.Config) {
		return
	}
	gpu := hardware.OfLabel(a.Runner)
	for _, other := range c.head.catalog().Configs {
		if first(other) && other.ModelPrefix == a.ModelPrefix && hardware.OfLabel(other.Runner) == gpu {
			f.pass(a.Place, "engine-order", q(other.Key)+" has the same model and GPU").of(a.Key)
			return
		}
	}
	c.except(a, f.fail(a.Place, "engine-order",
		fmt.Sprintf("%s comes first for %s on %s: no config has any of %s", q(a.Framework), q(a.ModelPrefix), q(gpu), list(c.policy.FirstEngines)),
		"add such a config, or have the sign-off name this one and say why there can be none"))
}

// except turns a failure into a question if the sign-off pleads for the config.
func (c *change) except(a *affected, n *Finding) {
	words := strings.FieldsFunc(c.detail(), func(r rune) bool { return strings.ContainsRune(" \t\n`'\"(),;*[]", r) })
	if n.of(a.Key); slices.ContainsFunc(words, func(word string) bool {
		word = strings.TrimRight(word, ".:")
		return word == a.Key || imageName(word) == imageName(a.Image)
	}) {
		n.Status, n.Fix, n.Question = Human, "", "The sign-off names it: is this new hardware or a new architecture, which may be excepted?"
	}
}
