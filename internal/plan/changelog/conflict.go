package changelog

import (
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// marker returns the character of git's conflict marker on a line, or 0.
func marker(line string) byte {
	const size = 7
	if len(line) <= size || !strings.ContainsAny(line[:1], "<|=>") || strings.Trim(line[:size], line[:1]) != "" {
		return 0
	}
	return line[0]
}

// conflictFault reports the first conflict marker of a file, or is nil.
func conflictFault(f *file, runFix string) (faults diag.List) {
	if i := strings.Index("\n"+f.text, "\n<<<<<<<"); i >= 0 {
		faults.Add(f.placeAt(f.text, i), ruleBadYAML, "this merge conflict is not resolved", runFix)
	}
	return faults
}

// sides returns the two files that a conflicted one stands for, or f alone.
// The working file is read, not the index, so that edits made since the merge
// stopped are kept and a rebase or a stash is no special case. Each side keeps
// the file's line numbers.
func sides(f *file) []*file {
	if conflictFault(f, "") == nil {
		return []*file{f}
	}
	var texts [2]strings.Builder
	var numbers [2][]int
	within, number := byte('>'), 0
	for line := range strings.Lines(f.text) {
		number++
		if m := marker(line); m == '<' || m != 0 && within != '>' {
			within = m
			continue
		}
		for side, part := range []byte{'<', '='} {
			if within == part || within == '>' {
				texts[side].WriteString(line)
				numbers[side] = append(numbers[side], number)
			}
		}
	}
	var both []*file
	for side := range texts {
		s := newFile(f.name, texts[side].String())
		for _, b := range s.blocks {
			b.line = numbers[side][b.line-1]
		}
		both = append(both, s)
	}
	return both
}
