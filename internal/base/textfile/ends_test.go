package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func FuzzEachLineEndBecomesOneLF(f *testing.F) {
	for _, text := range []string{"", "\r", "a\r\r\nb\n\rc\r\n", strings.Repeat("ab\r", 5000), strings.Repeat("a\r\n", 5000)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got, err := io.ReadAll(WithLF(r)); err != nil || string(got) != want {
				t.Errorf("%.40q gave %.40q, %v", text, got, err)
			}
		}
	})
}
