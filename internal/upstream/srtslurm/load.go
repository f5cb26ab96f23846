package srtslurm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// A Load is what a recipe asks of its client, in the terms of our own.
type Load struct {
	// Bench and Replay have fields of those sections of our recipes.
	Bench, Replay []Setting
	// Rate limits the requests a second; 0 is no limit.
	Rate float64
	// Unused are the keys that only upstream's client needs.
	Unused [][]string
}

// A Setting is one field of a load, and the place of the key that it came from.
type Setting struct {
	Name  string
	Value any
	Place diag.Place
}

// A Point is what a load depends on.
type Point struct {
	Agentic        bool
	ISL, OSL, Conc int
}

// CorpusVariable names the traces that upstream's client downloads. Ours is given a file.
const CorpusVariable = "WEKA_LOADER_OVERRIDE"

const saBench = "sa-bench"

// placementKeys of the benchmark say where its client runs, and hold for ours too.
var placementKeys = []string{"client_placement", "client_dedicated_node", "colocate_with_frontend", "placement", "container_image"}

// unusedVariables give upstream's clients their paths, their patience, and what the row says already.
var unusedVariables = strings.Fields(`
	INFMAX_CONTAINER_WORKSPACE RESULT_DIR RESULT_FILENAME AGENTIC_OUTPUT_DIR PORT IS_MULTINODE HF_HOME HF_HUB_CACHE HUGGINGFACE_HUB_CACHE OPENAI_API_KEY
	MODEL MODEL_PREFIX FRAMEWORK PRECISION TP CONC CONC_LIST KV_OFFLOADING SPEC_DECODING TOTAL_CPU_DRAM_GB
	AIPERF_DATASET_MMAP_CACHE_DIR AIPERF_DATASET_MMAP_CACHE_ENABLED AIPERF_HTTP_TCP_USER_TIMEOUT AIPERF_LIVE_FAILED_REQUEST_THRESHOLD
	AIPERF_REQUIRED_SERVER_METRIC_PREFIX AIPERF_SERVER_METRICS_URLS AIPERF_SERVER_METRICS_COLLECTION_INTERVAL AIPERF_DYNAMO_SESSION_TIMEOUT_SECONDS`)

// fixedVariables are those for which our replay has only this value.
var fixedVariables = map[string]string{"AIPERF_TRACE_IDLE_GAP_CAP_SECONDS": "300", "AIPERF_DATASET_WEKA_LIVE_ASSISTANT_RESPONSES": "0"}

const (
	sessionHeaderVariable = "AIPERF_HTTP_X_DYNAMO_SESSION_ID_FROM_CORRELATION_ID"
	sessionBodyVariable   = "AIPERF_USE_DYNAMO_CONV_AWARE_ROUTING"
)

type loadReader struct {
	Recipe
	Point
	load Load
}

// Load reads the recipe's benchmark. Each of its keys is followed, is listed as
// unused, or is the error, a [KeyError].
func (r Recipe) Load(p Point) (Load, error) {
	l := &loadReader{Recipe: r, Point: p}
	if err := l.checkClient(); err != nil {
		return Load{}, err
	}
	if r.text("benchmark", "type") == saBench && r.text("benchmark", "use_chat_template") == "" {
		l.bench("use-chat-template", true, []string{"benchmark", "type"}) // its default
	}
	for _, m := range r.mapping("benchmark").Without(placementKeys...).Without("type", "command", "concurrencies", "env") {
		if err := l.readKey(m.Key, m.Value); err != nil {
			return Load{}, err
		}
	}
	for _, m := range r.mapping("benchmark", "env") {
		if err := l.readVariable(m.Key, engineargs.Word(m.Value)); err != nil {
			return Load{}, err
		}
	}
	return l.load, nil
}

// checkClient refuses a benchmark that our client cannot stand in for.
func (l *loadReader) checkClient() error {
	command := l.text("benchmark", "command")
	replays := strings.Contains(command, "agentic")
	switch kind := l.text("benchmark", "type"); {
	case kind == "" && command == "", kind == saBench && !l.Agentic && command == "":
		return nil
	case kind != "custom":
		return l.errorAt([]string{"benchmark", "type"}, "is %q, which is not the load of this row", kind)
	case !strings.Contains(command, "/infmax-workspace/") && !strings.Contains(command, "infx.bench"):
		return l.errorAt([]string{"benchmark", "command"}, "is none of upstream's clients, so its load is unknown")
	case replays != l.Agentic:
		return l.errorAt([]string{"benchmark", "command"}, "is the client of another scenario than the row's")
	}
	return nil
}

func (l *loadReader) bench(name string, value any, key []string) {
	l.load.Bench = append(l.load.Bench, Setting{name, value, l.Place(key...)})
}

func (l *loadReader) replay(name string, value any, key []string) {
	l.load.Replay = append(l.load.Replay, Setting{name, value, l.Place(key...)})
}

func (l *loadReader) readKey(name string, value any) error {
	key, text := []string{"benchmark", name}, engineargs.Word(value)
	switch name {
	case "isl", "osl":
		return l.checkLength(key, text)
	case "random_range_ratio":
		l.bench("random-range-ratio", typed(text), key)
	case "use_chat_template":
		l.bench("use-chat-template", typed(text), key)
	case "num_prompts_mult", "num_warmup_mult":
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 {
			return l.errorAt(key, "is not a whole number")
		}
		field := "num-prompts"
		if name == "num_warmup_mult" {
			field = "num-warmups"
		}
		l.bench(field, n*l.Conc, key)
	case "req_rate":
		rate, isNumber := ordered.Number(typed(text))
		if text != "inf" && (!isNumber || rate <= 0) {
			return l.errorAt(key, "is neither inf nor a rate")
		}
		l.load.Rate = rate
	case "custom_tokenizer", "tokenizer_mode":
		if !strings.Contains(text, "deepseek_v4") {
			return l.errorAt(key, "is %s, which our client does not have", text)
		}
		// It differs from the model's own tokenizer only in how it writes a chat.
		l.bench("dsv4", typed(l.text("benchmark", "use_chat_template")) != false, key)
	case "warmup_req_rate", "aiperf_server_metrics", "reuse_http_connections":
		l.load.Unused = append(l.load.Unused, key)
	default:
		return l.errorAt(key, "has no counterpart in our client")
	}
	return nil
}

func (l *loadReader) checkLength(key []string, text string) error {
	want := l.OSL
	if strings.EqualFold(key[len(key)-1], "isl") {
		want = l.ISL
	}
	if text != strconv.Itoa(want) {
		return l.errorAt(key, "is %s, and the row says %d", text, want)
	}
	return nil
}

func (l *loadReader) readVariable(name, text string) error {
	key := []string{"benchmark", "env", name}
	switch name {
	case "ISL", "OSL":
		return l.checkLength(key, text)
	case "RANDOM_RANGE_RATIO":
		l.bench("random-range-ratio", typed(text), key)
	case "USE_CHAT_TEMPLATE":
		l.bench("use-chat-template", typed(text), key)
	case "SERVED_MODEL_NAME":
		l.bench("served-model-name", text, key)
	case "DURATION":
		l.replay("duration", typed(text), key)
	case "MAX_MODEL_LEN":
		l.replay("max-context-length", typed(text), key)
	case "AGENTIC_WARMUP_GRACE_PERIOD":
		l.replay("warmup-timeout", typed(text), key)
	case "AIPERF_WARMUP_REQUESTS_PER_LANE":
		l.replay("warmup-requests", typed(text), key)
	case "AIPERF_EXTRA_INPUTS":
		return l.readExtraInputs(key, text)
	case CorpusVariable:
		l.load.Unused = append(l.load.Unused, key)
	case sessionHeaderVariable:
		if text == "true" {
			l.replay("session-header", "X-Dynamo-Session-ID", key)
		}
	case sessionBodyVariable: // see CheckSessions
	default:
		only, fixed := fixedVariables[name]
		switch {
		case slices.Contains(unusedVariables, name):
			l.load.Unused = append(l.load.Unused, key)
		case !fixed:
			return l.errorAt(key, "has no counterpart in our client")
		case text != only:
			return l.errorAt(key, "is %s, and our client has only %s", text, only)
		}
	}
	return nil
}

func (l *loadReader) readExtraInputs(key []string, text string) error {
	body := ordered.Object{}
	for word := range strings.FieldsSeq(text) {
		name, value, ok := strings.Cut(word, ":")
		if !ok || strings.ContainsAny(word, "{}[],") {
			return l.errorAt(key, "is not a list of NAME:VALUE")
		}
		body.Set(name, typed(value))
	}
	l.replay("extra-body", body, key)
	return nil
}

// CheckSessions refuses a replay through Dynamo whose sessions upstream's client
// would name in each request's body. Ours names them only in a header.
func (r Recipe) CheckSessions() error {
	if cmp.Or(r.text("frontend", "type"), "dynamo") == "dynamo" && r.text("benchmark", "env", sessionBodyVariable) != "0" && r.text("benchmark", "env", sessionHeaderVariable) != "true" {
		return r.errorAt([]string{"benchmark", "env", sessionBodyVariable}, "is not 0, and our client tells Dynamo of sessions only by a header, with %s: true", sessionHeaderVariable)
	}
	return nil
}

// typed returns the number or truth value that text spells, or else the text.
func typed(text string) any {
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		return lower == "true"
	}
	value, _ := ordered.Decode([]byte(text))
	if _, isNumber := ordered.Number(value); isNumber {
		return value
	}
	return text
}
