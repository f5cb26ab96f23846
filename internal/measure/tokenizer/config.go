package tokenizer

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

const configFile = "tokenizer_config.json"

// A config is tokenizer_config.json, which may be absent.
type config struct {
	Class string               `json:"tokenizer_class"`
	Added map[int32]addedToken `json:"added_tokens_decoder"`

	fields map[string]json.RawMessage
}

func readConfig(ctx context.Context, src source) (config, error) {
	var c config
	err := readOptional(ctx, src, configFile, &c, &c.fields)
	return c, err
}

// readOptional reads a JSON file into each target, if there is such a file.
func readOptional(ctx context.Context, src source, name string, targets ...any) error {
	f, err := src.read(ctx, name)
	if isAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	for _, target := range targets {
		if err := json.Unmarshal(f.data, target); err != nil {
			return f.explain(err)
		}
	}
	return nil
}

// addedTokens are in order of id. transformers adds those that tokenizer.json lacks.
func (c *config) addedTokens() []addedToken {
	var tokens []addedToken
	for _, id := range slices.Sorted(maps.Keys(c.Added)) {
		tokens = append(tokens, c.Added[id])
	}
	return tokens
}

// checkSpecialIDs finds a tiktoken.model that was cut short at a line's end.
func (c *config) checkSpecialIDs(first, count int32) error {
	for id := range c.Added {
		if first <= id && id < first+count {
			return nil
		}
	}
	if len(c.Added) == 0 {
		return nil
	}
	return damaged(fmt.Errorf("it has %d tokens, but no special token of %s follows them", first, configFile))
}
