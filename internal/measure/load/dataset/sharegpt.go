package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/mathext/prng"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

const shareGPTFix = `ShareGPT is a JSON list, or JSON Lines, of {"conversations": [{"from": "human", "value": "..."}, {"from": "gpt", "value": "..."}]}`

// LongestPair is the most tokens of a prompt of ShareGPT and its reply.
const LongestPair = 2048

// The other bounds of vLLM's sampler, in tokens.
const shortest, longestPrompt = 4, 1024

type shareGPTMessage struct {
	From  string
	Value *string
}

func (m shareGPTMessage) byUser() bool { return m.From == "human" || m.From == "user" }

// parseShareGPT takes the first two messages as prompt and reply, whoever wrote
// them, as vLLM does. A record with fewer cannot be used.
func parseShareGPT(record []byte, turns int) (e Entry, usable bool, err error) {
	var read struct {
		Conversations []shareGPTMessage
		Image, Video  any
	}
	err = json.Unmarshal(record, &read)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return e, false, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "a record"), wrong.Value)
	}
	if err != nil {
		return e, false, fmt.Errorf("the record is not JSON: %w", cmp.Or(textfile.Check(record), err))
	}
	chat := read.Conversations
	switch {
	case len(chat) < 2:
		return e, false, nil
	case chat[0].Value == nil || chat[1].Value == nil:
		return e, false, errors.New(`a message has no "value"`)
	case read.Image != nil && read.Image != "" || read.Video != nil && read.Video != "":
		return e, false, errors.New("the record has an image or a video, which would not be sent")
	case turns > 1:
		e.Turns = exchanges(chat)
	default:
		e.Turns = []Turn{{Prompt: *chat[0].Value, Reply: *chat[1].Value}}
	}
	return e, e.Turns != nil, nil
}

// exchanges returns the turns for as long as the user and the assistant alternate.
func exchanges(chat []shareGPTMessage) (turns []Turn) {
	var system []ordered.Object
	if chat[0].From == "system" {
		system, chat = append(system, Message("system", *chat[0].Value)), chat[1:]
	}
	for ; len(chat) >= 2 && chat[0].byUser() && !chat[1].byUser() && chat[0].Value != nil && chat[1].Value != nil; chat = chat[2:] {
		turns = append(turns, Turn{Prompt: *chat[0].Value, Reply: *chat[1].Value})
	}
	if turns != nil && system != nil {
		turns[0].Messages = slices.Concat(system, turns[0].Chat())
	}
	return turns
}

// ReplyLengths applies vLLM's rules to a record of ShareGPT. It returns the
// length to ask for at each turn, or none if the record is left out. A length
// other than 0 stands for that of every recorded reply. A later turn may be short,
// and one that is too long or empty ends the conversation before it.
func ReplyLengths(e Entry, tokens func(string) int, length int) (lengths []int) {
	for i, turn := range e.Turns {
		prompt, reply := tokens(turn.Prompt), length
		if length == 0 {
			reply = tokens(turn.Reply)
		}
		tooShort := prompt < shortest || length == 0 && reply < shortest
		if i > 0 {
			tooShort = turn.Prompt == "" || reply == 0
		}
		if tooShort || prompt > longestPrompt || prompt+reply > LongestPair {
			break
		}
		lengths = append(lengths, reply)
	}
	return lengths
}

// Shuffled returns 0 to n-1 in the order of Python's random.shuffle after
// random.seed(seed), which is the order of vLLM's sampler.
func Shuffled(n int, seed uint32) []int32 {
	var source prng.MT19937
	source.SeedFromKeys([]uint32{seed})
	order := make([]int32, n)
	for i := range order {
		order[i] = int32(i)
	}
	for i := n - 1; i > 0; i-- {
		j := i + 1
		for unused := 32 - bits.Len(uint(i+1)); j > i; {
			j = int(source.Uint32() >> unused)
		}
		order[i], order[j] = order[j], order[i]
	}
	return order
}
