package tokenizer

import (
	"slices"
	"strings"
	"unicode"
)

// An addedToken is matched as text, ahead of the model.
type addedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"`
	LStrip     bool   `json:"lstrip"` // it swallows the spaces before it
	RStrip     bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"`
}

// addedTokens finds added tokens in text, leftmost and then longest.
type addedTokens struct {
	byText map[string]addedToken
	// lengths has, for each first byte, the lengths of its tokens, rising.
	lengths [256][]int
}

func (a *addedTokens) add(token addedToken) {
	if token.Content == "" {
		return
	}
	if a.byText == nil {
		a.byText = map[string]addedToken{}
	}
	a.byText[token.Content] = token
	lengths := &a.lengths[token.Content[0]]
	if i, found := slices.BinarySearch(*lengths, len(token.Content)); !found {
		*lengths = slices.Insert(*lengths, i, len(token.Content))
	}
}

// cut reports, in order, the added tokens of text and the parts between them.
func (a *addedTokens) cut(text string, onToken func(int32), onText func(string)) {
	done := 0
	for i := 0; i < len(text) && a.byText != nil; i++ {
		if a.lengths[text[i]] == nil {
			continue
		}
		token, ok := a.longest(text[i:])
		if !ok {
			continue
		}
		before := text[min(done, i):i]
		if token.LStrip {
			before = strings.TrimRightFunc(before, unicode.IsSpace)
		}
		if before != "" {
			onText(before)
		}
		onToken(token.ID)
		done = i + len(token.Content)
		i = done - 1
		if token.RStrip {
			done = len(text) - len(strings.TrimLeftFunc(text[done:], unicode.IsSpace))
		}
	}
	if done < len(text) {
		onText(text[done:])
	}
}

func (a *addedTokens) longest(text string) (addedToken, bool) {
	for _, n := range slices.Backward(a.lengths[text[0]]) {
		if n > len(text) {
			continue
		}
		if token, ok := a.byText[text[:n]]; ok {
			return token, true
		}
	}
	return addedToken{}, false
}
