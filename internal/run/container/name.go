package container

import (
	"slices"
	"strings"
)

// dockerName undoes enroot's #, which upstream writes after some registries.
func dockerName(name string) string { return strings.Replace(name, "#", "/", 1) }

// withoutTagIfPinned turns IMAGE:TAG@DIGEST, which Apptainer refuses, into
// IMAGE@DIGEST. Docker ignores such a tag too.
func withoutTagIfPinned(name string) string {
	image, digest, pinned := strings.Cut(name, "@")
	if colon := strings.LastIndexByte(image, ':'); pinned && colon > strings.LastIndexByte(image, '/') {
		return image[:colon] + "@" + digest
	}
	return name
}

// enrootName writes a name as REGISTRY#IMAGE:TAG. Enroot 3 reads all before an
// @ as a user, so a digest takes the tag's place, where a registry accepts it too.
func enrootName(name string) string {
	const dockerHub = "registry-1.docker.io"
	registry, image, found := strings.Cut(name, "#")
	if !found {
		registry, image, found = strings.Cut(name, "/")
		if !found || !strings.ContainsAny(registry, ".:") && registry != "localhost" {
			registry, image = "", name
		}
	}
	image, digest, pinned := strings.Cut(withoutTagIfPinned(image), "@")
	if pinned {
		image += ":" + digest
	}
	// Enroot takes the registry's name for its address, which Docker Hub's is not.
	if slices.Contains([]string{"docker.io", "index.docker.io"}, registry) || registry == "" && pinned {
		registry = dockerHub
	}
	if registry == dockerHub && !strings.Contains(image, "/") {
		image = "library/" + image
	}
	return strings.TrimPrefix(registry+"#"+image, "#")
}
