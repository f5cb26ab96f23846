package eval

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/eval/fidelity"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// Fidelity is the name of the task that compares log-probabilities with a reference's.
const Fidelity = model.FidelityTask

// LeastBatch is the fewest requests in flight in a recording's first pass, so
// that its two passes have different batch sizes.
const LeastBatch = 4

// firstChoice is the filter of the score.
const firstChoice = "first-choice"

// A fidelityTask records a server's answers, and compares them with the
// recordings in some files, if it has any.
type fidelityTask struct{ recordings []string }

func (fidelityTask) Fetch(context.Context, func(string)) (string, error) { return "", nil }

func (t fidelityTask) Files() []string { return t.recordings }

func (t fidelityTask) Digest() (string, error) {
	reference, err := fidelity.ReadReference(t.recordings)
	if err != nil || reference == nil {
		return "", err
	}
	data, err := json.Marshal(reference)
	return hashOf(data), err
}

func (t fidelityTask) Run(ctx context.Context, o Options) ([]lmeval.File, error) {
	reference, err := fidelity.ReadReference(t.recordings)
	if err != nil {
		return nil, err
	}
	o.MaxTokens = fidelity.ReplyTokens
	asked := o.limited(len(fidelity.Prompts()))
	fields := ordered.Object{{Key: "logprobs", Value: true}, {Key: "top_logprobs", Value: fidelity.Alternatives}}
	s, err := startShort(ctx, o, Fidelity, fields, fidelity.Passes*asked)
	if err != nil {
		return nil, err
	}
	defer s.close()
	err = s.asker.approve(s.Server.Meter, func(add func(start []byte)) {
		for n := range fidelity.Passes * asked {
			add(fidelityRequest(n % asked))
		}
	})
	if err != nil {
		return nil, err
	}
	recording, err := s.record(ctx, asked)
	if err != nil {
		return nil, err
	}
	if err := runfolder.WriteFile(filepath.Join(s.Dir, fidelity.FileName), recording.Write); err != nil {
		return nil, err
	}
	return s.finish(fidelityResult(recording, reference))
}

// record asks in a batch first, so that no cache spares the batch its prefill.
func (s *shortSession) record(ctx context.Context, asked int) (*fidelity.Recording, error) {
	r := &fidelity.Recording{Head: fidelity.Head{
		ID: rand.Text(), Digest: fidelity.Digest(), Asked: asked, Model: s.Model,
		Settings: show(protocolOf(s.sampling())),
	}}
	for pass, conc := range [fidelity.Passes]int{max(s.Conc, LeastBatch), 1} {
		r.Replies[pass], r.Texts[pass] = make([]fidelity.Reply, asked), make([]string, asked)
		err := s.askEach(ctx, asked, conc, func(ctx context.Context, id int) (err error) {
			var text string
			r.Replies[pass][id], text, err = s.askLogProbs(ctx, id)
			r.Texts[pass][id] = fidelity.HashText(text)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	r.Simulated = s.simulated.Load()
	return r, nil
}

// fidelityRequest is the start of the request for one prompt.
func fidelityRequest(id int) []byte {
	messages := []any{ordered.Object{{Key: "role", Value: "user"}, {Key: "content", Value: fidelity.Prompts()[id].Text}}}
	return requestStart(ordered.Object{{Key: "messages", Value: messages}})
}

// askLogProbs returns an empty reply if the server gives none, or refuses to.
func (s *shortSession) askLogProbs(ctx context.Context, id int) (steps fidelity.Reply, text string, err error) {
	const contextFix = "give each request a context of 2,048 tokens or more"
	prompt := fidelity.Prompts()[id]
	got, attempts := s.asker.send(ctx, fidelityRequest(id))
	if got.Simulated {
		s.simulated.Store(true)
	}
	if endpoint.Refuses(&got, "logprobs") || endpoint.Refuses(&got, "top_logprobs") {
		return fidelity.Reply{}, "", nil
	}
	text, err = got.Answer()
	if err != nil {
		err = s.asker.failure(fmt.Sprint("prompt ", id), &got, attempts, err)
		if strings.Contains(diag.Fix(err), "--max-tokens") {
			return nil, "", diag.WithFix(err, contextFix)
		}
		return nil, "", err
	}
	counted, words := got.Usage.Prompt.N, len(strings.Fields(prompt.Text))
	if counted > 0 && counted < words {
		return nil, "", diag.WithFix(fmt.Errorf("the server cut prompt %d: it counted %d tokens in %d words", id, counted, words), contextFix)
	}
	steps, err = fidelity.ParseReply(got.Body)
	return steps, text, err
}

func fidelityResult(recording *fidelity.Recording, reference fidelity.Reference) shortResult {
	outcome := fidelity.Compare(recording, reference)
	r := shortResult{
		asked: recording.Asked, questions: len(fidelity.Prompts()), hash: recording.Digest,
		notes: model.EvalNotes{Fidelity: &outcome, Simulated: reference != nil && reference[0].Simulated},
	}
	if outcome.Figures == nil {
		return r
	}
	const errorsInInterval = 2 * 1.96
	agreement := outcome.Figures.Agreement
	r.scores = []model.Score{{Name: firstChoice, Value: &agreement.Value, StdErr: new((agreement.High - agreement.Low) / errorsInInterval)}}
	const alone = fidelity.Passes - 1
	for id := range min(recording.Asked, reference[0].Asked) {
		want, got := reference[0].Replies[alone][id], recording.Replies[alone][id]
		prompt := fidelity.Prompts()[id].Text
		r.samples = append(r.samples, lmeval.Sample{
			DocID: id, Filter: firstChoice, Question: prompt[strings.LastIndexByte(prompt, '\n')+1:], Prompt: prompt,
			Target: want.Text(), Reply: got.Text(), Extracted: got.Text(), Score: float64(count(got.Text() == want.Text())),
		})
	}
	return r
}

// compareRecordings completes the comparison of two folders' recordings. To differ is a drop.
func compareRecordings(c Comparison, baseDir, headDir string) (Comparison, error) {
	reference, err := fidelity.ReadReference([]string{RecordingIn(baseDir)})
	if err != nil {
		return c, err
	}
	recording, err := fidelity.ReadFile(RecordingIn(headDir))
	if err != nil {
		return c, err
	}
	c.Filters, c.Fidelity = []Paired{}, new(fidelity.Compare(recording, reference))
	switch c.Fidelity.Verdict {
	case model.FidelityDiffers:
		c.Verdict = Drop
	case model.FidelityUndecided:
		c.Verdict = Undecided
	}
	return c, nil
}
