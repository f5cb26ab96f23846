package kubernetes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
)

// A namespace is one namespace of one cluster, as the user's kubectl reaches it.
type namespace struct {
	// context is empty for kubectl's current one.
	context, name string
}

func (o Options) namespace() namespace { return namespace{context: o.Context, name: o.Namespace} }

// A resource is a kind of object in a namespace.
type resource struct{ prefix, plural string }

var (
	jobs    = resource{"/apis/batch/v1", "jobs"}
	pods    = resource{"/api/v1", "pods"}
	events  = resource{"/api/v1", "events"}
	secrets = resource{"/api/v1", "secrets"}
)

func (n namespace) path(r resource, query url.Values) string {
	return r.prefix + "/namespaces/" + n.name + "/" + r.plural + "?" + query.Encode()
}

// command returns a call of kubectl that Ctrl-C does not reach, since it may be what cancels a job.
func (n namespace) command(ctx context.Context, args ...string) *exec.Cmd {
	flags := []string{"--namespace=" + n.name}
	if n.context != "" {
		flags = append(flags, "--context="+n.context)
	}
	cmd := exec.CommandContext(ctx, "kubectl", append(flags, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	return cmd
}

// run returns what kubectl prints. Its error is in kubectl's words.
func (n namespace) run(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := n.command(limited, args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case limited.Err() != nil:
		return nil, callError("timeout, with no answer in a minute")
	}
	return nil, kubectlError(err, stderr.String())
}

// A callError is what kubectl said of a call that failed.
type callError string

func (e callError) Error() string { return "kubectl: " + string(e) }

// logLine matches what kubectl logs before it states its error.
var logLine = regexp.MustCompile(`(?m)^[EWI]\d{4} .*$`)

func kubectlError(err error, stderr string) error {
	words := strings.Join(strings.Fields(logLine.ReplaceAllString(stderr, "")), " ")
	if words == "" {
		return callError(err.Error())
	}
	return callError(secret.Hide(strings.TrimPrefix(words, "error: ")))
}

// get reads the answer at a path of the API. Raw calls spare the discovery of
// the cluster's resources, so each is one request.
func (n namespace) get(ctx context.Context, path string, into any) error {
	out, err := n.run(ctx, nil, "get", "--raw", path)
	if err != nil {
		return err
	}
	return json.Unmarshal(out, into)
}

// create makes an object, unless an earlier call has. A field that the cluster does not know is an error.
func (n namespace) create(ctx context.Context, r resource, manifest []byte) error {
	_, err := n.run(ctx, manifest, "create", "--raw", n.path(r, url.Values{"fieldValidation": {"Strict"}}), "--filename=-")
	if err != nil && strings.Contains(err.Error(), "(AlreadyExists)") {
		return nil
	}
	return err
}

// remove deletes the objects with these labels, and later all that they own.
func (n namespace) remove(ctx context.Context, r resource, selector string) error {
	_, err := n.run(ctx, nil, "delete", "--raw", n.path(r, url.Values{"labelSelector": {selector}, "propagationPolicy": {"Background"}}))
	return err
}

var passingFault = regexp.MustCompile(`(?i)was refused|connection refused|connection reset|connection lost|unable to connect|no route to host|` +
	`timeout|timed out|\bEOF\b|ServiceUnavailable|InternalError|TooManyRequests|unable to upgrade|error dialing|broken pipe|signal: killed|\(Conflict\)`)

// failedProgram matches a command that reached its pod and could not run there.
var failedProgram = regexp.MustCompile(`exit code (1|2|12[67])\b|\(Forbidden\)`)

// isPassing reports whether a call failed because the cluster is out of reach for now.
func isPassing(err error) bool {
	if errors.Is(err, remote.ErrNoLink) {
		return !failedProgram.MatchString(err.Error())
	}
	call, _ := errors.AsType[callError](err)
	return errors.Is(err, errDepotLost) || passingFault.MatchString(string(call))
}

// persist repeats a call for up to five minutes while the cluster is out of reach.
func persist(ctx context.Context, call func() error) error {
	began, wasAway := time.Now(), false
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		err := call()
		// An API server that has just started refuses all until it has read the roles.
		starting := err != nil && strings.Contains(err.Error(), "(Forbidden)") && wasAway
		wasAway = isPassing(err)
		if !isPassing(err) && !starting || time.Since(began) > 5*time.Minute {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), err)
		}
	}
}
