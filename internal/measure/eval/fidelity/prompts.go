package fidelity

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
)

// The size of what is asked. A change of these, or of a prompt, changes [Digest]
// and so makes every earlier recording useless as a reference.
const (
	// ReplyTokens is the most tokens of a reply.
	ReplyTokens = 32
	// Alternatives is how many of the likeliest tokens are asked for at each step.
	Alternatives = 5
)

// A Prompt is one user message. The prompts are model-written.
type Prompt struct {
	Text string
	// Long prompts have from about 400 to 1,900 tokens.
	Long bool
}

var shortPrompts = []string{
	"Why does bread go stale faster in a fridge?",
	"Write the opening of a story about a ferry pilot who is afraid of fog.",
	"Write a Python function that merges two sorted lists. Code only.",
	"A tank fills in 6 hours and drains in 9. How long does it take to fill with the drain open?",
	"Explique en deux phrases pourquoi la mer est salée.",
	"Suggest names for a shop that repairs old clocks.",
	"What is the difference between a mutex and a semaphore?",
	"Give a JSON object that describes an imaginary mountain village.",
	"Argue that cities should plant more fruit trees.",
	"Write a SQL query for the three customers with the most orders last year.",
	"请用两句话介绍茶的历史。",
	"What is 347 times 29? Show the steps.",
	"Write four lines of verse about a broken umbrella.",
	"How do vaccines train the immune system?",
	"Rewrite politely: Your report is late again and full of mistakes.",
	"Erkläre kurz, wie ein Kühlschrank funktioniert.",
	"Write a shell command that finds the ten largest files under a folder.",
	"Ann is taller than Bo, and Cy is shorter than Bo. What follows, and why?",
	"Plan a dinner from lentils, a lemon and two carrots.",
	"What changed in Europe after the printing press?",
	"Describe the smell of a harbour to someone who has never seen the sea.",
	"Find the bug: for (int i = 0; i <= n; i++) sum += a[i];",
	"¿Qué consejo le darías a alguien que empieza a correr?",
	"Prove that the sum of two odd numbers is even.",
	"Why might a central bank raise interest rates?",
	"Invent a board game and state its first rule.",
	"Compare travelling by night train with flying.",
	"Continue the dialogue. Guard: Who goes there? Stranger:",
}

// longPrompts ask about a log of so many entries.
var longPrompts = []struct {
	entries  int
	question string
}{
	{15, "Summarize this log for the depot's manager."},
	{27, "What happened on day 3, and what should be done about it?"},
	{43, "Which problems keep coming back? Give examples."},
	{72, "Write a short letter to the driver of day 2 about that delivery."},
}

// Prompts returns the fixed prompts, with the long ones spread among the short.
// The caller must not change them.
var Prompts = sync.OnceValue(func() (all []Prompt) {
	between := len(shortPrompts) / len(longPrompts)
	for i, long := range longPrompts {
		for _, text := range shortPrompts[i*between : (i+1)*between] {
			all = append(all, Prompt{Text: text})
		}
		all = append(all, Prompt{Text: deliveryLog(long.entries, i) + "\n" + long.question, Long: true})
	}
	return all
})

// deliveryLog makes up a log. Its lists have lengths with no common factor, so no entry repeats.
func deliveryLog(entries, start int) string {
	drivers := []string{"Mara", "Tom", "Ines", "Omar", "Ruth", "Ken", "Lucy"}
	goods := []string{"apples", "nails", "paper", "candles", "rope", "tiles", "soap", "flour", "wool", "paint", "seeds"}
	places := []string{"mill", "school", "harbour", "market", "farm"}
	events := []string{
		"the road was flooded", "two boxes were wet", "nobody was there to sign", "all went well",
		"the bill was wrong", "a tyre burst", "the gate was locked", "the buyer wanted more", "the load came early",
	}
	var log strings.Builder
	for day := 1; day <= entries; day++ {
		n := day + 17*start
		fmt.Fprintf(&log, "Day %d: %s took %d boxes of %s to the %s, and %s.\n",
			day, drivers[n%len(drivers)], 3+n*n%41, goods[n%len(goods)], places[n%len(places)], events[n%len(events)])
	}
	return log.String()
}

// Digest is a hash of all that is asked.
func Digest() string {
	sum := sha256.Sum256(fmt.Append(nil, ReplyTokens, Alternatives, Prompts()))
	return hex.EncodeToString(sum[:])
}
