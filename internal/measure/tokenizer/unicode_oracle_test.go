//go:build upstream

package tokenizer

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/tokenizer/pattern"
)

func TestClassesAgreeWithTokenizers(t *testing.T) {
	all := everyCharacter()
	classes := strings.Fields(`\s \d \p{L} \p{Lu} \p{Ll} \p{Lt} \p{Lm} \p{Lo} \p{M} \p{N} \p{P} \p{S} \p{Han} (?i:[sdmtlver])`)
	var want []string
	python(t, `
from tokenizers import Regex, pre_tokenizers
answer = ["".join(s for s, _ in pre_tokenizers.Split(Regex(c + "+"), "removed", True).pre_tokenize_str(ask["Text"])) for c in ask["Classes"]]`,
		map[string]any{"Text": all, "Classes": classes}, &want)
	for i, class := range classes {
		p, err := pattern.Compile(class)
		if err != nil {
			t.Fatal(err)
		}
		members := map[rune]bool{}
		for _, r := range want[i] {
			members[r] = true
		}
		var wrong []rune
		for _, r := range all {
			if start, _ := p.Find(string(r)); (start == 0) != members[r] {
				wrong = append(wrong, r)
			}
		}
		if len(wrong) > 0 {
			t.Errorf("%s differs on %d characters, such as %U", class, len(wrong), wrong[:min(8, len(wrong))])
		}
	}
}

func TestNFCAgreesWithTokenizers(t *testing.T) {
	var texts []string
	for _, r := range everyCharacter() {
		if r < 0x20000 || r >= 0x2F800 && r < 0x30000 {
			texts = append(texts, string(r), string(r)+"\u0301", "a\u0301"+string(r)+"\u0316")
		}
	}
	texts = append(texts, "e"+strings.Repeat("\u0316\u0301\u0334", 30), "\u034F"+strings.Repeat("\u0301", 70), "\U00011935\U00011930")
	texts = append(texts, awkwardTexts(3000)...)
	var want []string
	python(t, "from tokenizers import normalizers\nanswer = list(map(normalizers.NFC().normalize_str, ask))", texts, &want)
	var wrong []string
	for i, text := range texts {
		if nfc(text) != want[i] {
			wrong = append(wrong, text)
		}
	}
	if len(wrong) > 0 {
		t.Errorf("%d of %d differ: %+.9q", len(wrong), len(texts), wrong[:min(12, len(wrong))])
	}
}
