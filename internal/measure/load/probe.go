package load

import (
	"context"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// A Probe is one request for the shortest reply, with the route and the fields
// of a spec's own requests.
type Probe struct {
	Route string
	API   stream.API
	// Body has only text. WithImages is the same with the spec's images, or nil.
	Body, WithImages []byte
	spec             Spec
}

// Probe returns the probe that sends this text.
func (s Spec) Probe(text string) (Probe, error) {
	const shortestResponse = 16 // that OpenAI allows; SGLang makes two tokens fewer than asked
	s = s.resolved(false)
	p := Probe{Route: s.Endpoint, API: s.API(), spec: s}
	prompt := prompts.Prompt{Text: text, Lengths: prompts.Lengths{Output: 1}}
	switch p.API {
	case stream.Responses:
		prompt.Output = shortestResponse
	case stream.Rerank:
		prompt.Text, prompt.More = "what", []string{text}
	}
	var err error
	p.Body, err = s.body(0, prompt).MarshalJSON()
	if err != nil || s.Prompts.Images == 0 {
		return p, err
	}
	prompt, err = s.withImages(0, prompt)
	if err != nil {
		return p, err
	}
	p.WithImages, err = s.body(0, prompt).MarshalJSON()
	return p, err
}

// Refused returns the extra body that would remove the fields which the server
// names in turning a request down, or "".
func (p Probe) Refused(reply *stream.Reply) string {
	return endpoint.Removal(p.spec.refused(reply, nil))
}

const imageProbeText = "describe this"

// leavesImagesOut reports whether the server counts a prompt with images like one
// without, as it does if it drops them for a model that cannot see. A request
// that fails shows nothing, and is left for the load to report.
func (p *Plan) leavesImagesOut(ctx context.Context, client *stream.Client) bool {
	const fewestTokens = 4 // of an image that was read
	images := p.spec.Prompts.Images
	if images == 0 {
		return false
	}
	probe, err := p.spec.Probe(imageProbeText)
	if err != nil {
		return false
	}
	without, with := client.Do(ctx, probe.Body).Usage.Prompt, client.Do(ctx, probe.WithImages).Usage.Prompt
	return without.Known && with.Known && with.N-without.N < fewestTokens*images
}
