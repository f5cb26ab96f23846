package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/report/curve"
)

// differences says how a run differs from the configs of the points that it outdates.
// It has at least one entry.
func differences(before, measured Curve, outdated []Entry) (found []string) {
	settings := map[string]bool{}
	for _, old := range before.Points {
		if !slices.ContainsFunc(outdated, func(p Entry) bool { return p.ConfigKey == old.ConfigKey }) {
			continue
		}
		for _, now := range measured.Points {
			if !sameConfig(old, now) {
				continue
			}
			found = append(found, softwareChanges(old.Member, now.Member)...)
			// Settings may follow the load, so only a row that was measured again shows a change.
			if sameTopology(old, now) && old.PlannedLoad() == now.PlannedLoad() && old.Launch != nil && now.Launch != nil {
				for _, d := range old.Launch.Diff(*now.Launch) {
					settings[d.Setting.String()] = true
				}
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

// softwareChanges names what differs in the programs and weights of two points.
func softwareChanges(old, now curve.Member) (changes []string) {
	note := func(what, was, is string) {
		if was != is && was != "" && is != "" {
			changes = append(changes, fmt.Sprintf("%s (%s, was %s)", what, is, was))
		}
	}
	note("the version of infersweep's method", fmt.Sprint(old.MethodVersion), fmt.Sprint(now.MethodVersion))
	note("the image", cmp.Or(old.Image, "not stated"), cmp.Or(now.Image, "not stated"))
	note("the image's digest", old.ImageDigest, now.ImageDigest)
	note("the engine's version", old.EngineVersion, now.EngineVersion)
	note("the model", old.ModelPath, now.ModelPath)
	note("the model's revision", old.ModelRevision, now.ModelRevision)
	if (old.Launch == nil) != (now.Launch == nil) {
		changes = append(changes, "whether a launch is recorded")
	}
	return changes
}
