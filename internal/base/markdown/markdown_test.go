package markdown

import "testing"

func TestEscape(t *testing.T) {
	for _, tc := range []struct{ name, text, want string }{
		{"plain text is unchanged", "tp 8, conc 64 (fp8)", "tp 8, conc 64 (fp8)"},
		{"emphasis and code", "*a* _b_ ~c~ `d` $e$", "\\*a\\* \\_b\\_ \\~c\\~ \\`d\\` \\$e\\$"},
		{"a backslash cannot undo an escape", `\*`, `\\\*`},
		{"a link", "[a](b)", `\[a\](b)`},
		{"HTML and entities", "<b>&lt;", "&lt;b&gt;&amp;lt;"},
		{"a mention and an issue", "@ann #12", "@&#8288;ann #&#8288;12"},
		{"bare addresses", "https://www.example.com", "https:&#8288;//www&#8288;.example.com"},
	} {
		if got := Escape(tc.text); got != tc.want {
			t.Errorf("%s: Escape(%q) = %q, want %q", tc.name, tc.text, got, tc.want)
		}
	}
}

func TestNoCellEndsItselfOrItsRow(t *testing.T) {
	const want = `| a\|b |  | c␊d |` + "\n"
	if got := Row([]string{"a|b", "", "c\nd"}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
