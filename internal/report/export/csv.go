// Package export writes results as files for other programs.
//
// Its CSV is safe to open in a spreadsheet: text that would start a formula has
// an apostrophe put before it. A missing value is an empty cell, never zero.
package export

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// WriteCSV writes rows of strings, booleans, numbers and nils.
func WriteCSV(w io.Writer, rows [][]any) error {
	out := csv.NewWriter(w)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = cell(value)
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func cell(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case int, int64, bool:
		return fmt.Sprint(v)
	}
	return inert(fmt.Sprint(value))
}

// inert also guards the text after a semicolon or a comma, since a spreadsheet
// may be set to split at the one and ignore the quotes. Controls become spaces.
func inert(text string) string {
	var out strings.Builder
	atStart := true
	for _, r := range text {
		if unicode.IsControl(r) {
			r = ' '
		}
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			out.WriteByte('\'')
		}
		out.WriteRune(r)
		atStart = r == ';' || r == ',' || atStart && (unicode.IsSpace(r) || r == '"')
	}
	return out.String()
}
