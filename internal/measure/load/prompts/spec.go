// Package prompts makes the prompts of a point: random ones as upstream's
// sampler does, common words when there is no tokenizer, or a user's own.
//
// Lengths always come from the seed, in upstream's order of draws. With no
// salt the texts are upstream's too, except that one which is empty or repeats
// another is replaced. A salt keeps the lengths and changes every text from its
// first token, so that a server's prefix cache holds nothing of one point when
// the next begins. Warm-up prompts span the range of lengths, and are never
// measured ones.
package prompts

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load/dataset"
)

// NoTokenizer is the name of the tokenizer that is none: prompts are common
// words, one for each token asked for, and the server's counts are reported.
const NoTokenizer = "none"

// UpstreamRangeRatio is the range ratio of upstream's sweeps: a row's lengths are
// the longest, and the shortest are this share of them.
const UpstreamRangeRatio = 0.8

// MaxLength is the most tokens that a prompt or a reply may be planned to have.
const MaxLength = dataset.MaxLength

// A Spec describes a workload.
type Spec struct {
	// Tokenizer is a folder, a Hub id or [NoTokenizer].
	Tokenizer string `json:"tokenizer"`
	// Letters makes the words of [NoTokenizer] single letters, for a model with
	// so small a vocabulary that it would count a word as several tokens.
	Letters bool `json:"letters,omitempty"`
	// ChatTemplate wraps each prompt in the tokenizer's chat template or, with
	// DSV4, in DeepSeek-V4's fixed form.
	ChatTemplate bool `json:"chat_template,omitempty"`
	DSV4         bool `json:"dsv4,omitempty"`
	// InputLen and OutputLen are upper bounds in tokens. RangeRatio is the lower
	// bound as a share of the upper; 1 fixes the lengths.
	InputLen   int     `json:"input_len"`
	OutputLen  int     `json:"output_len"`
	RangeRatio float64 `json:"range_ratio"`
	// PrefixLen is the tokens of a common prefix, on top of the input length.
	PrefixLen int `json:"prefix_len,omitempty"`
	// SharedPrefix is the share of each prompt, within its length, that is a
	// common prefix.
	SharedPrefix float64 `json:"shared_prefix,omitempty"`
	// BatchSize is the texts in a request for embeddings or a rerank; 0 means 1.
	BatchSize int `json:"batch_size,omitempty"`
	// Images is how many made-up images each chat has. ImageSize is WIDTHxHEIGHT,
	// or a weighted mix such as 256x256:3,1280x720:1.
	Images    int    `json:"images,omitempty"`
	ImageSize string `json:"image_size,omitempty"`
	// Dataset is a file of prompts, chats or lengths, to send in place of random ones.
	Dataset string `json:"dataset,omitempty"`
	Traffic
	Seed uint32 `json:"seed"`
	// Salt changes the texts and nothing else. Points that share an engine
	// need different ones.
	Salt string `json:"salt,omitempty"`
	// Workers is how many goroutines build prompts; 0 chooses. Upstream's
	// padding, and so an unsalted text, depends on it.
	Workers int `json:"workers,omitempty"`
}

// Validate refuses a workload that cannot be made.
func (s Spec) Validate() error {
	switch {
	case !(s.RangeRatio > 0 && s.RangeRatio <= 1):
		return diag.WithFix(fmt.Errorf("--random-range-ratio is %v, and must be above 0 and at most 1", s.RangeRatio),
			"it is the shortest length as a share of the longest; 1 gives fixed lengths")
	case min(s.InputLen, s.OutputLen, s.PrefixLen, s.Workers) < 0 || max(s.InputLen, s.OutputLen, s.PrefixLen) > MaxLength:
		return fmt.Errorf("lengths and counts must not be negative, and a length is at most %d tokens", MaxLength)
	case s.shortest(s.OutputLen) < 1:
		return diag.WithFix(fmt.Errorf("--random-output-len %d at a range ratio of %v allows replies of no tokens", s.OutputLen, s.RangeRatio),
			"raise the length or the ratio")
	case s.Dataset == "" && s.shortest(s.InputLen)+s.PrefixLen < 1:
		return diag.WithFix(fmt.Errorf("--random-input-len %d at a range ratio of %v allows empty prompts", s.InputLen, s.RangeRatio),
			"raise the length or the ratio")
	case !(s.SharedPrefix >= 0 && s.SharedPrefix < 1):
		return fmt.Errorf("--shared-prefix is %v, and must be a share from 0 up to, but not, 1", s.SharedPrefix)
	case s.SharedPrefix > 0 && s.PrefixLen > 0:
		return errors.New("--shared-prefix and --random-prefix-len both set the prefix; give one")
	case s.OwnText() && (s.SharedPrefix > 0 || s.PrefixLen > 0):
		return errors.New("the prompts of --dataset-path are sent as they are, and take no added prefix")
	case s.DSV4 && !s.ChatTemplate:
		return errors.New("--dsv4 needs --use-chat-template")
	case s.ChatTemplate && s.Tokenizer == NoTokenizer:
		return diag.WithFix(errors.New("--use-chat-template needs a tokenizer"),
			"name one with --tokenizer, or let the server apply its own template with --backend openai-chat in place of --use-chat-template")
	}
	return cmp.Or(s.validateImages(), s.validateTraffic())
}

func (s Spec) shortest(length int) int { return int(float64(length) * s.RangeRatio) }
