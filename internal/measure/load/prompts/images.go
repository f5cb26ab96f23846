package prompts

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// The limits of made-up images, and the size of one that is given none.
const (
	mostImages                = 64
	shortestSide, longestSide = 16, 8192
	defaultImageSize          = "512x512"
)

// An imageSize is one of the sizes that images are drawn from.
type imageSize struct {
	width, height int
	weight        float64
}

var imageSizeForm = regexp.MustCompile(`^(\d{1,5})[xX](\d{1,5})(?::(\d*\.?\d+))?$`)

// imageSizes reads ImageSize. The weights add up to 1.
func (s Spec) imageSizes() ([]imageSize, error) {
	var sizes []imageSize
	var sum float64
	for item := range strings.SplitSeq(cmp.Or(s.ImageSize, defaultImageSize), ",") {
		found := imageSizeForm.FindStringSubmatch(strings.TrimSpace(item))
		if found == nil {
			return nil, diag.WithFix(fmt.Errorf("--image-size has %q, which is not WIDTHxHEIGHT", item),
				"write 1280x720, or a weighted mix such as 256x256:3,1280x720:1")
		}
		// The form has made sure that they are numbers.
		var size imageSize
		size.width, _ = strconv.Atoi(found[1])
		size.height, _ = strconv.Atoi(found[2])
		size.weight, _ = strconv.ParseFloat(cmp.Or(found[3], "1"), 64)
		sum += size.weight
		switch {
		case min(size.width, size.height) < shortestSide || max(size.width, size.height) > longestSide:
			return nil, fmt.Errorf("--image-size has %q, and a side must be from %d to %d pixels", item, shortestSide, longestSide)
		case size.weight == 0 || math.IsInf(sum, 0):
			return nil, fmt.Errorf("--image-size has %q, whose weight is not a positive number", item)
		}
		sizes = append(sizes, size)
	}
	for i := range sizes {
		sizes[i].weight /= sum
	}
	return sizes, nil
}

func (s Spec) validateImages() error {
	switch {
	case s.Images < 0 || s.Images > mostImages:
		return fmt.Errorf("--images must be from 0 to %d", mostImages)
	case s.Images == 0 && s.ImageSize != "":
		return errors.New("--image-size needs --images")
	case s.Images > 0 && s.ChatTemplate:
		return diag.WithFix(errors.New("only the server can put images into a chat template"), "leave out --use-chat-template")
	case s.Images > 0 && s.Turns > 1:
		return errors.New("--images adds to single requests, and not to the conversations of --turns")
	case s.Images > 0 && s.Dataset != "":
		return diag.WithFix(errors.New("--images adds to made-up prompts, and not to those of --dataset-path"), "put images in the file's messages")
	}
	_, err := s.imageSizes()
	return err
}

// ImageSizes returns the sizes of a valid spec's images, in one form however
// they were written.
func (s Spec) ImageSizes() string {
	sizes, _ := s.imageSizes()
	var items []string
	for _, size := range sizes {
		item := fmt.Sprintf("%dx%d", size.width, size.height)
		if len(sizes) > 1 {
			item += fmt.Sprintf(":%.4g", size.weight)
		}
		items = append(items, item)
	}
	return strings.Join(items, ",")
}

// ImageRoom returns the context to allow for a request's images. Only the model
// knows their tokens, so it has a margin over a token for each small square.
func (s Spec) ImageRoom() int {
	const square, margin = 28, 1024
	sizes, _ := s.imageSizes() // Validate reports that
	most := 0
	for _, size := range sizes {
		most = max(most, size.width*size.height/(square*square)+margin)
	}
	return max(s.Images, 0) * most
}

// MakeImages returns the images of request i as JPEG files. Their sizes depend
// on the spec's seed and on i, and their pixels on i and on key, so that a new
// salt changes the images and keeps the work.
func (s Spec) MakeImages(i int, key uint64) ([][]byte, error) {
	sizes, err := s.imageSizes()
	if err != nil {
		return nil, err
	}
	choices, pixels := rand.New(rand.NewPCG(uint64(s.Seed), uint64(i))), rand.NewPCG(key, uint64(i))
	files := make([][]byte, s.Images)
	for n := range files {
		var file bytes.Buffer
		if err := jpeg.Encode(&file, paint(pickSize(sizes, choices.Float64()), pixels), nil); err != nil {
			return nil, err
		}
		files[n] = file.Bytes()
	}
	return files, nil
}

func pickSize(sizes []imageSize, share float64) imageSize {
	for _, size := range sizes {
		share -= size.weight
		if share < 0 {
			return size
		}
	}
	return sizes[len(sizes)-1]
}

// paint makes tiles of random colours under a fine grain. Such an image stays
// unlike any other when it is scaled down, and its file is about as large as a
// photograph's.
func paint(size imageSize, r *rand.PCG) image.Image {
	const tile, grain = 8, 16
	m := image.NewYCbCr(image.Rect(0, 0, size.width, size.height), image.YCbCrSubsampleRatio420)
	colours := make([]uint64, size.width/tile+1)
	for y := range size.height {
		if y%tile == 0 {
			for i := range colours {
				colours[i] = r.Uint64()
			}
		}
		var noise uint64
		for x := range size.width {
			if x%tile == 0 {
				noise = r.Uint64()
			}
			colour := colours[x/tile]
			m.Y[y*m.YStride+x] = 56 + uint8(colour%128) + uint8(noise%grain)
			noise /= grain
			chroma := y/2*m.CStride + x/2
			m.Cb[chroma], m.Cr[chroma] = 112+uint8(colour>>8%32), 112+uint8(colour>>16%32)
		}
	}
	return m
}
