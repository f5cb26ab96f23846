package secret

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// know makes values the only ones that the process knows, until the test ends.
func know(t *testing.T, values ...string) {
	old := known.Swap(nil)
	t.Cleanup(func() { known.Store(old) })
	Add(values...)
}

func TestIsName(t *testing.T) {
	for name := range strings.FieldsSeq(`S3_SECRET_KEY PGPASSWORD --api-key X-Api-Key HF_TOKEN HUGGING_FACE_HUB_TOKEN --hf-token AWS_ACCESS_KEY_ID
		AWS_SESSION_TOKEN VLLM_API_KEY apiKey accessToken api_keys Authorization Cookie MYSQL_PWD DB_PASS REDISCLI_AUTH --requirepass TOGETHER_KEY
		DB_PASSWORD_PROD HF_TOKEN_2 --admin-api-key --ssl-keyfile-password Ocp-Apim-Subscription-Key client_secret GITHUB_PAT token`) {
		if !IsName(name) || !mayBeName(name) {
			t.Errorf("%s is not taken for a credential", name)
		}
	}
	for name := range strings.FieldsSeq(`max-tokens tokenizer TOKENIZERS_PARALLELISM SGLANG_SIMULATE_ACC_TOKEN_MODE X-SMG-Routing-Key X-Dynamo-Session-ID
		--long-prefill-token-threshold joules_per_output_token eos_token HF_TOKEN_PATH --token-file HF_HUB_DISABLE_IMPLICIT_TOKEN --ssl-keyfile key config_key
		PWD OLDPWD SSH_AUTH_SOCK secrets VLLM_ENABLE_PREGRAD_PASSES pass_config --api-key-header time_to_first_token author PATH secretKeyRef SGLANG_LOG_DECODE_GRAPH_KEY`) {
		if IsName(name) {
			t.Errorf("%s is taken for a credential", name)
		}
	}
}

func TestIs(t *testing.T) {
	for _, tc := range []struct {
		name, value string
		want        bool
	}{
		{"PGPASSWORD", "abc", true},
		{"PGPASSWORD", "1234", true},
		{"CACHE_URL", "redis://:pw@cache:6379", true},
		{"EXTRA", "--api-key abc", true},
		{"--config", `{"s3": {"secret_key": "abc"}}`, true},
		{"ANYTHING", "hf_" + strings.Repeat("a", 34), true},
		{"--api-key", "EMPTY", false},
		{"HF_TOKEN", "${HF_TOKEN}", false},
		{"Authorization", "Bearer $KEY", false},
		{"CACHE_URL", "redis://:${PASSWORD}@cache:6379", false},
		{"GOOGLE_APPLICATION_CREDENTIALS", "/etc/gcp.json", false},
		{"SOME_TOKEN", "4096", false},
		{"IMAGE", "docker://ubuntu:24.04@sha256:abcd", false},
		{"URL", "http://hub:8080/org/model@main", false},
	} {
		if got := Is(tc.name, tc.value); got != tc.want {
			t.Errorf("Is(%q, %q) = %v", tc.name, tc.value, got)
		}
	}
}

func TestFindInWords(t *testing.T) {
	var got [][2]string
	words := []string{"env", "HF_TOKEN=a b", "serve", "--api-key", "one", "two", "--max-tokens", "5", "--hf-token", "--url=s3://u:p/w@h", "--password", "pw", "model"}
	for _, f := range FindInWords(words) {
		got = append(got, [2]string{f.Name, words[f.Word][f.Start:f.end()]})
	}
	want := [][2]string{{"HF_TOKEN", "a b"}, {"--api-key", "one"}, {"--api-key", "two"}, {"", "p/w"}, {"--password", "pw"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestHide(t *testing.T) {
	const awkward = `p4ss "w/rd"&<é>`
	know(t, awkward, "tiger", "EMPTY", "1", "4096")
	quoted, _ := json.Marshal(awkward)
	twice, _ := json.Marshal(string(quoted))
	for text, want := range map[string]string{
		"got " + awkward + ".":                        "got [secret].",
		string(quoted):                                `"[secret]"`,
		string(twice):                                 `"\"[secret]\""`,
		"/x?q=" + url.QueryEscape(awkward):            "/x?q=[secret]",
		"bad login tiger. tigers, org/tiger-7b":       "bad login [secret]. tigers, org/tiger-7b",
		"args: {'api_key': ['abc'], 'port': 1}":       "args: {'api_key': ['[secret]'], 'port': 1}",
		"Args(api_key='abc', hf_token=None)":          "Args(api_key='[secret]', hf_token=None)",
		"Authorization: Bearer abc123":                "Authorization: Bearer [secret]",
		"sent Bearer abc123 twice":                    "sent Bearer [secret] twice",
		"GET /v1?key=abc&n=1 to https://me:pw@host/x": "GET /v1?key=[secret]&n=1 to https://me:[secret]@host/x",
		`['serve', '--api-key', 'abc']`:               `['serve', '--api-key', '[secret]']`,
	} {
		if got := Hide(text); got != want || Hide(got) != got {
			t.Errorf("Hide(%q) = %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{
		"EMPTY 1 4096 tokens", "invalid token: expired", "pass --api-key to the server", "export HF_TOKEN=...", "eos_token='</s>' max_tokens=5",
		"open /run/secret: permission denied", "a Bearer token is needed", `-e HF_TOKEN="$HF_TOKEN"`, "time per token: 12.5",
	} {
		if got := Hide(text); got != text {
			t.Errorf("Hide(%q) = %q", text, got)
		}
	}
}

func TestHideJSON(t *testing.T) {
	know(t, "h100", "12345678")
	const before = `{"hw": "h100", "h100": 12345678, "x": NaN, "launch": {"command": ["s", "--api-key", "k", "--n", "2"], "secrets": ["HF_TOKEN"],
		"env": {"PGPASSWORD": "Str0ngValue", "N": "1"}}, "reason": "login Str0ngValue or 12345678 failed\n"}`
	const after = `{"hw": "h100", "h100": 12345678, "x": NaN, "launch": {"command": ["s", "--api-key", "[secret]", "--n", "2"], "secrets": ["HF_TOKEN"],
		"env": {"PGPASSWORD": "[secret]", "N": "1"}}, "reason": "login [secret] or [secret] failed\n"}`
	if diff := cmp.Diff(after, string(HideJSON([]byte(before)))); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(strings.Replace(before, "or 12345678", "or [secret]", 1), string(HideKnownInJSON([]byte(before)))); diff != "" {
		t.Error(diff)
	}
}

func TestWritersHideWhatIsSplit(t *testing.T) {
	know(t, "Str0ngValue", "tiger")
	const text = "a Str0ngValue, tiger\nAPI_KEY=abc Str0ng"
	for size := 1; size <= len(text); size++ {
		var data, log bytes.Buffer
		for _, w := range []*Writer{NewWriter(&data), NewLogWriter(&log)} {
			for at := 0; at < len(text); at += size {
				_, _ = w.Write([]byte(text[at:min(at+size, len(text))]))
			}
			_ = w.Flush()
		}
		if data.String() != "a [secret], tiger\nAPI_KEY=abc Str0ng" || log.String() != "a [secret], [secret]\nAPI_KEY=[secret] Str0ng" {
			t.Fatalf("in pieces of %d: data %q, log %q", size, &data, &log)
		}
	}
}

func TestAdd(t *testing.T) {
	know(t)
	t.Setenv("OPENAI_API_KEY", "value001")
	t.Setenv("HUGGING_FACE_HUB_TOKEN", "value002")
	t.Setenv("SOME_PROXY", "http://me:value003@proxy.example")
	t.Setenv("DECLARED", "value004")
	t.Setenv("PLAIN", "value100")
	AddEnvironment()
	AddVariables("DECLARED")
	AddURL("https://host.example/v1?key=value005&version=value101")
	AddHeader(map[string][]string{"Authorization": {"Bearer value006"}, "Cookie": {"a=value007; b=1"}, "X-Routing-Key": {"value102"}})
	AddJSON([]byte(`{"auth": {"api_key": "value008"}, "user": "value103"}`))
	got := Hide("value001 value002 value003 value004 value005 value006 value007 value008 value100 value101 value102 value103")
	if want := strings.Repeat(Mark+" ", 8) + "value100 value101 value102 value103"; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzHideJSON(f *testing.F) {
	f.Add(`{"api_key": "a\"b", "n": [1, "--token", "x=1 PASSWORD='a' s://u:p@h"]}`, `a"b`)
	f.Fuzz(func(t *testing.T, text, value string) {
		s := new(Set).With(value)
		s.Hide(text)
		if hidden := s.HideJSON([]byte(text)); json.Valid([]byte(text)) && !json.Valid(hidden) {
			t.Errorf("%q became %q", text, hidden)
		}
	})
}
