package container

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// movingTag matches the tags that registries give to each new build, and no tag at all.
var movingTag = regexp.MustCompile(`^((latest|nightly|dev|main|master|stable)(-[a-z]+\d{0,3})*)?$`)

// HasMovingTag reports whether a name is likely to mean another image tomorrow.
func HasMovingTag(name string) bool {
	_, tag, _ := strings.Cut(name[strings.LastIndexAny(name, "/#")+1:], ":")
	return !isFile(name) && !strings.Contains(name, "@") && !strings.HasPrefix(name, "-") && movingTag.MatchString(tag)
}

// Refresh pulls an image again that was pulled before. One that was built here is
// left alone. So is a file, which queued jobs may be waiting to read: if it is
// over a day old, that is the error.
func (s Settings) Refresh(ctx context.Context, name, dir string) error {
	if s.InFiles() {
		info, err := os.Stat(s.file(name, dir))
		if err != nil || time.Since(info.ModTime()) < 24*time.Hour {
			return nil
		}
		return diag.WithFix(fmt.Errorf("it was fetched on %s", info.ModTime().Format(time.DateOnly)), "name the image by its version or digest, or delete %s", s.file(name, dir))
	}
	if image, err := s.inspect(ctx, dockerName(name), nil); err != nil || image.Digest == "sha256:"+strings.TrimPrefix(image.Ref, "sha256:") {
		return nil
	}
	if _, err := run(ctx, s.Runtime, "pull", "--quiet", dockerName(name)); err != nil {
		return diag.WithFix(fmt.Errorf("it could not be pulled again: %w", err), "check the network and the login to its registry, or name the image by its version or digest")
	}
	return nil
}
