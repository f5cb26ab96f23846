package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

const lineFix = `each line is {"prompt": "..."}, {"messages": [{"role": "user", "content": "..."}]} or {"turns": ["...", "..."]}, and may add "output_tokens"`

// MaxThink is the most seconds between two turns.
const MaxThink = 24 * 60 * 60

// limitKeys are the names of a reply's length. The first that a record has wins.
var limitKeys = []string{"output_tokens", endpoint.MaxCompletionTokens, endpoint.MaxTokens, "max_output_tokens"}

// ownKeys are the keys of a line that are read here, in any case, and not sent as they are.
var ownKeys = append([]string{"prompt", "messages", "turns", "think_time", "stream", "stream_options"}, limitKeys...)

// parseLine reads a request, alone or as a line of a batch file.
func parseLine(record []byte, o Options) (e Entry, err error) {
	line, err := requestOf(record)
	if err != nil {
		return e, err
	}
	var own ordered.Object
	for _, m := range line {
		switch key := strings.ToLower(m.Key); {
		case m.Value == nil || slices.Contains(o.Drop, m.Key): // a data frame's export has null for what a row lacks
		case slices.Contains(ownKeys, key):
			own.Set(key, m.Value)
		default:
			e.Fields = append(e.Fields, m)
		}
	}
	e.unstreamed = ordered.At(own, "stream") == false
	first, err := parseTurn(own)
	if err != nil {
		return e, err
	}
	turns := ordered.At(own, "turns")
	switch {
	case turns != nil:
		e.Turns, err = parseTurns(turns, first)
	case first.Prompt == "" && first.Messages == nil:
		return e, errNoPrompt(line)
	case o.Turns > 1 && first.Messages != nil:
		e.Turns = splitChat(first)
	default:
		e.Turns = []Turn{first}
	}
	if err != nil {
		return e, err
	}
	return e, checkFields(e.Fields)
}

func errNoPrompt(line ordered.Object) error {
	err := errors.New(`the line has no "prompt" and no "messages"`)
	if ordered.At(line, "conversations") != nil {
		return diag.WithFix(err, "it looks like ShareGPT, which is read with --dataset-name sharegpt")
	}
	return err
}

// requestOf returns a line's object or, for a line of OpenAI's batch files, its body.
func requestOf(record []byte) (ordered.Object, error) {
	value, err := ordered.Decode(record)
	if err != nil {
		err = fmt.Errorf("the line is not a prompt in JSON: %w", err)
		if record[0] != '{' && bytes.ContainsAny(record, ",;\t") && textfile.Check(record) == nil {
			return nil, diag.WithFix(err, "a request log in CSV is read with --dataset-name log; otherwise %s", lineFix)
		}
		return nil, err
	}
	line, ok := value.(ordered.Object)
	if !ok {
		return nil, errors.New("the line is not a JSON object")
	}
	body, isBatch := ordered.At(line, "body").(ordered.Object)
	if !isBatch || line.Only("prompt", "messages", "turns") != nil {
		return line, nil
	}
	url, _ := ordered.At(line, "url").(string)
	if api, known := endpoint.APIOf(url); url != "" && (!known || api > stream.Chat) {
		return nil, diag.WithFix(fmt.Errorf("the line is a request to %.60q", url), "keep only the lines for /v1/chat/completions and /v1/completions")
	}
	return body, nil
}

// checkFields refuses a field that would make one request several, or replace its prompt.
func checkFields(fields ordered.Object) error {
	for _, field := range fields {
		name, isText := field.Value.(string)
		switch {
		case field.Key == "model" && isText && name != "":
		case endpoint.CheckExtraBody(ordered.Object{field}) != nil:
			return diag.WithFix(fmt.Errorf("with its %q, the line would not be one reply by one named model to its prompt", field.Key),
				"leave that field out, with --drop-fields %s", field.Key)
		}
	}
	return nil
}

// parseTurn reads a line's own keys, or those of one of its turns.
func parseTurn(keys ordered.Object) (t Turn, err error) {
	if prompt := ordered.At(keys, "prompt"); prompt != nil {
		var ok bool
		if t.Prompt, ok = prompt.(string); !ok {
			return t, errors.New(`"prompt" must be one text`)
		}
	}
	if t.Messages, err = parseMessages(ordered.At(keys, "messages")); err != nil {
		return t, err
	}
	if t.Prompt != "" && t.Messages != nil {
		return t, errors.New(`the line has both "prompt" and "messages"`)
	}
	if limits := keys.Only(limitKeys...); limits != nil {
		n := number(limits[0].Value)
		if n < 1 || n > MaxLength || n != math.Trunc(n) {
			return t, fmt.Errorf("the output length is %.20s, and must be a whole number from 1 to %d", fmt.Sprint(limits[0].Value), MaxLength)
		}
		t.Output = int(n)
	}
	if think := ordered.At(keys, "think_time"); think != nil {
		t.Think = new(number(think))
		if !(*t.Think >= 0 && *t.Think <= MaxThink) {
			return t, fmt.Errorf(`"think_time" must be from 0 to %d seconds`, MaxThink)
		}
	}
	return t, nil
}

// number returns NaN for what is none. A data frame's export may write 3 as 3.0 or "3".
func number(value any) float64 {
	if n, ok := ordered.Number(value); ok {
		return n
	}
	text, _ := value.(string)
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		return n
	}
	return math.NaN()
}

func parseMessages(value any) (messages []ordered.Object, err error) {
	items, ok := value.([]any)
	if !ok && value != nil {
		return nil, errors.New(`"messages" must be a list`)
	}
	for i, item := range items {
		message, _ := item.(ordered.Object)
		if roleOf(message) == "" {
			return nil, fmt.Errorf(`message %d has no "role"`, i+1)
		}
		messages = append(messages, message)
	}
	return messages, nil
}

func roleOf(message ordered.Object) string {
	role, _ := ordered.At(message, "role").(string)
	return role
}

// Message returns a message of a chat.
func Message(role, text string) ordered.Object {
	return ordered.Object{{Key: "role", Value: role}, {Key: "content", Value: text}}
}

// Chat returns the turn as messages.
func (t Turn) Chat() []ordered.Object {
	if t.Messages != nil {
		return t.Messages
	}
	return []ordered.Object{Message("user", t.Prompt)}
}

// parseTurns reads a conversation. Its line's messages open it, and its line's
// length and think time hold for each turn that has none.
func parseTurns(value any, line Turn) (turns []Turn, err error) {
	items, _ := value.([]any)
	switch {
	case len(items) == 0:
		return nil, errors.New(`"turns" must be a list of what the user says`)
	case line.Prompt != "":
		return nil, errors.New(`the line has both "prompt" and "turns"`)
	}
	for i, item := range items {
		keys, isObject := item.(ordered.Object)
		if !isObject {
			keys.Set("prompt", item)
		}
		keys = slices.DeleteFunc(keys, func(m ordered.Member) bool { return m.Value == nil })
		if others := keys.Without(limitKeys...).Without("prompt", "messages", "think_time"); len(others) > 0 {
			return nil, diag.WithFix(fmt.Errorf("turn %d has %.40q", i+1, others[0].Key),
				`a turn is a text, or has "prompt" or "messages" with "output_tokens" and "think_time"; request fields go beside "turns"`)
		}
		t, err := parseTurn(keys)
		if err == nil && t.Prompt == "" && t.Messages == nil {
			err = errors.New("it is empty")
		}
		if err != nil {
			return nil, fmt.Errorf("turn %d: %w", i+1, err)
		}
		if t.Output == 0 {
			t.Output = line.Output
		}
		if t.Think == nil {
			t.Think = line.Think
		}
		turns = append(turns, t)
	}
	turns[0].Prompt, turns[0].Messages = "", slices.Concat(line.Messages, turns[0].Chat())
	return turns, nil
}

// splitChat starts a turn after each answer of the assistant, in whose place the
// real reply will stand. Calls of tools stay as recorded, since their results follow.
func splitChat(whole Turn) (turns []Turn) {
	next, asked := Turn{Output: whole.Output, Think: whole.Think}, false
	for _, message := range whole.Messages {
		role := roleOf(message)
		calls, _ := ordered.At(message, "tool_calls").([]any)
		if role != "assistant" || len(calls) > 0 || !asked {
			next.Messages = append(next.Messages, message)
			asked = asked || role == "user"
		} else if next.Messages != nil {
			turns = append(turns, next)
			next.Messages = nil
		}
	}
	if next.Messages != nil {
		turns = append(turns, next)
	}
	return turns
}
