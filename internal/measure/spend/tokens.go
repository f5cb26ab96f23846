package spend

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// What a server is taken to add at most: its chat template, and an image of any size.
const templateTokens, imageTokens = 256, 16384

// Tokens are the most that some requests can be charged for.
type Tokens struct{ Input, Output float64 }

// Plus returns the sum.
func (t Tokens) Plus(more Tokens) Tokens { return Tokens{t.Input + more.Input, t.Output + more.Output} }

// ErrUnlimited is the error for a request whose reply may have any length.
var ErrUnlimited = errors.New("a request sets no limit on the length of its reply, so its cost has none")

// imageType matches the type of an image's part in each API.
var imageType = regexp.MustCompile(`"type": ?"(image|image_url|input_image)"`)

// MostInput returns the most tokens that some JSON of a request can count as. The
// provider's tokenizer is not known, so each byte of text counts as a token.
func MostInput(data []byte) float64 {
	_, tokens := scan(data)
	return tokens
}

// scan returns the JSON without the data of its images, and [MostInput].
func scan(data []byte) (text []byte, tokens float64) {
	text, images := data, 0
	if bytes.Contains(data, []byte(`"image`)) { // which spares most bodies the slower search
		text = withoutImageData(data)
		images = len(imageType.FindAllIndex(text, -1))
	}
	return text, float64(len(text) + templateTokens + images*imageTokens)
}

// Most returns the most tokens of the request with this body.
func Most(body []byte, api stream.API) (Tokens, error) {
	text, input := scan(body)
	var fields struct {
		MaxTokens     float64           `json:"max_tokens"`
		MaxCompletion float64           `json:"max_completion_tokens"`
		MaxOutput     float64           `json:"max_output_tokens"`
		N             float64           `json:"n"`
		BestOf        float64           `json:"best_of"`
		Query         json.RawMessage   `json:"query"`
		Documents     []json.RawMessage `json:"documents"`
	}
	if err := json.Unmarshal(text, &fields); err != nil {
		return Tokens{}, fmt.Errorf("find the most that a request can cost: %w", err)
	}
	input += float64(len(fields.Documents) * (len(fields.Query) + templateTokens)) // a rerank reads its query with each
	if api.Pools() {
		return Tokens{Input: input}, nil
	}
	limit := max(fields.MaxTokens, fields.MaxCompletion, fields.MaxOutput)
	if limit <= 0 {
		return Tokens{}, diag.WithFix(ErrUnlimited, "keep max_tokens or max_completion_tokens in the request, above 0")
	}
	return Tokens{input, limit * max(1, fields.N, fields.BestOf)}, nil
}

// imageData matches the start of the string that holds an image. Within other
// strings these quotes would be escaped.
var imageData = regexp.MustCompile(`"(url|image_url)": ?"data:image/|"media_type": ?"image/\w+", ?"data": ?"`)

// withoutImageData returns a body in which the strings of images are cut short.
func withoutImageData(body []byte) []byte {
	var kept []byte
	for {
		at := imageData.FindIndex(body)
		if at == nil {
			break
		}
		length := max(0, bytes.IndexByte(body[at[1]:], '"'))
		kept = append(kept, body[:at[1]]...)
		body = body[at[1]+length:]
	}
	if kept == nil {
		return body
	}
	return append(kept, body...)
}

// An Estimate is the most that a load can be charged for, if each request is sent once.
type Estimate struct {
	Requests int
	Tokens
	// Attempts is the most tries of a request that fails; 0 means 1.
	Attempts int
	// OpenEnded, unless empty, says why more requests may follow those counted.
	OpenEnded string
}

// Add counts one request.
func (e *Estimate) Add(t Tokens) {
	e.Requests++
	e.Tokens = e.Plus(t)
}

// AddBody counts the request with this body.
func (e *Estimate) AddBody(body []byte, api stream.API) error {
	most, err := Most(body, api)
	e.Add(most)
	return err
}

// Join counts another load too.
func (e *Estimate) Join(other Estimate) {
	e.Requests += other.Requests
	e.Tokens = e.Plus(other.Tokens)
	e.Attempts = max(e.Attempts, other.Attempts)
	if e.OpenEnded == "" {
		e.OpenEnded = other.OpenEnded
	}
}
