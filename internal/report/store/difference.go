package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/report/curve"
)

// differences says how a run differs from the configs of the points that it outdates.
// It has at least one entry.
func differences(before, measured Curve, outdated []Point) (found []string) {
	settings := map[string]bool{}
	for _, old := range before.Points {
		if !slices.ContainsFunc(outdated, func(p Point) bool { return p.ConfigKey == old.ConfigKey }) {
			continue
		}
		for _, now := range measured.Points {
			if !sameConfig(old, now) {
				continue
			}
			found = append(found, softwareChanges(old.Point, now.Point)...)
			// Settings may follow the concurrency, so only a row that was measured again shows a change.
			if sameTopology(old, now) && old.Conc == now.Conc && old.Launch != nil && now.Launch != nil {
				markChanged(settings, curve.Settings(old.Launch), curve.Settings(now.Launch))
			}
		}
	}
	if len(settings) > 0 {
		found = append(found, "the launch ("+strings.Join(slices.Sorted(maps.Keys(settings)), ", ")+")")
	}
	if found == nil {
		return []string{"the recipe's launch or load"}
	}
	return found
}

func markChanged(changed map[string]bool, was, is map[string]string) {
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is)) {
		old, had := was[name]
		if now, has := is[name]; had != has || old != now {
			changed[name] = true
		}
	}
}

// softwareChanges names what differs in the programs and weights of two points.
func softwareChanges(old, now curve.Point) (changes []string) {
	note := func(what, was, is string) {
		if was != is && was != "" && is != "" {
			changes = append(changes, fmt.Sprintf("%s (%s, was %s)", what, is, was))
		}
	}
	image := func(p curve.Point) string {
		if p.Image == nil || *p.Image == "" {
			return "not stated"
		}
		return *p.Image
	}
	note("the version of infersweep's method", fmt.Sprint(old.MethodVersion), fmt.Sprint(now.MethodVersion))
	note("the image", image(old), image(now))
	note("the image's digest", old.ImageDigest, now.ImageDigest)
	note("the engine's version", old.EngineVersion, now.EngineVersion)
	note("the model", old.ModelPath, now.ModelPath)
	note("the model's revision", old.ModelRevision, now.ModelRevision)
	if (old.Launch == nil) != (now.Launch == nil) {
		changes = append(changes, "whether a launch is recorded")
	}
	return changes
}
