package ordered

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/infersweep/infersweep/internal/base/textfile"
)

// Decode parses one JSON value into nil, bool, int64, float64, string, []any
// or [Object]. An integer beyond int64 becomes a json.Number, which keeps its
// digits. A byte order mark is ignored, and of a repeated key the last
// value wins. Nesting is limited to 10,000 levels, as in encoding/json.
func Decode(data []byte) (any, error) {
	data = textfile.Decode(data)
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return nil, cmp.Or(textfile.Check(data), err)
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return decode(dec)
}

func decode(dec *json.Decoder) (any, error) {
	token, err := dec.Token()
	if err != nil {
		return nil, err
	}
	switch t := token.(type) {
	case json.Number:
		if n, err := t.Int64(); err == nil {
			return n, nil
		}
		f, err := t.Float64()
		if err == nil && !strings.ContainsAny(t.String(), ".eE") {
			return t, nil
		}
		return f, err
	case json.Delim:
		if t == '[' {
			return decodeArray(dec)
		}
		return decodeObject(dec)
	}
	return token, nil
}

func decodeArray(dec *json.Decoder) ([]any, error) {
	items := []any{}
	for dec.More() {
		item, err := decode(dec)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := dec.Token()
	return items, err
}

func decodeObject(dec *json.Decoder) (Object, error) {
	object := Object{}
	index := map[string]int{}
	for dec.More() {
		token, err := dec.Token()
		if err != nil {
			return nil, err
		}
		key, _ := token.(string)
		value, err := decode(dec)
		if err != nil {
			return nil, err
		}
		if i, repeated := index[key]; repeated {
			object[i].Value = value
			continue
		}
		index[key] = len(object)
		object = append(object, Member{key, value})
	}
	_, err := dec.Token()
	return object, err
}

// Convert copies from into to by way of their JSON form.
func Convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}
