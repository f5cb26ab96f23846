package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/guard"
)

// Folders of a project that its runs share.
const (
	// ImagesDir holds the images that are files.
	ImagesDir = ".infersweep/images"
	// compileCacheDir holds, for each image, the kernels that its engines have compiled.
	compileCacheDir = ".infersweep/compile-cache"
)

// InContainer reports whether the job's processes run in its image.
func (j Job) InContainer() bool {
	return j.Pool.Container.Runtime != "" && j.ImageName != container.NoImage && len(j.Launch.Processes) > 0
}

// fetch gets the image onto each of the job's nodes, unless the sweep has done
// so. This is outside the boot's deadline.
func (w *worker) fetch(ctx context.Context) error {
	d := w.engine
	if !d.job.InContainer() {
		return nil
	}
	if d.job.Image.Ref == "" {
		began := time.Now()
		if err := d.fetchOnNodes(ctx); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return fail("cannot-fetch", diag.Fix(err), "%v", err)
		}
		w.shared.Phases["fetch"] = time.Since(began).Seconds()
	}
	w.shared.ImageDigest = d.job.Image.Digest
	return nil
}

func (d *deployment) fetchOnNodes(ctx context.Context) error {
	limit := d.job.Timeouts.Fetch
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the deadline of %v for fetching passed", limit))
	defer cancel()
	nodes, err := d.nodes(ctx)
	if err != nil {
		return err
	}
	for i, node := range nodes {
		image, err := d.job.Pool.Container.Fetch(ctx, d.job.ImageName, ImagesDir, node.Prefix...)
		if err != nil {
			return err
		} else if i > 0 && image.Ref != d.job.Image.Ref {
			return diag.WithFix(fmt.Errorf("the nodes hold different images under the name %s", d.job.ImageName), "name the image by its digest")
		}
		d.job.Image = image
	}
	return nil
}

// contain turns the spec of a member's process into that of its container.
func (d *deployment) contain(m *member, spec *guard.Spec) error {
	project := projectOf(d.dir)
	hubCache, err := hub.CacheDir()
	if err != nil {
		return err
	}
	compiled := filepath.Join(project, compileCacheDir, fmt.Sprintf("%x", sha256.Sum256([]byte(d.job.Image.Digest)))[:16])
	if err := errors.Join(os.MkdirAll(hubCache, 0o755), os.MkdirAll(compiled, 0o755)); err != nil {
		return err
	}
	same := func(path string) string { return path + ":" + path }
	p := container.Process{
		Name:  strings.Join([]string{"infersweep", filepath.Base(filepath.Join(d.dir, "..", "..")), d.job.Name, m.Name()}, "-"),
		Image: d.job.Image, Node: m.guard.Node, Command: spec.Command, Secrets: spec.Secrets, Dir: project,
		Mounts: []string{same(project) + ":ro", same(hubCache), same(compiled)},
		Env: map[string]string{
			"HF_HUB_CACHE": hubCache, "XDG_CACHE_HOME": compiled, "TRITON_CACHE_DIR": compiled + "/triton",
			"TORCHINDUCTOR_CACHE_DIR": compiled + "/inductor", "CUDA_CACHE_PATH": compiled + "/cuda",
		},
	}
	p.Secrets = append(p.Secrets, "HF_ENDPOINT", "HF_HUB_OFFLINE") // by name too, since an address may hold a login
	maps.Copy(p.Env, spec.Env)
	if p.GPUs = m.guard.Share(m.FirstGPU, min(m.GPUs, d.job.GPUs)); len(p.GPUs) > 0 {
		// A container numbers its GPUs anew, so they go by their ids.
		var ids []string
		for _, gpu := range p.GPUs {
			ids = append(ids, gpu.Selector)
		}
		for _, name := range guard.DeviceVariables {
			delete(p.Env, name)
		}
		p.Env[guard.DeviceVariable(p.GPUs[0].Vendor)] = strings.Join(ids, ",")
	}
	if path := outsidePath(project, d.job.Points[0].Identity.Model); path != "" {
		p.Mounts = append(p.Mounts, same(path)+":ro")
	}
	if d.job.Launch.Workspace {
		p.Dir, p.Mounts = "/workspace", append(p.Mounts, filepath.Join(d.dir, workspaceDir)+":/workspace")
	}
	if slices.Contains(spec.Command, d.self) {
		p.Mounts = append(p.Mounts, same(d.self)+":ro")
	}
	wrapped := d.job.Pool.Container.Wrap(p)
	spec.Command, spec.Env, spec.Cleanup = wrapped.Command, wrapped.Env, wrapped.Cleanup
	return nil
}

// outsidePath returns what a container needs besides the project to see a model
// on disk, or "". A link in the project leads to its target.
func outsidePath(project, model string) string {
	path := model
	if !filepath.IsAbs(path) {
		path = filepath.Join(project, model)
	}
	within := func(dir, path string) bool { return strings.HasPrefix(path+"/", dir+"/") }
	target, err := filepath.EvalSymlinks(path)
	realProject, _ := filepath.EvalSymlinks(project)
	switch {
	case err != nil:
		return ""
	case !within(project, path):
		return path
	case !within(realProject, target):
		return target
	}
	return ""
}
