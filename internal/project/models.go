package project

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// mixedModels returns a fault for each config that would share a curve with an
// earlier one of a plainly different model, if chosen accepts either of them.
// A checkout of upstream is left to upstream's own judgement.
func mixedModels(files fs.FS, c *catalog.Catalog, chosen func(*catalog.Config) bool) (faults diag.List) {
	if _, err := fs.Stat(files, path.Join(catalog.Root(files), benchscript.Library)); err == nil {
		return nil
	}
	onCurve := map[curve.Key][]*catalog.Config{}
	for _, config := range c.Configs {
		var earlier []*catalog.Config
		for key := range curvesOf(config) {
			earlier = append(earlier, onCurve[key]...)
			onCurve[key] = append(onCurve[key], config)
		}
		slices.SortFunc(earlier, func(a, b *catalog.Config) int { return strings.Compare(a.Key, b.Key) })
		for _, other := range slices.Compact(earlier) {
			if differentModels(config.Model, other.Model) && (chosen(config) || chosen(other)) {
				faults.Add(config.FieldPlace("model-prefix"), "mixed-models",
					fmt.Sprintf("%s serves %s and %s serves %s, but their points would share a curve of %s", config.Key, config.Model, other.Key, other.Model, config.ModelPrefix),
					"give each model a model-prefix of its own, or correct the model")
				break
			}
		}
	}
	return faults
}

// curvesOf returns the curves that a config's points go on.
func curvesOf(c *catalog.Config) map[curve.Key]bool {
	keys := map[curve.Key]bool{}
	var r model.Point
	r.ModelPath, r.ModelPrefix, r.Runner, r.Framework, r.Precision, r.Disagg = c.Model, c.ModelPrefix, c.Runner, c.Framework, c.Precision, c.Disagg
	for _, block := range c.Blocks {
		for _, item := range block.Items {
			r.Workload, r.SpecDecoding = model.Lengths(block.ISL, block.OSL), item.SpecDecoding
			keys[curve.NewMember(r).Key] = true
		}
	}
	return keys
}

var (
	// formatWord starts the part of a name that tells one model's checkpoints apart, as in NVFP4-v2.
	formatWord = regexp.MustCompile(`^((nv|mx)?fp\d+|b?f16|f32|int\d|w\d+a\d+|i?q\d|\d+bit|awq|gptq|gguf|bnb|quantized)$`)
	sizeWord   = regexp.MustCompile(`^(\d+x)?[ae]?\d+(\.\d+)?[bmt]$`)
	// siblingWord makes another model of the one whose name it is added to.
	siblingWord = regexp.MustCompile(`^(distill|lite|mini|nano|tiny|small|medium|large|flash|air|next|coder|vl|pro|max|plus|turbo)$`)
	nameWord    = regexp.MustCompile(`\d+(\.\d+)+[a-z]*|[a-z0-9]+(\.\d+)*`)
	namePart    = regexp.MustCompile(`[a-z]+|[\d.]+`)
	commitHash  = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// modelWords returns the words of a model's name, without its owner and its format.
func modelWords(model string) (words []string) {
	inFormat := false
	for _, word := range nameWord.FindAllString(strings.ToLower(path.Base(model)), -1) {
		switch {
		case sizeWord.MatchString(word):
			words = append(words, word)
		case formatWord.MatchString(word):
			inFormat = words != nil
		case !inFormat && !commitHash.MatchString(word):
			words = append(words, namePart.FindAllString(word, -1)...)
		}
	}
	return words
}

// differentModels reports whether two names are plainly not checkpoints of one
// model: each has a word that the other lacks, or one adds a size or a word such as
// "lite". A folder may have any name, so it is compared only with another folder.
func differentModels(a, b string) bool {
	isFolder := func(model string) bool {
		return (path.IsAbs(model) || strings.HasPrefix(model, ".")) && !strings.EqualFold(path.Ext(model), ".gguf")
	}
	wordsA, wordsB := modelWords(a), modelWords(b)
	if a == b || wordsA == nil || wordsB == nil || isFolder(a) != isFolder(b) {
		return false
	}
	without := func(words, others []string) []string {
		return slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(others, word) })
	}
	onlyA, onlyB := without(wordsA, wordsB), without(wordsB, wordsA)
	if len(onlyA) > 0 && len(onlyB) > 0 {
		return true
	}
	return slices.ContainsFunc(slices.Concat(onlyA, onlyB), func(word string) bool { return sizeWord.MatchString(word) || siblingWord.MatchString(word) })
}
