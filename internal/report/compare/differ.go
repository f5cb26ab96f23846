package compare

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
)

// A Difference is something other than a result that is not the same on both
// sides. An empty side means that it was not set, or not recorded.
type Difference struct {
	What   string `json:"what"`
	Before string `json:"before"`
	After  string `json:"after"`
	// Points counts the pairs that differ in this way.
	Points int `json:"points,omitzero"`
}

// fingerprintOnly is the difference of points whose fingerprints differ for no
// reason that their records give.
const fingerprintOnly = "fingerprint"

// methodVersion is the difference of points that we measured by different methods.
const methodVersion = "method version"

type differenceList []Difference

func (l *differenceList) add(what, before, after string) {
	if before != after {
		*l = append(*l, Difference{What: what, Before: before, After: after})
	}
}

// known adds a difference in a fact that only some records state.
func (l *differenceList) known(what, before, after string) {
	if before != "" && after != "" {
		l.add(what, before, after)
	}
}

// countDifferences adds the differences of one more pair to all.
func countDifferences(all, more []Difference) []Difference {
	for _, d := range more {
		i := slices.IndexFunc(all, func(e Difference) bool { return e.What == d.What && e.Before == d.Before && e.After == d.After })
		if i < 0 {
			i, all = len(all), append(all, d)
		}
		all[i].Points++
	}
	return all
}

func differences(a, b curve.Member) []Difference {
	var l differenceList
	if curve.MethodChanged(a, b) {
		l.add(methodVersion, strconv.Itoa(a.MethodVersion), strconv.Itoa(b.MethodVersion))
	}
	l.known("model", a.ModelPath, b.ModelPath)
	l.known("model revision", a.ModelRevision, b.ModelRevision)
	l.add("image", a.Image, b.Image)
	if a.Image == b.Image {
		l.known("image digest", a.ImageDigest, b.ImageDigest)
	}
	l.known("engine version", a.EngineVersion, b.EngineVersion)
	l.known("config", a.ConfigKey, b.ConfigKey)
	if a.Launch != nil && b.Launch != nil {
		for _, d := range a.Launch.Diff(*b.Launch) {
			l.add(d.Setting.String(), d.Before, d.After)
		}
	}
	for _, name := range []string{model.MeanInputTokens, model.MeanOutputTokens} {
		// Lengths are drawn at random, so their means differ a little by chance.
		if x, y := a.Metrics[name], b.Metrics[name]; x > 0 && y > 0 && math.Abs(math.Log(y/x)) > 0.05 {
			l.add(strings.ReplaceAll(name, "_", " "), fmt.Sprintf("%.0f", x), fmt.Sprintf("%.0f", y))
		}
	}
	if l == nil {
		// Each point has its own fingerprints, so their values would say nothing.
		changed := func(x, y string) bool { return x != y && x != "" && y != "" }
		if changed(string(a.Fingerprint), string(b.Fingerprint)) || changed(a.RecipeFingerprint, b.RecipeFingerprint) {
			l = append(l, Difference{What: fingerprintOnly})
		}
	}
	l.known("node", a.Node, b.Node)
	l.add("shared its machine", strconv.FormatBool(a.Packed), strconv.FormatBool(b.Packed))
	return l
}

func keyDifferences(a, b curve.Key) []Difference {
	var l differenceList
	l.add("model", a.Model, b.Model)
	l.add("hardware", a.Hardware, b.Hardware)
	l.add("framework", a.Framework, b.Framework)
	l.add("precision", a.Precision, b.Precision)
	l.add("speculation", a.SpecMethod, b.SpecMethod)
	l.add("disaggregated", strconv.FormatBool(a.Disagg), strconv.FormatBool(b.Disagg))
	l.add("workload", a.Sequence(), b.Sequence())
	l.add("offload", a.OffloadMode, b.OffloadMode)
	l.add("label", a.Label, b.Label)
	l.add("simulated", strconv.FormatBool(a.Simulated), strconv.FormatBool(b.Simulated))
	return l
}
