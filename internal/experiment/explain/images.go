package explain

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// The limits of a list of images.
const (
	MaxImages       = 4096
	maxImageList    = 4 << 20
	longestImageRef = 512
)

// comment leaves alone the # within a name, which is how enroot writes a registry.
var comment = regexp.MustCompile(`(^|[\s\pZ])#.*`)

// ReadImages reads a list with an image on each line, less blank lines and comments.
func ReadImages(name string, r io.Reader) ([]string, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxImageList+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	} else if len(data) > maxImageList {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxImageList>>20)
	}
	var images []string
	for i, line := range strings.Split(strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(data)), "\n") {
		if line = strings.TrimSpace(comment.ReplaceAllString(line, "")); line == "" {
			continue
		}
		if images, err = addImage(images, line); err != nil {
			return nil, diag.WithFix(fmt.Errorf("%s:%d: %w", name, i+1, err), "write each image once, on a line of its own, oldest first")
		}
	}
	if images == nil {
		return nil, fmt.Errorf("%s lists no image", name)
	}
	return images, nil
}

// ParseImages checks a list that was given as words, which may hold commas.
func ParseImages(words []string) (images []string, err error) {
	for _, word := range words {
		for image := range strings.SplitSeq(word, ",") {
			if images, err = addImage(images, strings.TrimSpace(image)); err != nil {
				return nil, err
			}
		}
	}
	return images, nil
}

func addImage(images []string, image string) ([]string, error) {
	odd := func(r rune) bool { return r > unicode.MaxASCII || unicode.IsSpace(r) || unicode.IsControl(r) }
	switch {
	case image == "" || image[0] == '-' || image[0] == '#' || len(image) > longestImageRef || strings.ContainsFunc(image, odd):
		return nil, fmt.Errorf("%.60q is not the name of an image", image)
	case len(images) == MaxImages:
		return nil, fmt.Errorf("there are more than %d images", MaxImages)
	case slices.Contains(images, image):
		return nil, fmt.Errorf("%s is listed twice", image)
	}
	return append(images, image), nil
}
