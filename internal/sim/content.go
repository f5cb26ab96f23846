package sim

import (
	"encoding/json"
	"regexp"
)

// wishes are the fields with which an eval asks for a reply that has a content, and not only a length.
type wishes struct {
	IgnoreEOS  bool `json:"ignore_eos"`
	LogProbs   any  `json:"logprobs"`
	ToolChoice any  `json:"tool_choice"`
	Tools      []struct {
		Function struct {
			Name       string
			Parameters *schema
		}
	} `json:"tools"`
	ResponseFormat struct {
		JSONSchema struct{ Schema *schema } `json:"json_schema"`
	} `json:"response_format"`
}

// wantsContent reports whether a chat is answered by [reply.content]. A benchmark's is not.
func (r request) wantsContent() bool {
	wished := r.Tools != nil || r.ResponseFormat.JSONSchema.Schema != nil || r.LogProbs == true && !r.Stream
	return wished && !r.IgnoreEOS && len(r.Messages) > 0
}

type chatMessage struct {
	Role      string     `json:"role,omitempty"`
	Content   string     `json:"content"`
	ToolCalls []toolCall `json:"tool_calls,omitempty"`
}

type choice struct {
	Message  *chatMessage `json:"message,omitempty"`
	Delta    *chatMessage `json:"delta,omitempty"`
	LogProbs any          `json:"logprobs"`
	Finish   string       `json:"finish_reason,omitempty"`
}

// content answers at once with tool calls, JSON of a schema, or log-probabilities.
func (r *reply) content(req request, want int) error {
	var prompt string
	_ = json.Unmarshal(req.Messages[len(req.Messages)-1].Content, &prompt) // a list of parts says nothing here
	faults := r.config.Faults
	c := choice{Message: &chatMessage{Role: "assistant", Content: quoted(prompt), ToolCalls: req.calls(prompt)}, Finish: "stop"}
	switch format := req.ResponseFormat.JSONSchema.Schema; {
	case len(c.Message.ToolCalls) > 0:
		c.Message.Content, c.Finish = "", "tool_calls"
		c.spoilCalls(faults)
	case format != nil && !faults.IgnoreSchema:
		c.Message.Content = format.json(quoted(prompt))
	case req.LogProbs == true:
		text, steps := greedy(prompt, want, float64(faults.Drift)/100)
		c.Message.Content, c.Finish = text, "length"
		if !faults.NoLogProbs {
			c.LogProbs = map[string]any{"content": steps}
		}
	}
	if req.Stream {
		return r.streamContent(c)
	}
	r.w.Header().Set("Content-Type", "application/json")
	r.buf = []byte(r.document("chat.completion", c))
	return r.flush()
}

func (r *reply) document(object string, c choice) string {
	data, _ := json.Marshal(map[string]any{"object": object, "model": r.config.Model, "choices": []choice{c}}) // plain data
	return string(data)
}

func (r *reply) streamContent(c choice) error {
	deltas := []chatMessage{{Role: c.Message.Role, Content: c.Message.Content}}
	for i, call := range c.Message.ToolCalls {
		if i > 0 && r.config.Faults.ToolsFirstOnly {
			break
		}
		for _, piece := range call.pieces(i, r.config.Faults) {
			deltas = append(deltas, chatMessage{ToolCalls: []toolCall{piece}})
		}
	}
	r.w.Header().Set("Content-Type", "text/event-stream")
	for _, delta := range deltas {
		r.event(r.document("chat.completion.chunk", choice{Delta: &delta}))
	}
	r.event(r.document("chat.completion.chunk", choice{Delta: &chatMessage{}, Finish: c.Finish}))
	r.event("[DONE]")
	return r.flush()
}

var bareValue = regexp.MustCompile(`":(\d+|true)`)

// spoilCalls plants the faults of a parser that show whether or not a reply is streamed.
func (c *choice) spoilCalls(f Faults) {
	m := c.Message
	for i := range m.ToolCalls {
		function := &m.ToolCalls[i].Function
		if f.ToolsAllStrings {
			function.Arguments = bareValue.ReplaceAllString(function.Arguments, `":"$1"`)
		}
		if f.ToolsUnparsed {
			m.Content += "<tool_call>" + function.Name + function.Arguments + "</tool_call>"
		}
	}
	if f.ToolsUnparsed {
		m.ToolCalls = nil
	}
	if f.ToolsUnparsed || f.ToolsFinishStop {
		c.Finish = "stop"
	}
}
