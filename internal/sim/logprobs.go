package sim

import (
	"cmp"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// vocabulary is what a reply with log-probabilities is made of.
var vocabulary = []string{word, " sum", " some", " seem", " slim"}

// roundingNoise is the standard deviation by which a logit differs between two requests.
const roundingNoise = 0.01

type logProb struct {
	Token   string    `json:"token"`
	LogProb float64   `json:"logprob"`
	Top     []logProb `json:"top_logprobs,omitempty"`
}

// greedy makes up n tokens, whose logits depend on the prompt and the step. A drift
// moves them alike in every request, as coarser weights would.
func greedy(prompt string, n int, drift float64) (text string, steps []logProb) {
	hash := fnv.New64a()
	hash.Write([]byte(prompt))
	weights := rand.New(rand.NewPCG(hash.Sum64(), 0))
	var tokens strings.Builder
	for range n {
		top, total := make([]logProb, len(vocabulary)), 0.0
		for i, token := range vocabulary {
			logit := 2*weights.NormFloat64() + drift*weights.NormFloat64() + roundingNoise*rand.NormFloat64()
			top[i] = logProb{Token: token, LogProb: logit}
			total += math.Exp(logit)
		}
		for i := range top {
			top[i].LogProb -= math.Log(total)
		}
		slices.SortFunc(top, func(a, b logProb) int { return cmp.Compare(b.LogProb, a.LogProb) })
		steps = append(steps, logProb{top[0].Token, top[0].LogProb, top})
		tokens.WriteString(top[0].Token)
	}
	return tokens.String(), steps
}
