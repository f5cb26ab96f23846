package kubernetes

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/infersweep/infersweep/internal/run/executor/kubernetes/depot"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
)

// TestMain lets this binary be kubectl, and the agent in a depot.
func TestMain(m *testing.M) {
	var err error
	switch filepath.Base(os.Args[0]) {
	case "kubectl":
		err = fakeKubectl(slices.DeleteFunc(os.Args[1:], func(arg string) bool { return strings.HasPrefix(arg, "--namespace=") }))
	case "infersweep":
		err = remote.Main(context.Background(), os.Args[2:], os.Stdin, os.Stdout, os.Stderr)
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func fakeKubectl(args []string) error {
	switch last := args[len(args)-1]; {
	case args[0] == "config":
		return nil
	case last == "admit":
		return json.NewEncoder(os.Stdout).Encode(depot.Receipt{Key: "00", Arch: "amd64"})
	case args[0] == "exec":
		script := strings.Replace(last, "root="+depot.Root, `root="$FAKE_DEPOT"`, 1)
		return syscall.Exec("/bin/sh", []string{"sh", "-c", script}, os.Environ())
	}
	method := map[string]string{"get": http.MethodGet, "create": http.MethodPost, "delete": http.MethodDelete}[args[0]]
	request, err := http.NewRequestWithContext(context.Background(), method, os.Getenv("FAKE_API")+args[2], os.Stdin)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("Error from server (%s)", http.StatusText(response.StatusCode))
	}
	_, err = io.Copy(os.Stdout, response.Body)
	return err
}

// A fakeAPI keeps Jobs, and gives each one pod. A depot's runs at once, and any other waits.
type fakeAPI struct {
	depotRoot string

	mu       sync.Mutex
	calls    int
	objects  map[string]map[string]string // JSON by resource and Job
	changes  map[string][]string          // lines of a watch, by resource
	changed  *sync.Cond
	labels   map[string]map[string]string // by Job
	rules    string
	finished bool
}

func newFakeAPI(tb testing.TB) *fakeAPI {
	tb.Helper()
	api := &fakeAPI{
		depotRoot: tb.TempDir(), objects: map[string]map[string]string{"jobs": {}, "pods": {}, "events": {}},
		changes: map[string][]string{}, labels: map[string]map[string]string{}, rules: `{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}`,
	}
	api.changed = sync.NewCond(&api.mu)
	server := httptest.NewServer(api)
	tb.Cleanup(func() {
		api.mu.Lock()
		api.finished = true
		api.changed.Broadcast()
		api.mu.Unlock()
		server.Close()
	})
	bin := tb.TempDir()
	self, err := os.Executable()
	check(tb, err)
	check(tb, os.Symlink(self, filepath.Join(bin, "kubectl")))
	tb.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	tb.Setenv("FAKE_API", server.URL)
	tb.Setenv("FAKE_DEPOT", api.depotRoot)
	tb.Setenv("GORACE", "atexit_sleep_ms=0")
	return api
}

func (a *fakeAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls++
	switch resource := path.Base(r.URL.Path); {
	case resource == "nodes":
		w.WriteHeader(http.StatusForbidden)
	case resource == "selfsubjectrulesreviews":
		fmt.Fprintf(w, `{"status": {"resourceRules": [%s]}}`, a.rules)
	case r.Method == http.MethodPost && resource == "jobs":
		a.create(body)
	case r.Method == http.MethodDelete:
		a.remove(r.URL.Query().Get("labelSelector"))
	case r.URL.Query().Has("watch"):
		var sent int
		_, _ = fmt.Sscan(r.URL.Query().Get("resourceVersion"), &sent)
		for ; !a.finished; a.changed.Wait() {
			fmt.Fprint(w, strings.Join(a.changes[resource][sent:], ""))
			sent = len(a.changes[resource])
			_ = http.NewResponseController(w).Flush()
		}
	case r.Method == http.MethodGet:
		items := strings.Join(slices.Collect(maps.Values(a.objects[resource])), ",")
		fmt.Fprintf(w, `{"metadata": {"resourceVersion": "%d"}, "items": [%s]}`, len(a.changes[resource]), items)
	}
}

const runningPod = `{"phase": "Running", "podIP": "192.0.2.7", "containerStatuses": [{"name": "main", "state": {"running": {}}}]}`

func (a *fakeAPI) create(manifest []byte) {
	var job object
	_ = json.Unmarshal(manifest, &job)
	name := job.Metadata.Name
	a.labels[name] = job.Metadata.Labels
	a.put("jobs", name, "{}")
	if job.Metadata.Labels[depotLabel] != "" {
		a.put("pods", name, runningPod)
	} else {
		a.put("pods", name, `{"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False", "message": "no GPU is free"}]}`)
	}
}

func (a *fakeAPI) put(resource, job, status string) {
	labels, _ := json.Marshal(a.labels[job])
	a.objects[resource][job] = fmt.Sprintf(`{"metadata": {"name": %q, "labels": %s}, "status": %s}`, job, labels, status)
	a.tell(resource, "MODIFIED", a.objects[resource][job])
}

func (a *fakeAPI) tell(resource, change, object string) {
	a.changes[resource] = append(a.changes[resource], fmt.Sprintf(`{"type": %q, "object": %s}`, change, object))
	a.changed.Broadcast()
}

func (a *fakeAPI) remove(selector string) {
	for _, resource := range []string{"jobs", "pods"} {
		for job, object := range a.objects[resource] {
			if strings.Contains(selector, job) || strings.Contains(selector, poolLabel) {
				delete(a.objects[resource], job)
				a.tell(resource, "DELETED", object)
			}
		}
	}
}

// do runs change with the lock held.
func (a *fakeAPI) do(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
