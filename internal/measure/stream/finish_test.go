package stream

import "testing"

func TestFinishReasonsAreKnownByTheirMeaning(t *testing.T) {
	for fields, want := range map[string][2]bool{ // cut by the limit, filtered
		`"finish_reason":"stop"`:                                     {},
		`"finish_reason":"length"`:                                   {true, false},
		`"finish_reason":"MAX_TOKENS"`:                               {true, false},
		`"finish_reason":"stop","native_finish_reason":"MAX_TOKENS"`: {true, false},
		`"finish_reason":"content_filter"`:                           {false, true},
		`"finish_reason":"stop","native_finish_reason":"SAFETY"`:     {false, true},
	} {
		r, _ := scan(true, streamOf(data(`{"choices":[{"delta":{"content":"a"},`+fields+`}]}`)))
		if got := [2]bool{r.CutByLimit(), r.Filtered()}; got != want || r.Outcome != OK {
			t.Errorf("%s gives %v and %s, want %v", fields, got, r.Outcome, want)
		}
	}
}

func TestCachedTokensAreReadUnderEveryName(t *testing.T) {
	for _, fields := range []string{
		`"usage":{"prompt_tokens_details":{"cached_tokens":7}}`,
		`"usage":{"prompt_cache_hit_tokens":7,"prompt_tokens_details":null}`,
		`"usage":{"cache_read_input_tokens":7,"prompt_tokens_details":{"cached_tokens":0}}`,
		`"usage":{"cached_tokens":7}`,
		`"timings":{"cache_n":7}`,
	} {
		r, _ := scan(false, streamOf(finishing("a", "stop"), data(`{"choices":[],`+fields+`}`)))
		if r.Usage.Cached != (Count{7, true}) {
			t.Errorf("%s gives %v cached tokens, want 7", fields, r.Usage.Cached)
		}
	}
}
