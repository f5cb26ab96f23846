package testbed

import (
	"os"
	"path/filepath"
	"testing"
)

// Tokenizer returns the folder of a real tokenizer, such as "gpt2", or skips the test.
func Tokenizer(tb testing.TB, name string) string {
	tb.Helper()
	dir := os.Getenv("INFERSWEEP_TOKENIZERS")
	if dir == "" {
		tb.Skip("needs real tokenizers in the folder INFERSWEEP_TOKENIZERS")
	}
	return filepath.Join(dir, name)
}
