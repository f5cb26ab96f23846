package checks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
)

// checkDescription holds the images that the pull request's text names against the catalog.
func checkDescription(c *checker, f *findings) {
	if c.Description == "" || len(c.Configs) == 0 {
		f.skip("there is no description, or no config is affected")
		return
	}
	f.passByDefault("the description names no image that neither commit has")
	for _, tag := range c.unknownTags(c.Description) {
		c.advise(f, 15, nowhere, "stale-description", "the description names "+tag, "bring the description up to date").placeIn("description")
	}
}

var (
	nameInText = regexp.MustCompile(`[\w./#:@+-]+`)
	numbers    = regexp.MustCompile(`[0-9a-f]{7,}|\d+`)
)

// unknownTags finds in a text the images that no affected config has at either
// commit: other tags of their repositories, and bare words that look like their
// tags but for the numbers. It says of each what the head has.
func (c *checker) unknownTags(text string) (found []string) {
	repository := func(image string) string { return strings.TrimSuffix(image, ":"+tagOf(image)) }
	var known []string
	for _, config := range c.Configs {
		known = append(known, change.ImageName(config.Image))
		if config.Old != nil {
			known = append(known, change.ImageName(config.Old.Image))
		}
	}
	for _, word := range nameInText.FindAllString(text, -1) {
		word = change.ImageName(strings.TrimRight(word, ".:-"))
		tag, _, _ := strings.Cut(word[strings.LastIndex(word[:strings.Index(word+"@", "@")], ":")+1:], "@")
		if slices.ContainsFunc(known, func(image string) bool { return strings.Contains(image, tag) }) {
			continue
		}
		for _, config := range c.Configs {
			image := change.ImageName(config.Image)
			pinned, _, _ := strings.Cut(tagOf(image), "@")
			// A bare version such as v1.2.3 may be that of anything.
			alike := word == tag && strings.Contains(tag, "-") && numbers.ReplaceAllString(tag, "0") == numbers.ReplaceAllString(pinned, "0")
			if sentence := fmt.Sprintf("the tag %s, and the head pins %s", review.Quote(tag), review.Quote(pinned)); alike || word != tag && repository(word) == repository(image) {
				if !slices.Contains(found, sentence) {
					found = append(found, sentence)
				}
				break
			}
		}
	}
	return found
}
