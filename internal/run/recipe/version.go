package recipe

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// A version is the numbers of an engine's release. Nil is one that is not known,
// which gets the flags of the preset's own image.
type version []int

var versionPattern = regexp.MustCompile(`^v?(\d{1,6}(?:\.\d{1,6})+)`)

// parseVersion reads the start of text, as in v0.5.16-cu130.
func parseVersion(text string) (v version) {
	if strings.HasPrefix(text, "latest") {
		return version{math.MaxInt}
	}
	if m := versionPattern.FindStringSubmatch(text); m != nil {
		for part := range strings.SplitSeq(m[1], ".") {
			n, _ := strconv.Atoi(part) // a few digits
			v = append(v, n)
		}
	}
	return v
}

func readVersion(node *yamlnode.Node) version {
	if node == nil {
		return nil
	}
	v := parseVersion(node.Scalar())
	if v == nil {
		node.Fail("bad-value", node.Name()+" is not a version", "write it as in 1.0.1, or latest")
	}
	return v
}

// imageVersion returns the version that an image's tag states. The tags of
// Dynamo's images state its own, and not the engine's.
func imageVersion(image string) version {
	name, _, _ := strings.Cut(image, "@")
	if strings.Contains(name, "ai-dynamo/") {
		return nil
	}
	_, tag, _ := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ":")
	return parseVersion(tag)
}

// since reports whether v is this release or a later one.
func (v version) since(release string) bool {
	return v != nil && slices.Compare(slices.Concat(v, version{0, 0}), parseVersion(release)) >= 0
}

// VersionSince reports whether a version, or an image's tag, is this release or a
// later one, and whether it states a version at all.
func VersionSince(text, release string) (since, known bool) {
	v := parseVersion(text)
	if strings.Contains(text, ":") {
		v = imageVersion(text)
	}
	return v.since(release), v != nil
}
