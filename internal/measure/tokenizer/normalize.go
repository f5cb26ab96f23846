package tokenizer

import "strings"

type normalizer func(string) string

func applyAll(normalizers []normalizer, text string) string {
	for _, normalize := range normalizers {
		text = normalize(text)
	}
	return text
}

func newNormalizer(p part) (normalizer, error) {
	switch p.Type {
	case "NFC":
		return nfc, nil
	case "Prepend":
		return func(text string) string {
			if text == "" {
				return ""
			}
			return p.Prepend + text
		}, nil
	case "Replace":
		if p.Pattern.String == "" {
			return nil, unsupported("the normalizer Replace with a regular expression")
		}
		return func(text string) string { return strings.ReplaceAll(text, p.Pattern.String, p.Content) }, nil
	}
	return nil, unsupported("the normalizer %.40q", p.Type)
}
