package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	// The second form is a password with a slash, which a port and a path must not be taken for.
	urlPassword = regexp.MustCompile(`://[^\s/:"'\[]*:(?:([^\s/"']+)|(\d*[^\d\s/@,;"'$][^\s@,"']*))@(sha256:)?`)
	// urlToken matches what may be a token in the place of a user's name.
	urlToken = regexp.MustCompile(`(?:https?|wss?|nats|rediss?)://([\w-]{12,})(?::|:x-oauth-basic)?@`)
	// webhookPath matches the paths by which chat services know who may post.
	webhookPath = regexp.MustCompile(`(?:hooks\.slack\.com/[a-z]+/|discord(?:app)?\.com/api/(?:v\d+/)?webhooks/|\.office\.com/webhook(?:b2)?/|hooks\.zapier\.com/hooks/` +
		`|/open-apis/bot/v2/hook/|api\.telegram\.org/bot)([^\s"'\\,;)]+)`)
	webhookHints = []string{"hook", "telegram"}

	// addressName matches the end of a name whose value is an address that may let its holder in.
	addressName = regexp.MustCompile(`(hook)(?: ur[li]| endpoint)?$|\b(dsn)$|\bconn(?:ection)? ?str(?:ing)?$`)
	hostAndPort = regexp.MustCompile(`^[\w.-]+:\d+$`)
)

// findInURLs returns the passwords and tokens that the URLs in text hold.
func findInURLs(text string) (found []Found) {
	if !strings.Contains(text, "://") {
		return nil
	}
	add := func(start, end int) {
		if !IsPlaceholder(text[start:end]) {
			found = append(found, Found{Value: text[start:end], Start: start})
		}
	}
	if strings.Contains(text, "@") {
		for _, m := range urlPassword.FindAllStringSubmatchIndex(text, -1) {
			if isDigest := m[6] >= 0; !isDigest {
				add(max(m[2], m[4]), max(m[3], m[5]))
			}
		}
		for _, m := range urlToken.FindAllStringSubmatchIndex(text, -1) {
			if looksRandom(text[m[2]:m[3]]) {
				add(m[2], m[3])
			}
		}
	}
	if containsAny(text, webhookHints) {
		for _, m := range webhookPath.FindAllStringSubmatchIndex(text, -1) {
			add(m[2], m[3])
		}
	}
	return found
}

// looksRandom tells a token from a name such as my-company or alerts.
func looksRandom(word string) bool {
	const shortest, longestWord = 8, 20
	if len(word) < shortest {
		return false
	}
	hasDigitOrCapital := strings.ContainsAny(word, "0123456789") || word[1:] != strings.ToLower(word[1:])
	return hasDigitOrCapital || len(word) > longestWord && !strings.ContainsAny(word, "-_")
}

// fitsAddressName reports whether name is that of a webhook, a DSN or a
// connection string, and if so, whether the whole of value is a credential.
func fitsAddressName(name, value string) (isAddress, fits bool) {
	m := addressName.FindStringSubmatch(strings.Join(wordsOf(name), " "))
	if m == nil {
		return false, false
	}
	u, err := url.Parse(value)
	isWeb := err == nil && strings.HasPrefix(u.Scheme, "http")
	switch isWebhook, isDSN := m[1] != "", m[2] != ""; {
	case isWebhook:
		return true, isWeb && slices.ContainsFunc(strings.Split(u.Path+"/"+u.RawQuery, "/"), looksRandom)
	case isDSN:
		return true, isWeb && u.User != nil
	}
	return true, !strings.Contains(value, "://") && !hostAndPort.MatchString(value) && !isPath(value)
}
