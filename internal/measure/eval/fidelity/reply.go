package fidelity

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// A Step is one generated token.
type Step struct {
	Token string `json:"token"`
	// Top holds the log-probabilities of the likeliest tokens.
	Top map[string]float64 `json:"top,omitempty"`
}

// A Reply is the steps that answer one prompt.
type Reply []Step

// Text returns the tokens, joined.
func (r Reply) Text() string {
	var text strings.Builder
	for _, s := range r {
		text.WriteString(s.Token)
	}
	return text.String()
}

// leastLogProb stands for any smaller one. Servers write -9999 or null for a probability of 0.
const leastLogProb = -30

// ParseReply reads the steps in the body of a chat completion. There are none if
// the server gave no log-probabilities.
func ParseReply(body []byte) (Reply, error) {
	var completion struct {
		Choices []struct {
			Logprobs struct {
				Content []struct {
					Token string
					Top   []struct {
						Token   string
						Logprob *float64
					} `json:"top_logprobs"`
				}
			}
		}
	}
	if err := json.Unmarshal(body, &completion); err != nil {
		return nil, fmt.Errorf("read the log-probabilities: %w", err)
	}
	reply := Reply{}
	if len(completion.Choices) == 0 {
		return reply, nil
	}
	for _, given := range completion.Choices[0].Logprobs.Content {
		step := Step{Token: given.Token, Top: map[string]float64{}}
		for _, top := range given.Top {
			if top.Logprob != nil {
				step.add(top.Token, *top.Logprob)
			}
		}
		reply = append(reply, step)
	}
	return reply, nil
}

// add sums the tokens that are written alike, as parts of characters are.
func (s Step) add(token string, logProb float64) {
	logProb = max(logProb, leastLogProb)
	if other, again := s.Top[token]; again {
		logProb = max(logProb, other) + math.Log1p(math.Exp(-math.Abs(logProb-other)))
	}
	s.Top[token] = logProb
}

// joinsTokens reports whether the step is a character of several tokens. llama.cpp
// gives one step for those, with the alternatives to the last alone.
func (s Step) joinsTokens() bool {
	_, listed := s.Top[s.Token]
	return !listed && len(s.Top) > 0 && utf8.RuneCountInString(s.Token) < len(s.Token)
}

// hasDistribution reports whether Top is part of the model's distribution. Logits
// are not, nor is what greedy sampling leaves: one token with all the probability.
func (s Step) hasDistribution() bool {
	const rounding = 0.02
	total, possible := 0.0, 0
	for _, logProb := range s.Top {
		total += math.Exp(logProb)
		if logProb > leastLogProb {
			possible++
		}
	}
	return possible > 1 && total <= 1+rounding && !s.joinsTokens()
}
