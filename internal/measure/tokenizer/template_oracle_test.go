//go:build upstream

package tokenizer

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/tokenizer/chat"
)

var conversations = []struct{ name, messages string }{
	{"one message", `[{"role": "user", "content": "a"}]`},
	{"spaces and markup", `[{"role": "user", "content": "\u001c\u00a0 \n<b>'x' & \"y\"</b> {{ z }} 你好\\n\r\n\u001f\u3000\t"}]`},
	{"an empty message", `[{"role": "user", "content": ""}]`},
	{"a system message", `[{"role": "system", "content": " Be brief.\n"}, {"role": "user", "content": "Why?"}]`},
	{"several turns", `[{"role": "user", "content": "1 + 1?"}, {"role": "assistant", "content": "<think>\nÉasy.\n</think>\n\n2 "},
		{"role": "user", "content": "And 2 + 2?"}, {"role": "assistant", "content": "4", "reasoning_content": "Twice."}, {"role": "user", "content": "Thanks"}]`},
	{"content in parts", `[{"role": "user", "content": [{"type": "text", "text": "It's"}, {"type": "text", "text": " two.\n"}]}]`},
	{"a tool call", `[{"role": "user", "content": "Weather?"}, {"role": "assistant", "content": "", "tool_calls": [{"id": "abcdefghi", "type": "function",
		"function": {"name": "weather", "arguments": {"town": "Köln <1>", "days": 2, "exact": true, "step": 1.0, "also": ["x", null], "at": {"z": 1, "a": 2}}}}]},
		{"role": "tool", "tool_call_id": "abcdefghi", "name": "weather", "content": "rain"}]`},
}

func TestTemplatesAgreeWithTransformers(t *testing.T) {
	var ask struct {
		Sources   []string
		Chats     []json.RawMessage
		Variables map[string]string
	}
	ask.Variables = map[string]string{"bos_token": "<s>", "eos_token": "</s>"}
	paths := glob(t, "INFERSWEEP_TEMPLATES", "*.jinja")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		ask.Sources = append(ask.Sources, string(data))
	}
	for _, c := range conversations {
		ask.Chats = append(ask.Chats, json.RawMessage(c.messages))
	}
	var want [][]*string // nil where Python refuses
	python(t, `
from transformers.utils.chat_template_utils import _compile_jinja_template as build
def render(source, chat):
    try: return build(source).render(messages=chat, tools=None, documents=None, add_generation_prompt=True, **ask["Variables"])
    except Exception: return None
answer = [[render(s, c) for c in ask["Chats"]] for s in ask["Sources"]]`, ask, &want)

	for j, c := range conversations {
		var messages []ordered.Object
		if err := json.Unmarshal(ask.Chats[j], &messages); err != nil {
			t.Fatal(err)
		}
		exact, accepted := 0, 0
		for i, source := range ask.Sources {
			if want[i][j] == nil {
				continue
			}
			accepted++
			var got string
			template, err := chat.Compile(filepath.Base(paths[i]), source, ask.Variables)
			if err == nil {
				got, err = template.Render(messages)
			}
			switch want := *want[i][j]; {
			case err != nil:
				t.Errorf("%s: %v", c.name, err)
			case got != want:
				for len(got) > 20 && len(want) > 20 && got[:20] == want[:20] {
					got, want = got[1:], want[1:]
				}
				t.Errorf("%s: %s goes on with %.70q, want %.70q", c.name, filepath.Base(paths[i]), got, want)
			default:
				exact++
			}
		}
		t.Logf("%s: %d of %d exact", c.name, exact, accepted)
	}
}

func TestModelsAgreeWithTransformers(t *testing.T) {
	for _, path := range glob(t, "INFERSWEEP_TOKENIZERS", "*/"+configFile) {
		dir := filepath.Dir(path)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			var want struct {
				Size int
				Chat string
			}
			python(t, `
from transformers import AutoTokenizer
t = AutoTokenizer.from_pretrained(ask)
chat = [{"role": "user", "content": "a"}]
answer = {"Size": t.vocab_size, "Chat": t.chat_template and t.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)}`, dir, &want)
			tok := load(t, dir)
			if tok.VocabSize() != want.Size {
				t.Errorf("VocabSize = %d, want %d", tok.VocabSize(), want.Size)
			}
			if got, err := renderUser(t, tok, "a"); got != want.Chat {
				t.Errorf("got %q, %v; want %q", got, err, want.Chat)
			}
		})
	}
}
