package review

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// checkDescription holds the images that the pull request's text names against the catalog.
func checkDescription(c *change, f *findings) {
	if c.Description == "" || len(c.affected) == 0 {
		f.skip("there is no description, or no config is affected")
		return
	}
	f.judged("the description names no image that neither commit has")
	for _, tag := range c.strangeTags(c.Description) {
		c.advise(f, 15, nowhere, "stale-description", "the description names "+tag, "bring the description up to date").in("description")
	}
}

var (
	nameInText = regexp.MustCompile(`[\w./#:@+-]+`)
	numbers    = regexp.MustCompile(`[0-9a-f]{7,}|\d+`)
)

// strangeTags finds in a text the images that no affected config has at either
// commit: other tags of their repositories, and bare words that look like their
// tags but for the numbers. It says of each what the head has.
func (c *change) strangeTags(text string) (found []string) {
	repository := func(image string) string { return strings.TrimSuffix(image, ":"+tagOf(image)) }
	var known []string
	for _, a := range c.affected {
		if known = append(known, imageName(a.Image)); a.old != nil {
			known = append(known, imageName(a.old.Image))
		}
	}
	for _, word := range nameInText.FindAllString(text, -1) {
		word = imageName(strings.TrimRight(word, ".:-"))
		tag, _, _ := strings.Cut(word[strings.LastIndex(word[:strings.Index(word+"@", "@")], ":")+1:], "@")
		if slices.ContainsFunc(known, func(image string) bool { return strings.Contains(image, tag) }) {
			continue
		}
		for _, a := range c.affected {
			image := imageName(a.Image)
			pinned, _, _ := strings.Cut(tagOf(image), "@")
			// A bare version such as v1.2.3 may be that of anything.
			alike := word == tag && strings.Contains(tag, "-") && numbers.ReplaceAllString(tag, "0") == numbers.ReplaceAllString(pinned, "0")
			if sentence := fmt.Sprintf("the tag %s, and the head pins %s", q(tag), q(pinned)); alike || word != tag && repository(word) == repository(image) {
				if !slices.Contains(found, sentence) {
					found = append(found, sentence)
				}
				break
			}
		}
	}
	return found
}
