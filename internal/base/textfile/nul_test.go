package textfile

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAStreamOfUnmarkedUTF16IsNamed(t *testing.T) {
	for text, want := range map[string]error{"{\x00}\x00": ErrNUL, "\x00{\x00}": ErrNUL, "\xff\xfe{\x00}\x00": nil, "{}\n\x00\x00": nil} {
		if _, err := io.ReadAll(iotest.OneByteReader(NewReader(strings.NewReader(text)))); !errors.Is(err, want) {
			t.Errorf("%q gives %v, want %v", text, err, want)
		}
	}
}
