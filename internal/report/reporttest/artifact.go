package reporttest

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

// A Row is one object of upstream's files.
type Row = map[string]any

// Point returns a row of agg_bmk.json, on the curve of [Record]. The keys of the
// changes replace its own, and a nil removes one.
func Point(conc int, tokPerGPU float64, changes ...Row) Row {
	return changed(Row{
		"hw": "b200", "infmax_model_prefix": "dsr1", "framework": "sglang", "precision": "fp8", "image": "engine:1", "isl": 1024, "osl": 1024,
		"tp": 8, "ep": 1, "dp_attention": "false", "conc": conc, "tput_per_gpu": tokPerGPU, "median_intvty": 400.0 / float64(conc),
	}, changes)
}

// Eval returns a row of agg_eval_all.json, for the config of [Point].
func Eval(conc int, score float64, changes ...Row) Row {
	return changed(Row{
		"hw": "B200", "model_prefix": "dsr1", "framework": "sglang", "precision": "fp8", "isl": 1024, "osl": 1024, "tp": 8, "ep": 1, "conc": conc,
		"task": "gsm8k", "em_strict": score, "em_strict_se": 0.006, "n_eff": 1319, "score": score,
	}, changes)
}

// Changelog returns the content of changelog_metadata.json, with one entry.
func Changelog(changes ...Row) Row {
	entry := changed(Row{"config-keys": []string{"base"}, "description": []string{"New image"}, "pr-link": "https://example.com/pull/1"}, changes)
	return Row{"base_ref": "aaa", "head_ref": "bbb", "entries": []Row{entry}}
}

func changed(row Row, changes []Row) Row {
	for _, change := range changes {
		maps.Copy(row, change)
	}
	maps.DeleteFunc(row, func(_ string, v any) bool { return v == nil })
	return row
}

// Files writes a new temporary folder. A string or bytes are a file's content,
// and any other value is written as JSON.
func Files(tb testing.TB, files map[string]any) string {
	tb.Helper()
	dir := tb.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		check(tb, os.MkdirAll(filepath.Dir(path), 0o755))
		check(tb, os.WriteFile(path, Bytes(tb, content), 0o644))
	}
	return dir
}

// Bytes returns what [Files] writes for a value.
func Bytes(tb testing.TB, content any) []byte {
	tb.Helper()
	switch content := content.(type) {
	case string:
		return []byte(content)
	case []byte:
		return content
	}
	data, err := json.MarshalIndent(content, "", " ")
	check(tb, err)
	return data
}

// EvalFolder returns the files of an eval's artifact: three questions, of which
// the second fails the strict filter alone.
func EvalFolder(folder string, conc int) map[string]any {
	samples := ""
	for _, filter := range []string{"flexible-extract", "strict-match"} {
		for doc := range 3 {
			score := 1
			if doc == 1 && filter == "strict-match" {
				score = 0
			}
			line, _ := json.Marshal(Row{
				"doc_id": doc, "doc": Row{"question": "<b>2 + 2"}, "target": "4", "arguments": Row{"gen_args_0": Row{"arg_0": "Q: <b>2 + 2"}},
				"resps": [][]string{{"It is 4"}}, "filtered_resps": []string{"4"}, "filter": filter, "metrics": []string{"exact_match"}, "exact_match": score,
			})
			samples += string(line) + "\n"
		}
	}
	return map[string]any{
		folder + "/meta_env.json": Point(conc, 0, Row{"tput_per_gpu": nil, "median_intvty": nil, "image": nil}),
		folder + "/results_1.json": Row{
			"lm_eval_version": "0.4.9", "n-samples": Row{"gsm8k": Row{"original": 3, "effective": 3}},
			"results": Row{"gsm8k": Row{"exact_match,strict-match": 2.0 / 3, "exact_match,flexible-extract": 1}},
			"configs": Row{"gsm8k": Row{
				"metric_list": []Row{{"metric": "exact_match"}}, "filter_list": []Row{{"name": "strict-match"}, {"name": "flexible-extract"}},
			}},
		},
		folder + "/samples_gsm8k_1.jsonl": samples,
	}
}
