package sweep

import (
	"io"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/runfolder"
)

// shareProgram copies this program into the project, which a cluster's nodes
// can see, and returns the copy's path. A queued job thus runs the build that
// planned it, even after an upgrade. Each build is copied once.
func shareProgram(self, binDir string) (string, error) {
	digest, err := digestFile(self)
	if err != nil {
		return "", err
	}
	path := filepath.Join(binDir, digest[:16], "infersweep")
	if info, err := os.Stat(path); err == nil && info.Mode()&0o100 != 0 {
		return path, nil
	}
	program, err := os.Open(self)
	if err != nil {
		return "", err
	}
	defer program.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	err = runfolder.WriteExact(path, func(w io.Writer) error {
		_, err := io.Copy(w, program)
		return err
	})
	if err != nil {
		return "", err
	}
	return path, os.Chmod(path, 0o755)
}
