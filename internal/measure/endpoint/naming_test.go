package endpoint

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
)

func TestNamesOfOneModelAreToldFromOthers(t *testing.T) {
	const qwen = "Qwen/Qwen2.5-7B-Instruct"
	for _, tc := range []struct {
		a, b string
		same bool
	}{
		{"gpt-4o", "gpt-4o-2024-08-06", true},
		{"claude-3-5-sonnet-latest", "claude-3-5-sonnet-20241022", true},
		{qwen, "/models/qwen2.5-7b-instruct-q4_k_m-00001-of-00002.gguf", true},
		{qwen + "-FP8", `C:\llm\Qwen2.5-7B-Instruct-IQ4_XS.gguf`, true},
		{qwen, "/hub/models--Qwen--Qwen2.5-7B-Instruct/snapshots/" + strings.Repeat("a1", 20) + "/", true},
		{qwen, "qwen2.5:7b", true},
		{qwen, "/mnt/models/model.gguf", true},
		{qwen, "unknown", true},
		{"meta-llama/Meta-Llama-3.1-8B-Instruct", "accounts/fireworks/models/llama-v3p1-8b-instruct", true},
		{"nope", "m", false},
		{"gpt-4o", "gpt-4o-mini-2024-07-18", false},
		{"deepseek-ai/DeepSeek-R1", "DeepSeek-R1-Distill-Qwen-7B-Q4_K_M.gguf", false},
		{"nope", "/tmp/t.gguf", false},
		{qwen, "Qwen/Qwen2.5-72B-Instruct", false},
		{qwen, "Qwen/Qwen3-7B", false},
		{"meta-llama/Llama-3-8B", "meta-llama/Llama-3.1-8B", false},
		{"deepseek-ai/DeepSeek-R1", "deepseek-ai/DeepSeek-V3", false},
		{"gpt-4o-2024-05-13", "gpt-4o-2024-08-06", false},
	} {
		if MayBeSame(tc.a, tc.b) != tc.same || MayBeSame(tc.b, tc.a) != tc.same {
			t.Errorf("%s and %s: want %v", tc.a, tc.b, tc.same)
		}
	}
}

func FuzzANameMayBeItself(f *testing.F) {
	f.Add("org/Model-7B.Q4_K_M.gguf")
	f.Fuzz(func(t *testing.T, name string) {
		if !MayBeSame(name, name) {
			t.Errorf("%q differs from itself", name)
		}
	})
}

func TestAzureIsKnownByItsAddress(t *testing.T) {
	for base, want := range map[string]bool{
		"https://a.openai.azure.com/openai/v1":                   true,
		"http://127.0.0.1/openai/deployments/a/chat/completions": true,
		"http://127.0.0.1/v1?api-version=1":                      true,
		"http://127.0.0.1/openai/v1":                             false,
	} {
		if got := (Server{BaseURL: base}).isAzure(""); got != want {
			t.Errorf("%s: got %v", base, got)
		}
	}
}

func TestAnExtraBodyCannotReplaceTheLabel(t *testing.T) {
	for body, refused := range map[string]bool{
		`{"model":"other"}`: true, `{"Model":"other"}`: true, `{"model":null}`: true, `{"prompt":"a"}`: true, `{"messages":[]}`: true,
		`{"stream":false}`: true, `{"stream":null}`: true, `{"n":2}`: true, `{"best_of":4}`: true, `{"lora_path":"a"}`: true,
		`{"n":1,"best_of":null,"stream":true,"top_k":5}`: false,
	} {
		var extra ordered.Object
		if err := extra.UnmarshalJSON([]byte(body)); err != nil {
			t.Fatal(err)
		}
		if err := CheckExtraBody(extra); (err != nil) != refused {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestAClosedPortIsNotBlamedOnTheModel(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	_, _, err := Server{BaseURL: closed.URL}.AssumeModel(t.Context(), "")
	if fix := diag.Fix(err); !strings.Contains(fix, "check that the server is running") {
		t.Errorf("%v has the fix %q", err, fix)
	}
}
