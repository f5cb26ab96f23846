package worker

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// commonWords are each one token in the usual tokenizers.
var commonWords = strings.Repeat(" people would write another little story about water", 4)

// firstReply has the engine generate one token, since a health route can answer
// before the model does. The request has the fields of the load's own. It
// reports whether the engine's tokenizer splits common words into pieces.
func (d *deployment) firstReply(ctx context.Context, spec load.Spec) (splitsWords bool, err error) {
	server := d.server()
	spec = spec.On(server)
	prompt := commonWords
	if spec.API() != stream.Completions {
		prompt = strings.Repeat(prompt, 4) // so that the template's tokens count for little
	}
	probe, err := spec.Probe(prompt)
	if err != nil {
		return false, err
	}
	client, err := server.Connect(ctx, probe.Route, stream.Config{API: probe.API}, 0)
	if err != nil {
		return false, err
	}
	defer client.Close()
	reply := d.insist(ctx, client, probe.Body)
	// With no count, words are taken to be whole.
	splitsWords = reply.Usage.Prompt.N > 3*len(strings.Fields(prompt))
	fix := "check the model's name, and that the engine serves " + probe.Route
	if answered(&reply) && probe.WithImages != nil {
		reply = d.insist(ctx, client, probe.WithImages)
		fix = "serve a model that reads images, and allow as many in a prompt as bench.images"
	}
	switch cause := context.Cause(ctx); {
	case answered(&reply):
		return splitsWords, nil
	case errors.Is(cause, errBootDeadline):
		return false, d.neverReady("the engine", errors.New("it is healthy, but generates nothing"))
	case cause != nil:
		return false, cause
	}
	if removal := probe.Refused(&reply); removal != "" {
		fix = "add to the recipe, under bench or replay: extra-body: " + removal
	} else if reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden {
		fix = diag.Fix(reply.Err())
	}
	return false, fail("no-generation", fix, "a first request to %s failed: %v", probe.Route, reply.Err())
}

// answered allows an empty reply, since one token may have no text.
func answered(reply *stream.Reply) bool {
	return reply.Outcome == stream.OK || reply.Outcome == stream.Empty
}

// insist sends body until it is answered. A router may be healthy well before it
// uses its workers, and until then may answer as if the request were wrong.
func (d *deployment) insist(ctx context.Context, client *stream.Client, body []byte) stream.Reply {
	const attempts, routerAttempts = 3, 30
	retrier := endpoint.Retrier{Attempts: attempts, AnyFailure: true, Interval: time.Second}
	if len(d.members) > 1 {
		retrier.Attempts = routerAttempts
	}
	reply, _ := retrier.Do(ctx, client, body)
	return reply
}
