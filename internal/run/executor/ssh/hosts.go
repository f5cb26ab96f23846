package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
)

// A host is one machine of a pool.
type host struct {
	name string
	link *remote.Link

	mu    sync.Mutex
	found *remote.Host
}

// describe asks the host once.
func (h *host) describe(ctx context.Context) (remote.Host, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.found != nil {
		return *h.found, nil
	}
	found, err := h.link.Describe(ctx)
	if err == nil {
		h.found = &found
	}
	return found, h.explain(err)
}

// explain gives a failure to connect its fix.
func (h *host) explain(err error) error {
	if !errors.Is(err, remote.ErrNoLink) {
		return err
	}
	return diag.WithFix(err, "make `ssh %s true` work with no question asked: accept the host's key once, and give your own to ssh-agent", h.name)
}

// hostsNamed returns some hosts of a pool. A job's handle may name one that the pool no longer has.
func (f *fleet) hostsNamed(names []string, folder string) (hosts []*host, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, name := range names {
		if !hostPattern.MatchString(name) {
			return nil, fmt.Errorf("%q is not a host", name)
		}
		key := [2]string{name, folder}
		if f.hosts[key] == nil {
			f.hosts[key] = &host{name: name, link: newLink(name, folder)}
		}
		hosts = append(hosts, f.hosts[key])
	}
	if hosts == nil {
		return nil, errors.New("the pool has no host")
	}
	return hosts, nil
}

func (f *fleet) hostsOf(pool executor.Pool) ([]*host, error) {
	var o Options
	if err := pool.ReadOptions(&o); err != nil {
		return nil, err
	}
	return f.hostsNamed(o.Hosts, o.Folder)
}

// onEach asks all the hosts at once. Its error is that of the first that failed.
func onEach[T any](hosts []*host, ask func(*host) (T, error)) ([]T, error) {
	answers, errs := make([]T, len(hosts)), make([]error, len(hosts))
	var all sync.WaitGroup
	for i, h := range hosts {
		all.Go(func() { answers[i], errs[i] = ask(h) })
	}
	all.Wait()
	return answers, cmp.Or(errs...)
}

// Describe refuses a pool with several kinds of GPU, whose points would all get one label.
func (f *fleet) Describe(ctx context.Context, pool executor.Pool) (executor.Description, error) {
	hosts, err := f.hostsOf(pool)
	if err != nil {
		return executor.Description{}, err
	}
	if pool.Container.InFiles() {
		return executor.Description{}, diag.WithFix(fmt.Errorf("the ssh executor does not run %s", pool.Container.Runtime), "write container: docker or podman")
	}
	found, err := onEach(hosts, func(h *host) (remote.Host, error) { return h.describe(ctx) })
	if err != nil {
		return executor.Description{}, err
	}
	d := executor.Description{Nodes: len(hosts), Runtimes: found[0].Runtimes, TooSmallFix: "add hosts to the pool in infersweep.yaml, or leave these rows out"}
	d.Machine = slices.MaxFunc(found, func(a, b remote.Host) int { return cmp.Compare(len(a.GPUs), len(b.GPUs)) }).Machine()
	d.GPUsPerNode = len(d.Machine.Devices)
	for i, one := range found {
		if j := slices.IndexFunc(found, func(other remote.Host) bool { return other.Name == one.Name && other.Boot == one.Boot }); j < i {
			return executor.Description{}, diag.WithFix(fmt.Errorf("%s and %s are the same machine", hosts[j].name, hosts[i].name), "remove one from the pool")
		}
		if j := slices.IndexFunc(one.GPUs, func(gpu telemetry.GPU) bool { return gpu.Name != d.Machine.Name }); j >= 0 {
			return executor.Description{}, diag.WithFix(fmt.Errorf("it has GPUs of the kind %q, and on %s of the kind %q", d.Machine.Name, hosts[i].name, one.GPUs[j].Name),
				"give each kind of GPU a pool of its own")
		}
		if err := one.Machine().Err; err != nil {
			d.Missing = append(d.Missing, fmt.Errorf("%s: %w", hosts[i].name, err))
		}
		d.Runtimes = slices.DeleteFunc(slices.Clone(d.Runtimes), func(runtime string) bool { return !slices.Contains(one.Runtimes, runtime) })
	}
	return d, nil
}

// askPool is [onEach] over connections of its own.
func askPool[T any](pool executor.Pool, ask func(*host) (T, error)) ([]T, error) {
	f := newFleet(0)
	defer f.Close()
	hosts, err := f.hostsOf(pool)
	if err != nil {
		return nil, err
	}
	return onEach(hosts, func(h *host) (T, error) {
		answer, err := ask(h)
		return answer, h.explain(err)
	})
}

func run(ctx context.Context, pool executor.Pool, command ...string) (string, error) {
	outputs, err := askPool(pool, func(h *host) (string, error) { return h.link.Run(ctx, command...) })
	if err != nil {
		return "", err
	}
	return outputs[0], nil
}

func fetchImage(ctx context.Context, pool executor.Pool, name string) (container.Image, error) {
	images, err := askPool(pool, func(h *host) (container.Image, error) { return h.link.FetchImage(ctx, pool.Container, name) })
	if err != nil {
		return container.Image{}, diag.WithFix(err, "%s", cmp.Or(diag.Fix(err), "make `"+pool.Container.Runtime+" pull` of that image work there for your account"))
	}
	if slices.ContainsFunc(images, func(image container.Image) bool { return image.Ref != images[0].Ref }) {
		return container.Image{}, diag.WithFix(fmt.Errorf("the hosts of pool %q hold different images under the name %s", pool.Name, name), "name the image by its digest, or pull it again on each")
	}
	return images[0], nil
}
