package sim

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

// prompt makes a sequence whose tokens count up from first.
func prompt(first, in, out int) *sequence {
	tokens := make([]int32, in)
	for i := range tokens {
		tokens[i] = int32(first + i)
	}
	return &sequence{blocks: blockIDs(tokens), prompt: in, want: out}
}

// drain runs sequences to their end, and returns the time that this takes.
func drain(b *batcher, sequences ...*sequence) time.Duration {
	b.waiting = append(b.waiting, sequences...)
	var total time.Duration
	for !b.idle() {
		took, _ := b.step()
		total += took
	}
	return total
}

func batchOf(n int) []*sequence {
	var batch []*sequence
	for i := range n {
		batch = append(batch, prompt(i*1000, 100, 51))
	}
	return batch
}

func TestStepCosts(t *testing.T) {
	const ms = time.Millisecond
	base := Defaults()
	base.WeightTime, base.DecodeTime, base.PrefillTime, base.SyncTime = 10*ms, ms, ms/10, ms
	for _, tc := range []struct {
		name  string
		edit  func(*Config)
		batch int
		want  time.Duration
	}{
		{"one prefill and 50 decode steps", func(*Config) {}, 1, 20*ms + 50*11*ms},
		{"a batch shares the weights", func(*Config) {}, 10, 110*ms + 50*20*ms},
		{"two GPUs halve the work and add a sync", func(c *Config) { c.TP = 2 }, 1, 11*ms + 50*6500*time.Microsecond},
		{"a full batch makes the rest wait", func(c *Config) { c.MaxBatch = 1 }, 2, 2 * 570 * ms},
		{"a full cache makes the rest wait", func(c *Config) { c.KVTokens = 200 }, 2, 2 * 570 * ms},
		{"a long prompt is prefilled in parts", func(c *Config) { c.MaxStepTokens = 50 }, 1, 2*15*ms + 550*ms},
		{"speculation takes fewer, dearer steps", func(c *Config) { c.DraftTokens = 3 }, 1, 23*ms + 20*17*ms},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := base
			tc.edit(&c)
			if got := drain(newBatcher(c), batchOf(tc.batch)...); got != tc.want {
				t.Errorf("took %v, want %v", got, tc.want)
			}
		})
	}
}

func TestPrefixIsReusedUntilEvicted(t *testing.T) {
	c := Defaults()
	c.KVTokens = 160
	b := newBatcher(c)
	for i, step := range []struct{ first, in, cached int }{
		{0, 100, 0},
		{0, 120, 96}, // six whole blocks of the first prompt
		{5000, 100, 0},
		{0, 120, 48}, // the other prompt pushed out the tail
	} {
		s := prompt(step.first, step.in, 1)
		drain(b, s)
		if s.cached != step.cached {
			t.Errorf("request %d had %d tokens cached, want %d", i, s.cached, step.cached)
		}
	}
	b.cache.reset()
	s := prompt(0, 120, 1)
	drain(b, s)
	if s.cached != 0 {
		t.Errorf("%d tokens were cached after a reset", s.cached)
	}
}

func TestEveryRequestEndsAndTheCacheStaysBounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := Defaults()
		c.KVTokens, c.MaxStepTokens = 256, rapid.IntRange(1, 300).Draw(t, "step")
		c.DraftTokens = rapid.IntRange(0, 3).Draw(t, "drafts")
		b := newBatcher(c)
		all := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) *sequence {
			return prompt(rapid.IntRange(0, 2).Draw(t, "start"), rapid.IntRange(1, 200).Draw(t, "in"), rapid.IntRange(1, 56).Draw(t, "out"))
		}), 1, 12).Draw(t, "requests")
		b.waiting = append(b.waiting, all...)
		for !b.idle() {
			b.step()
			if b.cache.private+len(b.cache.blocks) > b.cache.capacity {
				t.Fatal("the cache holds more than its capacity")
			}
		}
		for _, s := range all {
			if s.made != s.want {
				t.Fatalf("made %d of %d tokens", s.made, s.want)
			}
		}
		if n := b.cache.pinned(); n != 0 {
			t.Fatalf("%d blocks are still pinned", n)
		}
	})
}
