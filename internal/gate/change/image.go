package change

import "strings"

// ImageName writes an image one way, however a container runtime wants it.
func ImageName(image string) string {
	name := strings.Replace(strings.TrimPrefix(image, "docker://"), "#", "/", 1)
	for _, registry := range []string{"docker.io/", "index.docker.io/", "registry-1.docker.io/"} {
		name = strings.TrimPrefix(name, registry)
	}
	return name
}

// SameImage compares two images. A digest on one side only is no difference.
func SameImage(a, b string) bool {
	a, b = ImageName(a), ImageName(b)
	return a == b || strings.HasPrefix(a, b+"@") || strings.HasPrefix(b, a+"@")
}
