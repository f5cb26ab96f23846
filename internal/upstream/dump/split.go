package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// An Item is a JSON value and the line that it starts on.
type Item struct {
	json.RawMessage
	Line int
}

var stringOrNotFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// Split returns the items of a JSON array, or the one or more objects that stand
// in place of it. Python's NaN and Infinity read as null. An error comes with its line.
func Split(data []byte) (items []Item, line int, err error) {
	if bytes.Contains(data, []byte("NaN")) || bytes.Contains(data, []byte("Infinity")) {
		data = stringOrNotFinite.ReplaceAllFunc(data, func(token []byte) []byte {
			if token[0] == '"' {
				return token
			}
			return []byte("null")
		})
	}
	dec, counted := json.NewDecoder(bytes.NewReader(data)), 0
	lineAt := func(offset int) int {
		offset = min(max(offset, counted), len(data))
		line, counted = line+bytes.Count(data[counted:offset], []byte("\n")), offset
		return 1 + line
	}
	next := func() {
		var raw json.RawMessage
		if err = dec.Decode(&raw); err == nil {
			items = append(items, Item{raw, lineAt(int(dec.InputOffset()) - len(raw))})
		}
	}
	text := bytes.TrimSpace(data)
	if len(text) == 0 {
		return nil, 0, errors.New("the file is empty")
	}
	if text[0] != '[' {
		for err == nil {
			next()
		}
		if errors.Is(err, io.EOF) {
			return items, 0, nil
		}
		broken := bytes.TrimLeft(data[dec.InputOffset():], " \t\r\n")
		return nil, lineAt(len(data) - len(broken) + faultIn(broken)), fmt.Errorf("not JSON: %w", err)
	}
	if !json.Valid(data) {
		err = json.Unmarshal(data, new(json.RawMessage))
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, lineAt(int(syntax.Offset) - 1), fmt.Errorf("not JSON: %w", err)
		}
	}
	for _, err = dec.Token(); err == nil && dec.More(); {
		next()
	}
	return items, 0, err
}

// faultIn returns the offset of the fault in an indented object that is not JSON.
// An object of JSON Lines is blamed at its start, since the parser finds a line
// that was cut short only on the next one.
func faultIn(broken []byte) int {
	firstLine, _, _ := bytes.Cut(broken, []byte("\n"))
	if string(bytes.TrimSpace(firstLine)) != "{" {
		return 0
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(broken, new(json.RawMessage))); ok {
		return int(syntax.Offset) - 1
	}
	return 0
}

// Decode reads one JSON object.
func Decode(data []byte) (f Row, err error) {
	data = bytes.TrimSpace(data)
	if !bytes.HasPrefix(data, []byte("{")) {
		return nil, fmt.Errorf("%.40s is not a JSON object", data)
	}
	err = json.Unmarshal(data, &f)
	return f, err
}
