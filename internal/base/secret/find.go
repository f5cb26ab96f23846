package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A Found is a credential in a text.
type Found struct {
	// Name is the variable, flag or field that it is given to, as written. It is
	// empty for a URL's password, and for a token that is known by its shape.
	Name  string
	Value string
	// Word is the index of the word that holds it, for [FindInWords].
	Word int
	// Start is the offset of Value in the text or the word.
	Start int
	// maybeProse marks a plain word that may continue a sentence, as in "bad token: expired".
	maybeProse bool
}

func (f Found) end() int { return f.Start + len(f.Value) }

var (
	tokenShape = regexp.MustCompile(`\b(?:hf_[A-Za-z0-9]{30,}|gh[pousr]_[A-Za-z0-9]{30,}|gsk_[A-Za-z0-9]{30,}|github_pat_\w{30,}|(?:sk|glpat|nvapi|xox[abps])-[\w-]{20,}|A[KS]IA[0-9A-Z]{16}\b|AIza[\w-]{35}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+)` +
		`|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*`)
	tokenStarts = []string{"hf_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "sk_", "github_pat_", "sk-", "glpat-", "nvapi-", "xox", "AKIA", "ASIA", "AIza", "eyJ", "-----BEGIN"}
	// One of nameHints is in every name of a credential. It spares most words the slower test.
	nameHints = []string{"key", "token", "secret", "pass", "auth", "cred", "cookie", "pw", "pat", "sig", "jwt", "bearer", "hook", "dsn", "conn"}
	// assignment matches what stands between a name and its value, in a shell, JSON, YAML or Python.
	assignment = regexp.MustCompile(`^(?:\\*["'])?(=| = |: ?|,? +|,)(\[?\\*["'])?((?i:bearer|basic|token) +)?`)
	plainWord  = regexp.MustCompile(`^(?:[A-Z]?[a-z]{1,15}|[A-Z_]{1,24})(?:[-'][a-z]{1,12})*[.:!?]*$`)
)

// Find returns the credentials that text states, in order: the values in
// NAME=value, --flag value and "name": "value" whose names are those of
// credentials, the passwords and tokens in URLs and in calls of well-known
// programs, and tokens of well-known shapes.
func Find(text string) []Found {
	found := slices.Concat(findAssigned(text), findInURLs(text), findInCalls(text))
	if containsAny(text, tokenStarts) {
		for _, m := range tokenShape.FindAllStringIndex(text, -1) {
			found = append(found, Found{Value: text[m[0]:m[1]], Start: m[0]})
		}
	}
	return inOrder(found)
}

// inOrder sorts credentials by their place, and keeps the first of those that overlap.
func inOrder(found []Found) (apart []Found) {
	slices.SortStableFunc(found, func(a, b Found) int { return cmp.Or(a.Word-b.Word, a.Start-b.Start, b.end()-a.end()) })
	for _, f := range found {
		if last := len(apart) - 1; last < 0 || f.Word > apart[last].Word || f.Start >= apart[last].end() {
			apart = append(apart, f)
		}
	}
	return apart
}

// FindInWords is [Find] for the words of a command, where a flag's value may be
// the next word.
func FindInWords(words []string) []Found {
	var found []Found
	flag := ""
	for i, word := range words {
		name, value, assigned := strings.Cut(word, "=")
		switch {
		case flag != "" && !strings.HasPrefix(word, "-") && isNamed(flag, word):
			found = append(found, Found{Name: flag, Value: word, Word: i})
			if takesSeveral(flag) {
				continue
			}
		case assigned && isOneName(name) && isNamed(name, value):
			found = append(found, Found{Name: name, Value: value, Word: i, Start: len(name) + 1})
		default:
			for _, f := range Find(word) {
				f.Word = i
				found = append(found, f)
			}
		}
		flag = ""
		if strings.HasPrefix(word, "-") && isOneName(word) {
			flag = word
		}
	}
	return inOrder(append(found, findInCallWords(words)...))
}

// takesSeveral reports whether all words up to the next flag are this flag's values, as they are for vLLM's --api-key.
func takesSeveral(flag string) bool { return flag == "--api-key" || flag == "--api_key" }

func isOneName(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > 'z' || !isNameByte(byte(r)) })
}

func isNameByte(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' || c == '.' }

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func mayBeName(name string) bool { return containsAny(strings.ToLower(name), nameHints) }

func findAssigned(text string) []Found {
	var found []Found
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && isNameByte(text[end]) {
			end++
		}
		if end > start && end < len(text) && mayBeName(text[start:end]) {
			if f, ok := assignedAt(text, start, end); ok {
				found = append(found, f)
				end = f.end()
			}
		}
		start = end
	}
	return found
}

// assignedAt returns the credential that is given to the name text[start:end], if any.
func assignedAt(text string, start, end int) (Found, bool) {
	const longestAssignment = 64
	name := text[start:end]
	m := assignment.FindStringSubmatch(text[end:min(len(text), end+longestAssignment)])
	if m == nil {
		return Found{}, false
	}
	sign, quote := strings.TrimSpace(m[1]), m[2]
	inQuery := start > 0 && (text[start-1] == '?' || text[start-1] == '&') && sign == "="
	inPath := start > 0 && text[start-1] == '/'
	isFlag := name[0] == '-'
	switch {
	case inPath, sign == "," && (!isFlag || quote == ""), sign == "" && !isFlag && name != "Bearer":
		return Found{}, false
	case !IsName(name) && (!inQuery || !IsQueryName(name)):
		return Found{}, false
	}
	f := Found{Name: name, Start: end + len(m[0])}
	stops := " \t\r\n\"'`\\,;)}"
	switch {
	case quote != "":
		stops = "\r\n" + quote[len(quote)-1:]
	case inQuery:
		stops += "&#"
	}
	f.Value = text[f.Start:]
	if n := strings.IndexAny(f.Value, stops); n >= 0 {
		f.Value = strings.TrimRight(f.Value[:n], `\`)
	}
	if quote == "" && (f.Value == "" || strings.ContainsAny(f.Value[:1], "-[{(=:")) {
		return Found{}, false
	}
	f.maybeProse = m[1] != "=" && quote == "" && plainWord.MatchString(f.Value)
	return f, fitsName(name, f.Value) && (name != "Bearer" || !f.maybeProse)
}

// IsQueryName is [IsName] for a parameter in a URL's query, where more names hold credentials.
func IsQueryName(name string) bool {
	return IsName(name) || slices.Contains([]string{"key", "sig", "signature", "pass", "pwd"}, strings.ToLower(name))
}
