package testbed

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// TinyModel writes a Llama of random weights in GGUF form, and returns its
// path. llama-server loads it in a tenth of a second. Its tokens are single
// bytes and a space with one letter, and it only ever writes letters, since
// llama-server aborts a reply that is not valid UTF-8.
func TinyModel(tb testing.TB) string {
	tb.Helper()
	const width, hidden, layers, heads = 64, 128, 2, 4
	tokens, kinds, merges := tinyVocabulary()
	g := gguf{random: rand.New(rand.NewPCG(1, 2))}
	g.key("general.architecture", "llama")
	g.key("llama.context_length", uint32(16384))
	g.key("llama.embedding_length", uint32(width))
	g.key("llama.feed_forward_length", uint32(hidden))
	g.key("llama.block_count", uint32(layers))
	g.key("llama.attention.head_count", uint32(heads))
	g.key("llama.attention.head_count_kv", uint32(heads))
	g.key("llama.rope.dimension_count", uint32(width/heads))
	g.key("llama.attention.layer_norm_rms_epsilon", float32(1e-5))
	g.key("tokenizer.ggml.model", "gpt2")
	g.key("tokenizer.ggml.pre", "gpt-2")
	g.key("tokenizer.ggml.tokens", tokens)
	g.key("tokenizer.ggml.token_type", kinds)
	g.key("tokenizer.ggml.merges", merges)
	g.key("tokenizer.ggml.bos_token_id", uint32(0))
	g.key("tokenizer.ggml.eos_token_id", uint32(2))
	g.key("tokenizer.ggml.add_bos_token", false)
	g.key("tokenizer.chat_template", "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n")

	g.matrix("token_embd", len(tokens), width, nil)
	g.matrix("output", len(tokens), width, func(row int) bool {
		last := tokens[row][len(tokens[row])-1]
		return last < 'a' || last > 'z'
	})
	g.norm("output_norm", width)
	for i := range layers {
		block := fmt.Sprintf("blk.%d.", i)
		g.norm(block+"attn_norm", width)
		g.norm(block+"ffn_norm", width)
		for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output"} {
			g.matrix(block+name, width, width, nil)
		}
		g.matrix(block+"ffn_gate", hidden, width, nil)
		g.matrix(block+"ffn_up", hidden, width, nil)
		g.matrix(block+"ffn_down", width, hidden, nil)
	}

	path := filepath.Join(tb.TempDir(), "tiny.gguf")
	if err := os.WriteFile(path, g.bytes(), 0o644); err != nil {
		tb.Fatal(err)
	}
	return path
}

// tinyVocabulary spells bytes in GPT-2's alphabet, where those that do not
// print are moved to the characters from U+0100 on.
func tinyVocabulary() (tokens []string, kinds []int32, merges []string) {
	const normal, control = 1, 3
	tokens = []string{"<|endoftext|>", "<|im_start|>", "<|im_end|>"}
	kinds = []int32{control, control, control}
	moved := rune(0x100)
	for b := range rune(256) {
		if b <= ' ' || (b > '~' && b <= 0xA0) || b == 0xAD {
			b = moved
			moved++
		}
		tokens, kinds = append(tokens, string(b)), append(kinds, normal)
	}
	for letter := 'a'; letter <= 'z'; letter++ {
		tokens, kinds = append(tokens, "Ġ"+string(letter)), append(kinds, normal)
		merges = append(merges, "Ġ "+string(letter))
	}
	return tokens, kinds, merges
}

// gguf collects the three parts of a GGUF file of version 3.
type gguf struct {
	keys, tensors, data   bytes.Buffer
	keyCount, tensorCount uint64
	random                *rand.Rand
}

func (g *gguf) key(name string, value any) {
	const u32, i32, f32, boolean, text, array uint32 = 4, 5, 6, 7, 8, 9
	g.keyCount++
	put(&g.keys, name)
	switch v := value.(type) {
	case uint32:
		put(&g.keys, u32, v)
	case float32:
		put(&g.keys, f32, v)
	case bool:
		put(&g.keys, boolean, v)
	case string:
		put(&g.keys, text, v)
	case []int32:
		put(&g.keys, array, i32, uint64(len(v)), v)
	case []string:
		put(&g.keys, array, text, uint64(len(v)))
		for _, s := range v {
			put(&g.keys, s)
		}
	}
}

func (g *gguf) norm(name string, width int) {
	ones := make([]float32, width)
	for i := range ones {
		ones[i] = 1
	}
	g.tensor(name, ones, uint64(width))
}

// matrix adds noise, but for the rows that zero names.
func (g *gguf) matrix(name string, rows, columns int, zero func(row int) bool) {
	values := make([]float32, rows*columns)
	for i := range values {
		if zero == nil || !zero(i/columns) {
			values[i] = float32(g.random.NormFloat64() * 0.2)
		}
	}
	g.tensor(name, values, uint64(columns), uint64(rows))
}

func (g *gguf) tensor(name string, values []float32, sizes ...uint64) {
	const float32Type uint32 = 0
	g.tensorCount++
	put(&g.tensors, name+".weight", uint32(len(sizes)), sizes, float32Type, uint64(g.data.Len()))
	put(&g.data, values)
	pad(&g.data)
}

func (g *gguf) bytes() []byte {
	var file bytes.Buffer
	put(&file, []byte("GGUF"), uint32(3), g.tensorCount, g.keyCount, g.keys.Bytes(), g.tensors.Bytes())
	pad(&file)
	return append(file.Bytes(), g.data.Bytes()...)
}

func put(b *bytes.Buffer, values ...any) {
	for _, v := range values {
		if s, ok := v.(string); ok {
			put(b, uint64(len(s)), []byte(s))
		} else if err := binary.Write(b, binary.LittleEndian, v); err != nil {
			panic(err) // a type of no fixed size
		}
	}
}

func pad(b *bytes.Buffer) { b.Write(make([]byte, -b.Len()&31)) }
