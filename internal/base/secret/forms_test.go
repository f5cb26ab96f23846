package secret

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestCredentialsInAddressesAndCalls(t *testing.T) {
	know(t)
	const hex = "0123456789abcdef0123456789abcdef01234567"
	// Each text has its credential between ‹ and ›, or has none.
	for _, marked := range []string{
		"SENTRY_DSN=‹https://TOKEN@host.example/1›", "git clone https://‹" + hex + "›@host.example/r.git", "git+https://‹" + hex + "›:@host.example",
		"ALERT_WEBHOOK_URL=‹https://chat.example/hooks/a8f3k2m9x1›", "post to https://hooks.slack.com/services/‹T0/B0/abc› now", "https://discord.com/api/webhooks/‹1/abc›",
		"connection_string=‹opensesame›", "curl -u me:‹password› http://host.example && serve", `curl -s -H "A: b; c" --user 'me:‹two words›' x`, "/usr/bin/curl -sume:‹pw› x",
		"redis-cli -h cache -a ‹password› ping", "mysql -u root -p‹password› db", "sshpass -p '‹pass word›' ssh -p 22 host", "docker login -u me -p ‹password› registry.example",

		"ssh://git@host/r.git", "postgres://user@host/db", "DB_DSN=postgres://user@host/db", "CONNECTION_STRING=postgres://user@host", "connection_string=cache:6379",
		"https://my-company-name@host.example/r.git", "docker://vllm-openai-cu129@sha256:abcd", "WEBHOOK_URL=http://alerts:9000/notify", "WEBHOOK_URL=${secrets.HOOK}", "PRE_HOOK=setup2024.sh",
		"curl -u me:$PASSWORD x", `curl -u "me:${secrets.PW}" x`, "curl -u me http://host:8000", "curl x; docker run -u 1000:1000 image", "curl x && python -u a:b",
		"redis-cli -a ${secrets.PW} ping", `redis-cli -a "$(cat file)"`, "redis-cli ping | grep -a PONG", "mysql -p db", "sshpass -e ssh -p 22 host", "docker run -p 80:80 image",
	} {
		text, want := strings.NewReplacer("‹", "", "›", "").Replace(marked), marked
		if before, rest, has := strings.Cut(marked, "‹"); has {
			_, after, _ := strings.Cut(rest, "›")
			want = before + Mark + after
		}
		if got := Hide(text); got != want || Is("", text) != (want != text) || Is("", want) {
			t.Errorf("Hide(%q) = %q, want %q", text, got, want)
		}
	}
	words := []string{"curl", "-u", "me:password", "http://host.example"}
	if found := FindInWords(words); len(found) != 1 || words[found[0].Word][found[0].Start:] != "password" {
		t.Errorf("in the words of a call: %+v", found)
	}
}

func TestAKeyIsNamedByItsObject(t *testing.T) {
	const text = `{"authentication": {"scope": {}, "key": "KEY"}, "sort": {"key": "name"}, "key": "config"}`
	if got := string(new(Set).HideJSON([]byte(text))); got != strings.Replace(text, "KEY", Mark, 1) {
		t.Errorf("got %s", got)
	}
}

func TestAKnownValueIsHiddenInBase64(t *testing.T) {
	for _, value := range []string{"Str0ng?Value>>~", "hunter", strings.Repeat("Long0", 30)} {
		know(t, value)
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			for _, text := range []string{value, value + "\n", "me:" + value, "bob:" + value, "user:" + value, `{"a":"` + value + `"}`} {
				encoded := encoding.EncodeToString([]byte(text))
				rest := strings.Replace(Hide(encoded), Mark, "", 1)
				if len(rest) > len(encoded)-len(value) {
					t.Errorf("%q in base64 became %q", text, Hide(encoded))
				}
			}
		}
	}
}

func FuzzFindInWords(f *testing.F) {
	f.Add("curl\x00-u\x00me:pw\x00sh -c redis-cli -a 'a b'")
	f.Fuzz(func(t *testing.T, text string) {
		words := strings.Split(text, "\x00")
		for _, found := range FindInWords(words) {
			if words[found.Word][found.Start:found.end()] != found.Value {
				t.Errorf("%+v is not in %q", found, words)
			}
		}
	})
}
