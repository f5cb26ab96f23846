package replay

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

const nameWorkersFix = "behind a router, name each worker's /metrics with --metrics-url"

// addServerMetrics ends the reading of the server's metrics, and keeps them if
// they count this replay's tokens. A router may pass /metrics on to one of its
// workers, and a server may have other clients.
func (r *run) addServerMetrics(ctx context.Context, m *Measurement) {
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	scraped := r.poll.Stop(last)
	// A lone endpoint may well have no metrics.
	if unread := r.poll.Unread(); unread != nil && len(r.target.Metrics) > 1 {
		m.note("metrics-unread", "see that the address serves one worker's Prometheus text",
			"%s could not be read, so the point has no metrics of the server", strings.Join(unread, " and "))
	}
	made, mostMade := r.generated()
	for _, route := range r.target.Metrics {
		others := scraped.WithoutEngineAt(route.Address())
		if _, generated := others.Tokens(); route.Optional && generated.Known && generated.Value >= (1-driftShare)*made {
			scraped = others
		}
	}
	switch prompt, generated := scraped.Tokens(); {
	case generated.Value > (1+driftShare)*mostMade:
		m.Mark(model.Suspect, model.Reason{
			Code: "other-load", Message: fmt.Sprintf("the server generated %.0f tokens while this replay received %.0f", generated.Value, made),
			Fix: "measure a server that has no other clients; " + nameWorkersFix,
		})
	case prompt.Known && prompt.Value < (1-driftShare)*float64(r.prompts.counted):
		m.note("metrics-partial", nameWorkersFix,
			"the server's metrics count %.0f of this replay's %d prompt tokens, so the point is without them", prompt.Value, r.prompts.counted)
	default:
		m.export.Server = scraped
		if tokens, ok := telemetry.KVCapacity(scraped); ok {
			m.Replay.KVCapacity = agentic.Known(tokens)
		}
	}
}

// generated returns the tokens of the measured replies, and the most that the
// server may have generated for this replay.
func (r *run) generated() (made, most float64) {
	// A health check generates a token, and so does a prefill worker for each request.
	const checksASecond = 1
	most = float64(checksASecond*len(r.target.Metrics))*(1+(r.now()-r.began).Seconds()) + float64(len(r.requests))
	for _, q := range r.requests {
		_, out := q.Counts()
		made += float64(out)
		most += float64(max(out, q.Output))
	}
	return made, most
}
