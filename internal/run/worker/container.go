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
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// Folders of a project that its runs share.
const (
	// ImagesDir holds the images that are files.
	ImagesDir = ".infersweep/images"
	// compileCacheDir holds, for each image, the kernels that its engines have compiled.
	compileCacheDir = ".infersweep/compile-cache"
)

// InImage reports whether the job's processes run in its image, whoever starts that.
func (j Job) InImage() bool {
	return (j.Pool.Container.Runtime != "" || kinds.Of(j.Pool).InImage) && j.ImageName != container.NoImage && len(j.Launch.Processes) > 0
}

// InContainer reports whether the worker starts a container for each of the job's processes.
func (j Job) InContainer() bool {
	return j.Pool.Container.Runtime != "" && j.InImage()
}

// fetch gets the image and the weights onto each of the job's nodes, unless the
// sweep has done so. This is outside the boot's deadline.
func (w *worker) fetch(ctx context.Context) error {
	d := w.engine
	var steps []func(context.Context) error
	if d.job.InContainer() && d.job.Image.Ref == "" {
		steps = append(steps, d.fetchImage)
	}
	if d.job.Weights != "" {
		steps = append(steps, d.fetchWeights)
	}
	began, limit := time.Now(), d.job.Timeouts.Fetch
	limited, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the deadline of %v for fetching passed", limit))
	defer cancel()
	for _, step := range steps {
		if err := step(limited); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return fail("cannot-fetch", diag.Fix(err), "%v", err)
		}
		w.shared.Phases["fetch"] = time.Since(began).Seconds()
	}
	if d.job.InContainer() {
		w.shared.ImageDigest = d.job.Image.Digest
	}
	return nil
}

func (d *deployment) fetchImage(ctx context.Context) error {
	nodes, err := d.nodes(ctx)
	if err != nil {
		return err
	}
	for i, node := range nodes {
		image, err := d.job.Pool.Container.Fetch(ctx, d.job.ImageName, filepath.Join(d.cacheDir(ImagesDir), d.job.Pool.Processor), node.Prefix...)
		if err != nil {
			return err
		} else if i > 0 && image.Ref != d.job.Image.Ref {
			return diag.WithFix(fmt.Errorf("the nodes hold different images under the name %s", d.job.ImageName), "name the image by its digest")
		}
		d.job.Image = image
	}
	return d.agreeOnImage()
}

// A pulledImage is the image that a job's nodes gave it under a name.
type pulledImage struct {
	Name string `json:"name"`
	ID   string `json:"id"`

	job string
}

// imagesOfJobs returns what the jobs of a run have got under an image's name so far.
func imagesOfJobs(runDir, name string) (images []pulledImage) {
	jobs, _ := (&runfolder.Folder{Dir: runDir}).Jobs()
	for _, job := range jobs {
		image := pulledImage{job: job}
		err := runfolder.ReadJSON(runfolder.ImagePath(runfolder.JobDir(runDir, job)), &image)
		if err == nil && image.Name == name {
			images = append(images, image)
		}
	}
	return images
}

// agreeOnImage makes sure that a name means one image throughout the run, though
// each node may have pulled it on another day.
func (d *deployment) agreeOnImage() error {
	ours := pulledImage{Name: d.job.ImageName, ID: d.job.Image.Ref}
	for _, theirs := range imagesOfJobs(runfolder.RunDirOf(d.dir), ours.Name) {
		if theirs.ID != ours.ID {
			return diag.WithFix(fmt.Errorf("this node's %s is not the image that job %s got under that name", ours.Name, theirs.job), "name the image by its digest")
		}
	}
	return runfolder.WriteJSON(runfolder.ImagePath(d.dir), ours)
}

// contain turns the spec of a member's process into that of its container.
func (d *deployment) contain(m *member, spec *guard.Spec) error {
	project, settings := d.project(), d.job.Pool.Container
	hubCache, err := hub.CacheDir()
	if err != nil {
		return err
	}
	compiled := d.compileCache()
	if err := errors.Join(os.MkdirAll(hubCache, 0o755), os.MkdirAll(compiled+"/home", 0o755)); err != nil {
		return err
	}
	if spec.Mirror != nil {
		spec.Mirror.Folders = []string{hubCache, compiled + "/home"}
	}
	p := container.Process{
		Name: d.containerName(m), Image: d.job.Image, Node: m.guard.Node, Command: spec.Command, Dir: project,
		Secrets: append(slices.Clone(spec.Secrets), "HF_ENDPOINT", "HF_HUB_OFFLINE"), // by name too, since an address may hold a login
		Script:  d.job.Launch.Script != nil, RDMA: m.guard.RDMA && len(d.members) > 1 && !d.ownNetwork(),
		Env: map[string]string{
			// FlashInfer, DeepGEMM and others keep their kernels in the home, whatever XDG_CACHE_HOME says.
			"HOME": compiled + "/home", "HF_HUB_CACHE": hubCache, "XDG_CACHE_HOME": compiled, "TRITON_CACHE_DIR": compiled + "/triton",
			"TORCHINDUCTOR_CACHE_DIR": compiled + "/inductor", "CUDA_CACHE_PATH": compiled + "/cuda",
			// What one job installs with pip --user must not stay in that home for the next.
			"PYTHONUSERBASE": "/tmp/" + d.containerName(m),
		},
	}
	if m.MPI == "" {
		p.GPUs = d.gpus(m)
	} else { // Slurm tells each node's tasks their GPUs
		p.Tasks = d.mpiTasks(m)
	}
	if len(p.GPUs) > 0 && p.GPUs[0].Vendor == telemetry.NVIDIA && p.GPUs[0].UUID == "" {
		// With no nvidia-smi the runtime could pass no card on, so that is left to the pool's options.
		maps.Copy(p.Env, telemetry.Environment(p.GPUs))
		p.GPUs = nil
	}
	for name, value := range spec.Env {
		if len(p.GPUs) == 0 || !slices.Contains(guard.DeviceVariables, name) {
			p.Env[name] = value
		}
	}
	sharedCache, hubMount, own := hubCache, same(hubCache), []string{compiled}
	if d.job.Untrusted {
		sharedCache, hubMount = "", hubMount+":ro"
		d.isolate(m, &p, spec)
	}
	p.Mounts = []string{same(project) + ":ro", hubMount, same(compiled)}
	if path := outsidePath(project, d.job.Points[0].Identity.ModelPath); path != "" {
		p.Mounts = append(p.Mounts, same(path)+":ro")
	}
	if workspace := runfolder.WorkspaceDir(d.dir); d.job.Launch.Workspace {
		p.Dir, p.Mounts, own = "/workspace", append(p.Mounts, workspace+":/workspace"), append(own, workspace)
	}
	if scratch := d.scratchDir(); scratch != "" {
		p.Mounts, own = append(p.Mounts, same(scratch)), append(own, scratch)
	}
	if slices.Contains(p.Command, d.self) {
		p.Mounts = append(p.Mounts, same(d.self)+":ro")
	}
	wrapped := settings.Wrap(p)
	spec.Command, spec.Env, spec.Cleanup = wrapped.Command, wrapped.Env, wrapped.Cleanup
	spec.Restore = settings.Restore(d.job.Image, runfolder.JobPath(d.dir), sharedCache, own...)
	spec.InStep = settings.Runtime == container.Enroot
	if !settings.InFiles() {
		spec.Container = &guard.Container{Runtime: settings.Runtime, Name: p.Name}
	}
	return nil
}

// same returns the mount of a path at that path.
func same(path string) string { return path + ":" + path }

func (d *deployment) runName() string { return filepath.Base(runfolder.RunDirOf(d.dir)) }

func (d *deployment) containerName(m *member) string {
	return strings.Join([]string{"infersweep", d.runName(), d.job.Name, m.Name()}, "-")
}

// compileCache returns the folder for the kernels of the job's image. Kernels are
// code, so an untrusted job shares none with another run.
func (d *deployment) compileCache() string {
	owner := d.job.Image.Digest
	if d.job.Untrusted {
		owner += " " + d.runName()
	}
	return filepath.Join(d.cacheDir(compileCacheDir), fmt.Sprintf("%x", sha256.Sum256([]byte(owner)))[:16])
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
