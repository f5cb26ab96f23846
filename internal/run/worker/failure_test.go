package worker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLogTailLeadsWithTheFirstError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log := "starting\nRuntimeError: CUDA out of memory\n" + strings.Repeat("  frame\n\n", 100) + "10%\r50%\r100%\r\n" + strings.Repeat("x", 5000) + "\xff"
	if err := os.WriteFile(path, []byte(log), 0o644); err != nil {
		t.Fatal(err)
	}
	tail := LogTail(path)
	if n := len(tail); n != tailLines+2 || tail[0] != "RuntimeError: CUDA out of memory" || tail[n-2] != "100%" || len(tail[n-1]) > 500 {
		t.Errorf("got %q", tail)
	}
}
