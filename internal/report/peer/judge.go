package peer

import (
	"cmp"
	"fmt"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
)

func (s *summary) suspect(code, fix, format string, args ...any) {
	s.Mark(model.Suspect, model.Reason{Code: code, Message: fmt.Sprintf(format, args...), Fix: fix})
}

// judge makes those checks of a point that need no record of each request.
func (s *summary) judge(w model.Workload) {
	s.Verdict = cmp.Or(s.Verdict, model.Valid)
	s.checkFailures()
	if w.HasLengths() {
		s.checkLengths(float64(w.ISL), float64(w.OSL))
	} else if s.hidesBrokenStreams {
		s.suspect("failures-unknown", "if the server's log shows no error or abort, ingest it with --whole-streams",
			"this client counts a broken stream as a success, and with no fixed lengths nothing would show one")
	}
	if s.rate > 0 {
		s.checkRate()
		return
	}
	const leastFull = 0.75
	if mean := s.meanConcurrency(); mean > 0 && mean < leastFull*float64(s.conc) {
		s.suspect("few-prompts", "send ten times as many requests as the concurrency",
			"the concurrency was %.1f on average, not %d", mean, s.conc)
	}
}

func (s *summary) checkFailures() {
	if s.failuresUnknown {
		s.suspect("failures-unknown", "ingest it with --num-prompts, or measure with --output-details",
			"the file does not say how many requests failed")
	}
	if s.failed == 0 {
		return
	}
	const mostFailed = 0.05
	sent, verdict := s.completed+s.failed, model.Suspect
	if float64(s.failed) >= mostFailed*float64(sent) {
		verdict = model.Failed
	}
	s.Mark(verdict, model.Reason{
		Code: "requests-failed", Message: fmt.Sprintf("%d of %s failed", s.failed, diag.Count(sent, "request")), Fix: "see the server's log",
	})
}

func (s *summary) checkLengths(isl, osl float64) {
	// InferenceX draws lengths from 80% to 100% of those that name a curve, and a chat template adds tokens.
	const least, most, templateTokens = 0.85, 1.1, 100
	// Whole prompts show that no lengths were drawn. Replies must then be whole too: some
	// clients count a stream that ends in an error as a success.
	const whole = 0.99
	in, out := s.meanLengths()
	leastOutput := least
	if in >= whole*isl || float64(s.osl) == osl {
		leastOutput = whole
	}
	if in < least*isl || in > most*isl+templateTokens || out < leastOutput*osl || out > most*osl {
		s.suspect("other-lengths", "check --sequence, the server's log, and that the client asked it to ignore EOS",
			"requests had %.0f tokens in and %.0f out on average, not %.0f and %.0f", in, out, isl, osl)
	}
	const mostCached = 0.05
	if s.cachedShare*in > mostCached*in+templateTokens/2 {
		s.suspect("cache-hits", "send new prompts, or name the workload with --sequence if they are meant to repeat",
			"the server found %.0f%% of the prompts in its cache", 100*s.cachedShare)
	}
}

// checkRate cannot see the queue, so it asks that the engine served the rate over the whole run.
func (s *summary) checkRate() {
	const leastServed, fewestRequests = 0.95, 20
	switch served := s.requestsPerSecond(); {
	case served < leastServed*s.rate:
		s.suspect("rate-not-reached", "lower the rate, or send for longer",
			"%.3g requests/s completed of %g offered, so the rate may not be sustained", served, s.rate)
	case s.completed < fewestRequests:
		s.suspect("few-prompts", fmt.Sprintf("send at least %d", fewestRequests),
			"%s cannot show that the rate is sustained", diag.Count(s.completed, "request"))
	}
	if s.conc > 0 && s.meanConcurrency() > float64(s.conc)/2 {
		s.suspect("slot-wait", "raise or leave out the limit on concurrency",
			"requests may have waited for one of %d slots, and the latencies leave that out", s.conc)
	}
}
