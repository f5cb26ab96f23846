package slurm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// binDir is the folder of a project that holds the builds which its jobs run.
const binDir = ".infersweep/bin"

// Stage copies the nodes' build of this program into the project. The nodes see all else there already.
func (s *cluster) Stage(_ context.Context, task executor.Task) error {
	s.staging.Lock()
	defer s.staging.Unlock()
	if s.programs[task.Pool.Processor] != "" {
		return nil
	}
	platform := executor.ThisPlatform()
	platform.Arch = cmp.Or(task.Pool.Processor, platform.Arch)
	path, err := copyProgram(platform, filepath.Join(task.Project, binDir))
	if err != nil {
		return fmt.Errorf("copy infersweep to where the nodes see it: %w", err)
	}
	if s.programs == nil {
		s.programs = map[string]string{}
	}
	s.programs[task.Pool.Processor] = path
	return nil
}

// Collect copies nothing, since the worker writes in the run folder itself.
func (s *cluster) Collect(context.Context, executor.Task) error { return nil }

// copyProgram copies this program into dir, once for each build, and returns the
// copy's path. A queued job thus runs the build that planned it, even after an upgrade.
func copyProgram(platform executor.Platform, dir string) (string, error) {
	build, err := executor.Program(platform)
	if err != nil {
		return "", err
	}
	program, err := os.Open(build)
	if err != nil {
		return "", err
	}
	defer program.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, program)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, hex.EncodeToString(hash.Sum(nil)[:8]), "infersweep")
	if info, err := os.Stat(path); err == nil && info.Mode()&0o100 != 0 {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	err = runfolder.WriteExact(path, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(program, 0, size))
		return err
	})
	if err != nil {
		return "", err
	}
	return path, os.Chmod(path, 0o755)
}
