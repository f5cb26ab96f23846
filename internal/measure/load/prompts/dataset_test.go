package prompts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func datasetOf(t *testing.T, text string) Spec {
	path := filepath.Join(t.TempDir(), "prompts.jsonl")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Spec{Tokenizer: letters, Dataset: path, OutputLen: 7, RangeRatio: 1}
}

const promptAndChat = `{"prompt": "one", "output_tokens": 3, "id": 1}
{"messages": [{"role": "system", "content": "two"}, {"role": "user", "content": "three"}]}
`

func TestOwnPromptsAreSentAsWrittenHoweverTheFileWasSaved(t *testing.T) {
	for name, text := range map[string]string{
		"clean":           promptAndChat,
		"BOM and CRLF":    "\uFEFF" + strings.ReplaceAll(promptAndChat, "\n", "\r\n"),
		"UTF-16":          "\xff\xfe" + strings.Join(strings.Split(promptAndChat, ""), "\x00") + "\x00",
		"blank lines":     "\n" + strings.ReplaceAll(promptAndChat, "\n", "\n \n"),
		"a float":         strings.Replace(promptAndChat, ": 3,", ": 3.0,", 1),
		"a quoted number": strings.Replace(promptAndChat, ": 3,", `: "3",`, 1),
		"no last newline": strings.TrimSpace(promptAndChat),
	} {
		set, got := build(t, datasetOf(t, text), 0)
		if len(got) != 2 || !set.HasChats() || got[0].Text != "one" || got[0].Lengths != (Lengths{Counted: 3, Output: 3}) ||
			len(got[1].Messages) != 2 || got[1].Output != 7 || got[1].Words != 2 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestATemplateFormatsOwnChats(t *testing.T) {
	spec := datasetOf(t, promptAndChat)
	spec.ChatTemplate = true
	set, got := build(t, spec, 0)
	if set.HasChats() || got[1].Text != "<|user|>two<|end|><|user|>three<|end|>" || got[1].Counted != 12 {
		t.Errorf("got %+v", got[1])
	}
}

func TestOwnPromptsNeverComeAgainUnchanged(t *testing.T) {
	spec, seen := datasetOf(t, promptAndChat), map[string]bool{}
	for _, spec.Salt = range []string{"", "a", "b"} {
		for _, p := range withWarmups(t, spec, 6) {
			text := p.Text
			if p.Messages != nil {
				content, _ := p.Messages[0].Get("content")
				text = content.(string)
			}
			if seen[text] || !strings.HasSuffix(text, "one") && !strings.HasSuffix(text, "two") {
				t.Fatalf("%q came twice, or is not the user's", text)
			}
			seen[text] = true
		}
	}
}
