package eval

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mathext/prng"

	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// GSM8K is the name of the task that an eval asks unless told otherwise.
const GSM8K = "gsm8k"

// The task, as upstream's utils/evals/gsm8k.yaml defines it.
const (
	shots     = 5
	seed      = 1234
	marker    = "#### "
	noAnswer  = "[invalid]"
	metric    = "exact_match"
	promptEnd = "\nEnd your response with the answer on the last line, formatted as: #### [number]\nAnswer:"
)

var stops = []string{"</s>", "<|im_end|>"}

// A gsm8kTask reads its data from a folder, which is "" until the data is fetched.
type gsm8kTask struct{ dir string }

func (gsm8kTask) Fetch(ctx context.Context, announce func(name string)) (string, error) {
	return FetchData(ctx, announce)
}

func (t gsm8kTask) Files() []string {
	if t.dir == "" {
		return nil
	}
	return []string{t.dir}
}

func (t gsm8kTask) Digest() (string, error) {
	if t.dir == "" {
		return "", nil
	}
	data, err := LoadData(t.dir)
	if err != nil {
		return "", err
	}
	return data.Digest(), nil
}

func (t gsm8kTask) Run(ctx context.Context, o Options) ([]lmeval.File, error) {
	data, err := LoadData(t.dir)
	if err != nil {
		return nil, err
	}
	file, err := Run(ctx, data, o)
	if err != nil {
		return nil, err
	}
	return []lmeval.File{file}, nil
}

// A filter finds the answer in a reply: the last group of the last match.
type filter struct {
	name    string
	pattern *regexp.Regexp
}

var filters = []filter{
	{"strict-match", regexp.MustCompile(`#### (-?[0-9.,]+)`)},
	{"flexible-extract", regexp.MustCompile(`-?[$0-9.,]{2,}|-?[0-9]+`)},
}

// MaxTokens is upstream's limit on a reply, for an engine with this context length.
func MaxTokens(contextLength int) int {
	const roomForPrompt, most = 4096, 16384
	if contextLength <= roomForPrompt {
		return contextLength / 2
	}
	return min(most, contextLength-roomForPrompt)
}

// drawExamples picks the examples of the first n questions from a pool, as
// CPython's Random(1234).sample does for a pool above 21.
func drawExamples(n, pool int) [][shots]int {
	var source prng.MT19937
	source.SeedFromKeys([]uint32{seed})
	shift := 32 - bits.Len(uint(pool))
	draws := make([][shots]int, n)
	for i := range draws {
		for drawn := 0; drawn < shots; {
			if pick := int(source.Uint32() >> shift); pick < pool && !slices.Contains(draws[i][:drawn], pick) {
				draws[i][drawn] = pick
				drawn++
			}
		}
	}
	return draws
}

// quote writes text as json.dumps does with ensure_ascii=False, the form that
// lm-eval hashes.
func quote(text string) string {
	quoted, _ := lmeval.Encode(text) // a string cannot fail
	return string(quoted)
}

func (d document) userMessage() string {
	return `{"role": "user", "content": ` + quote("Question: "+d.Question+promptEnd) + "}"
}

func (d document) example() string {
	return d.userMessage() + `, {"role": "assistant", "content": ` + quote(d.Answer) + "}, "
}

// appendPrompt appends the messages for one question, as a JSON array.
func (d *Data) appendPrompt(to []byte, id int) []byte {
	to = append(to, '[')
	for _, i := range d.draws[id] {
		to = append(to, d.examples[i]...)
	}
	return append(append(to, d.test[id].userMessage()...), ']')
}

// promptWords counts the words of a question's messages. No tokenizer makes fewer tokens of them.
func (d *Data) promptWords(id int) int {
	const messages, wordsOfJSON = 2*shots + 1, 3 // {"role": "user", "content":
	return len(bytes.Fields(d.appendPrompt(nil, id))) - messages*wordsOfJSON
}

func (f filter) extract(reply string) string {
	matches := f.pattern.FindAllStringSubmatch(reply, -1)
	if len(matches) == 0 {
		return noAnswer
	}
	last := matches[len(matches)-1]
	return last[len(last)-1]
}

var separators = strings.NewReplacer(",", "", "$", "")

// normalize reduces an extracted answer or a whole solution to what is compared.
func normalize(text string) string {
	text = separators.Replace(text)
	if i := strings.LastIndex(text, marker); i >= 0 {
		text = text[i+len(marker):]
	}
	return strings.ToLower(strings.TrimSuffix(text, "."))
}

// A grade is the verdict on a reply under one filter.
type grade struct {
	extracted string
	right     bool
}

// grade judges a reply under each of filters. It compares strings, not numbers.
func (d document) grade(reply string) []grade {
	grades := make([]grade, len(filters))
	for i, f := range filters {
		extracted := f.extract(reply)
		grades[i] = grade{extracted, normalize(extracted) == normalize(d.Answer)}
	}
	return grades
}

// equalInValue reports whether the first filter that found an answer found the
// right number, however it was written.
func (d document) equalInValue(grades []grade) bool {
	i := slices.IndexFunc(grades, func(g grade) bool { return g.extracted != noAnswer })
	if i < 0 {
		return false
	}
	got, gotErr := strconv.ParseFloat(normalize(grades[i].extracted), 64)
	want, wantErr := strconv.ParseFloat(normalize(d.Answer), 64)
	return gotErr == nil && wantErr == nil && got == want
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
