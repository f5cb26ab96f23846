package saved

import "testing"

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"":                     "",
		"a":                    "a",
		"\uFEFF":               "",
		"\uFEFFa\r\n\r\nb\r\n": "a\n\nb\n",
		"a\uFEFF\rb":           "a\uFEFF\rb",
	} {
		if a, b := Text(in), Text([]byte(in)); a != want || b != want {
			t.Errorf("Text(%q) = %q and, of bytes, %q; want %q", in, a, b, want)
		}
	}
}
