package fidelity

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// HashText stands for a reply's text. It leaves out the spacing at its ends, and the
// part of a character that a limit may leave there, since engines differ in both.
func HashText(text string) string {
	sum := sha256.Sum256([]byte(strings.Trim(text, " \t\r\n\ufffd")))
	return hex.EncodeToString(sum[:6])
}

// otherTexts counts the replies that have the same tokens on both sides, and those of them
// whose text is not the same. A detokenizer or a parser can spoil the text of right tokens.
func otherTexts(r, reference *Recording) (other, sameTokens int) {
	for pass := range Passes {
		for id := range min(len(r.Texts[pass]), len(reference.Texts[pass])) {
			a, b := r.Replies[pass][id], reference.Replies[pass][id]
			if len(a) == 0 || !slices.EqualFunc(a, b, func(a, b Step) bool { return a.Token == b.Token }) {
				continue
			}
			sameTokens++
			if r.Texts[pass][id] != reference.Texts[pass][id] {
				other++
			}
		}
	}
	return other, sameTokens
}
