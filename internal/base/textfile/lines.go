package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
)

// maxLineSize is the most bytes in one line of a JSON Lines file.
const maxLineSize = 64 << 20

// EachLine calls visit with every line of the text file r that is not blank,
// less its line end. The line is valid only during the call. An error
// gains the file's name and the line's number.
func EachLine(name string, r io.Reader, visit func(line []byte) error) error {
	lines := bufio.NewScanner(NewReader(r))
	lines.Buffer(make([]byte, 64<<10), maxLineSize)
	number := 0
	for lines.Scan() {
		number++
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if err := visit(line); err != nil {
			return fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s:%d: %w", name, number+1, err)
	}
	return nil
}
