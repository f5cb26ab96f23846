// Package secret says what a credential is, and keeps credentials out of what
// is written.
//
// A credential is recognized in two ways. Its form gives it away: a name such
// as PGPASSWORD, the password of a URL, or the shape of a well-known token
// ([IsName], [Find]). Or this process knows the value, because it was given it
// as a secret ([Add] and its relatives).
//
// A known value is hidden wherever it occurs only if it cannot occur by chance.
// A short value or a plain word is hidden in messages alone, and there only as
// a whole word, so that a key of "h100" or "1" changes no label and no figure.
package secret

import (
	"regexp"
	"slices"
	"strings"
)

// Mark stands where a credential was.
const Mark = "[secret]"

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	nameWord = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	// credentialWords matches the words of a name, joined by spaces, wherever they stand in it.
	credentialWords = regexp.MustCompile(`(password|passwd|passphrase|secret|\bcredentials?|\bcreds|(api|access|secret|private) ?keys?|(hf|hub|api|auth|access|bearer|refresh) ?token|(require|ssh|pg)pass|masterauth)\b`)
	// A name that ends in one of these describes a credential, as in HF_TOKEN_PATH.
	describingWords = wordSet(`file files path dir name names header headers env var variable ref url uri endpoint type mode method provider
		helper command cmd source store backend enabled disabled required timeout ttl expiry length len size count limit prefix stdin arn`)
	// A name that holds one of these is a switch or a quantity.
	settingWords = wordSet(`enable disable use no skip allow require return max min num per`)
	// A token after one of these is a model's.
	modelTokenWords = wordSet(`eos bos eot eod pad unk mask sep cls stop start end begin first second last next new each every single multi one by to of inter
		input output prompt completion generated special image video audio vision draft speculative spec bonus think thinking reasoning tool call decode prefill target verify`)
	// A key after one of these is a credential, and one after a word of lookupKeyWords is not.
	credentialKeyWords = wordSet(`auth authentication authorization license licence master admin account encryption signing subscription app application client service shared sas hmac openai anthropic wandb ngc`)
	lookupKeyWords     = wordSet(`routing route router cache config sort partition shard hash public pub primary group index lookup label metric idempotency affinity session sticky prefix object text prompt input output gpg graph`)
)

// IsName reports whether a variable, flag, header or field of this name holds a
// credential: S3_SECRET_KEY, PGPASSWORD, --api-key and X-Api-Key do, and
// max-tokens, eos_token, HF_TOKEN_PATH and X-Routing-Key do not.
func IsName(name string) bool {
	words := wordsOf(name)
	if addressName.MatchString(strings.Join(words, " ")) {
		return true
	}
	if len(words) == 0 || describingWords[words[len(words)-1]] || slices.ContainsFunc(words, func(w string) bool { return settingWords[w] }) {
		return false
	}
	if credentialWords.MatchString(strings.Join(words, " ")) {
		return true
	}
	last, before := words[len(words)-1], ""
	if len(words) > 1 {
		before = words[len(words)-2]
	}
	// Variables and headers call credentials by the name of any service, as in TOGETHER_KEY.
	ofService := before != "" && (name == strings.ToUpper(name) || words[0] == "x")
	switch last {
	case "token":
		return !modelTokenWords[before]
	case "key":
		return credentialKeyWords[before] || ofService && !lookupKeyWords[before]
	case "pass", "pat", "pw", "signature":
		return ofService
	case "pwd":
		return before != "" && before != "old"
	case "auth", "authorization", "cookie", "jwt", "bearer":
		return true
	}
	return false
}

// FieldName returns the name by which an object's field is judged. A field called
// "key" says too little alone, so it gains its object's name: authentication.key.
func FieldName(object, field string) string {
	if object != "" && strings.EqualFold(field, "key") {
		return object + ".key"
	}
	return field
}

func wordsOf(name string) []string {
	words := nameWord.FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

var (
	placeholders = wordSet(`empty none null nil unset unused dummy placeholder redacted not-needed not_needed no-key sk-no-key-required n/a na true false yes no on off 0 1`)
	// standIn matches a reference to a variable, and what people write in place of a value.
	standIn = regexp.MustCompile(`^(\$[A-Z_][A-Z0-9_]*|.*\$[{(].*|<.*>?|[*.xX…-]*|\[secret\]?)$`)
	scheme  = regexp.MustCompile(`^(?i:bearer|basic|token) +`)
	number  = regexp.MustCompile(`^[-+]?[\d.,]+$`)
	path    = regexp.MustCompile(`^(~|\.{0,2})/[\w./-]*$`)
)

// IsPlaceholder reports whether value only stands in for a credential: it is
// empty, a word such as EMPTY, a switch such as 1 or true, or a reference such
// as ${HF_TOKEN}.
func IsPlaceholder(value string) bool {
	value = scheme.ReplaceAllString(strings.TrimSpace(value), "")
	return placeholders[strings.ToLower(value)] || standIn.MatchString(value)
}

// Is reports whether giving this value to a variable, flag, header or field of
// this name states a credential, by the name or by anything in the value.
func Is(name, value string) bool {
	return isNamed(name, value) || len(Find(value)) > 0
}

// isNamed reports whether the name makes the whole value a credential.
func isNamed(name, value string) bool {
	return IsName(name) && fitsName(name, value)
}

// fitsName reports whether value may be the credential that its name promises.
func fitsName(name, value string) bool {
	const shortestNumericToken = 6
	switch isAddress, fits := fitsAddressName(name, value); {
	case IsPlaceholder(value):
		return false
	case isAddress:
		return fits
	case strings.HasSuffix(strings.ToLower(name), "token") && number.MatchString(value):
		return len(value) >= shortestNumericToken && !strings.Contains(value, ".")
	}
	return !isPath(value)
}

// isPath tells a file, as in GOOGLE_APPLICATION_CREDENTIALS, from a key in base64
// that starts with a slash.
func isPath(value string) bool {
	return path.MatchString(value) && (strings.ContainsAny(value, "._-") || value == strings.ToLower(value) || strings.Count(value, "/") > 3)
}
