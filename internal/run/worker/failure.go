package worker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
)

// A failure is why a job failed.
type failure struct {
	model.Reason
	log     string // the file whose end explains it
	machine bool
}

func (f *failure) Error() string { return f.Message }

func fail(code, fix, format string, args ...any) *failure {
	return &failure{Reason: model.Reason{Code: code, Message: fmt.Sprintf(format, args...), Fix: fix}}
}

// asFailure gives any error a code.
func asFailure(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fail("disk-full", "free some space, and resume the run", "%v", err)
	}
	return fail("worker-error", diag.Fix(err), "%v", err)
}

const tailLines = 15

var errorLine = regexp.MustCompile(`(?i)(error\b|exception\b|fatal|panic:|out of memory|segmentation fault)`)

// Errors returns the lines of a log's tail that speak of an error, or with none its last.
func Errors(tail []string) []string {
	if lines := slices.DeleteFunc(slices.Clone(tail), func(line string) bool { return !errorLine.MatchString(line) }); len(lines) > 0 {
		return lines
	}
	return tail[max(0, len(tail)-1):]
}

// LogTail returns the last lines of a log. An engine's first error is often far
// above them, behind a stack trace for each GPU, so that line leads.
func LogTail(path string) []string {
	const window, longest = 256 << 10, 400
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-window, io.SeekEnd) // a shorter file is read from its start
	data, _ := io.ReadAll(io.LimitReader(file, window))
	var lines []string
	for line := range strings.Lines(string(data)) {
		// A progress bar redraws its line after each carriage return.
		line = strings.TrimRight(line, " \t\r\n")
		line = strings.ToValidUTF8(line[strings.LastIndexByte(line, '\r')+1:], "\uFFFD")
		if runes := []rune(line); len(runes) > longest {
			line = string(runes[:longest]) + "…"
		}
		if line != "" {
			lines = append(lines, line)
		}
	}
	cut := max(0, len(lines)-tailLines)
	if first := slices.IndexFunc(lines[:cut], errorLine.MatchString); first >= 0 {
		return append([]string{lines[first], "…"}, lines[cut:]...)
	}
	return lines[cut:]
}
