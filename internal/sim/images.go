package sim

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/fnv"
	"image"
	_ "image/jpeg" // the formats of which the engine reads the size
	_ "image/png"
	"strings"
)

// patch is the side, in pixels, of the square that makes one token of an image.
const patch = 32

// An Image is one that a request held.
type Image struct {
	Width  int `json:"width"`
	Height int `json:"height"`
	// Hash is the same for two images only if their files are.
	Hash uint64 `json:"hash,string"`
}

// A part is one piece of a message's content, in the form of any API.
type part struct {
	Text     string
	ImageURL any `json:"image_url"`
	Source   struct{ Data, URL string }
}

// image returns the part's file in base64, a URL, or "" if it is no image.
func (p part) image() string {
	if nested, ok := p.ImageURL.(map[string]any); ok {
		p.ImageURL = nested["url"]
	}
	url, _ := p.ImageURL.(string)
	return url + p.Source.Data + p.Source.URL
}

func readImage(text string) (Image, error) {
	const longestSide = 1 << 14
	if _, data, found := strings.Cut(text, ";base64,"); found {
		text = data
	}
	file, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return Image{}, errors.New("an image must be in the request, as base64")
	}
	config, _, err := image.DecodeConfig(bytes.NewReader(file))
	if err != nil || max(config.Width, config.Height) > longestSide {
		return Image{}, fmt.Errorf("an image must be a JPEG or a PNG of at most %d pixels a side", longestSide)
	}
	hash := fnv.New64a()
	hash.Write(file)
	return Image{config.Width, config.Height, hash.Sum64()}, nil
}

// tokens follow from the file, so that the cache knows an image that it has seen.
func (m Image) tokens() []int32 {
	ids := make([]int32, (m.Width+patch-1)/patch*((m.Height+patch-1)/patch))
	for i := range ids {
		ids[i] = int32(m.Hash) + int32(i)
	}
	return ids
}
