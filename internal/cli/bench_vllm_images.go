package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
)

// vllmImages holds the flags of vLLM's data set random-mm.
type vllmImages struct {
	count           int
	spread          float64
	limits, buckets string
}

const (
	imageCountFlag   = "random-mm-base-items-per-request"
	imageSpreadFlag  = "random-mm-num-mm-items-range-ratio"
	imageLimitsFlag  = "random-mm-limit-mm-per-prompt"
	imageBucketsFlag = "random-mm-bucket-config"
)

func (v *vllmImages) declare(f *pflag.FlagSet) {
	f.IntVar(&v.count, imageCountFlag, 1, "")
	f.Float64Var(&v.spread, imageSpreadFlag, 0, "")
	f.StringVar(&v.limits, imageLimitsFlag, "{}", "")
	f.StringVar(&v.buckets, imageBucketsFlag, "{(256,256,1):0.5,(720,1280,1):0.5}", "")
}

func (v *vllmImages) given(f *pflag.FlagSet) bool {
	return slices.ContainsFunc([]string{imageCountFlag, imageSpreadFlag, imageLimitsFlag, imageBucketsFlag}, f.Changed)
}

func (v *vllmImages) into(p *prompts.Spec) error {
	limits := struct{ Image int }{v.count}
	switch {
	case p.Images != 0 || p.ImageSize != "":
		return errors.New("--dataset-name random-mm and --images both set the images; give one")
	case v.spread != 0:
		return diag.WithFix(fmt.Errorf("--%s is not supported, since every request has as many images", imageSpreadFlag), "make a call for each count")
	case json.Unmarshal([]byte(v.limits), &limits) != nil:
		return fmt.Errorf(`--%s is not an object such as {"image": 3}`, imageLimitsFlag)
	}
	sizes, err := v.sizes()
	p.Images = min(v.count, limits.Image)
	if p.Images > 0 {
		p.ImageSize = sizes
	}
	return err
}

// bucketForm is "(HEIGHT, WIDTH, FRAMES): WEIGHT" without its spaces and quotes.
var bucketForm = regexp.MustCompile(`\((\d+),(\d+),(\d+)\):(\d*\.?\d+),?`)

// sizes returns the buckets as the value of --image-size.
func (v *vllmImages) sizes() (string, error) {
	text := strings.NewReplacer(" ", "", "\n", "", `"`, "", "'", "").Replace(v.buckets)
	var sizes []string
	for _, bucket := range bucketForm.FindAllStringSubmatch(text, -1) {
		height, width, frames := bucket[1], bucket[2], bucket[3]
		weight, _ := strconv.ParseFloat(bucket[4], 64) // the form is that of a number
		switch {
		case weight == 0:
		case frames != "1":
			return "", diag.WithFix(fmt.Errorf("--%s has a video, and only images are made up", imageBucketsFlag), "give it a weight of 0")
		default:
			sizes = append(sizes, width+"x"+height+":"+bucket[4])
		}
	}
	if len(sizes) == 0 || bucketForm.ReplaceAllString(text, "") != "{}" {
		return "", fmt.Errorf("--%s is not of the form {(256, 256, 1): 0.7, (720, 1280, 1): 0.3}", imageBucketsFlag)
	}
	return strings.Join(sizes, ","), nil
}
