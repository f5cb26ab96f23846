package dataset

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
)

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, text string, o Options) (*Contents, []Entry) {
	t.Helper()
	file, err := Open(saved(t, text), o)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	entries := make([]Entry, file.Len())
	for i := range entries {
		if entries[i], err = file.Entry(i); err != nil {
			t.Fatal(err)
		}
	}
	return file.Contents, entries
}

func faultLines(err error) (lines []int) {
	faults, _ := errors.AsType[diag.List](err)
	for _, f := range faults {
		lines = append(lines, f.Line)
	}
	return lines
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

const (
	hello = `{"id": "a", "conversations": [{"from": "human", "value": "say \"],\\"}, {"from": "gpt", "value": "hello"}]}`
	lone  = `{"conversations": [{"from": "human", "value": "alone"}]}`
	long  = `{"conversations": [{"from": "system", "value": "s"}, {"from": "human", "value": "q1"}, {"from": "gpt", "value": "a1"}, ` +
		`{"from": "human", "value": "q2"}, {"from": "gpt", "value": "a2"}, {"from": "gpt", "value": "again"}, {"from": "human", "value": "q3"}]}`
)

func TestShareGPTIsTheSameHoweverItWasSaved(t *testing.T) {
	lines := hello + "\n" + lone + "\n" + long + "\n"
	want, _ := read(t, lines, Options{ShareGPT: true})
	for name, text := range map[string]string{
		"a list on one line": "[" + hello + "," + lone + "," + long + "]",
		"a list on many":     "\uFEFF [\r\n  " + hello + " ,\r\n" + lone + ",\r\n" + long + "\r\n]\r\n",
		"gzip":               zipped(lines),
		"blank lines":        "\n" + strings.ReplaceAll(lines, "\n", " \r\n\n"),
	} {
		got, entries := read(t, text, Options{ShareGPT: true})
		if got.SHA256 != want.SHA256 || len(entries) != 2 || entries[0].Turns[0].Prompt != `say "],\` || entries[1].Turns[0].Reply != "q1" {
			t.Errorf("%s: got %+v", name, entries)
		}
	}
	if other, _ := read(t, strings.Replace(lines, "hello", "hallo", 1), Options{ShareGPT: true}); other.SHA256 == want.SHA256 {
		t.Error("other content has the same hash")
	}
}

func TestAConversationLastsWhileItsSpeakersAlternate(t *testing.T) {
	_, entries := read(t, long, Options{ShareGPT: true, Turns: 9})
	if turns := entries[0].Turns; len(turns) != 2 || len(turns[0].Messages) != 2 || turns[1].Prompt != "q2" || turns[1].Reply != "a2" {
		t.Errorf("got %+v", turns)
	}
}

func TestShareGPTFollowsVLLMsBounds(t *testing.T) {
	for _, tc := range []struct {
		pairs  [][2]int
		length int
		want   []int
	}{
		{[][2]int{{4, 4}}, 0, []int{4}},
		{[][2]int{{3, 4}}, 0, nil},
		{[][2]int{{4, 3}}, 0, nil},
		{[][2]int{{4, 0}}, 1, []int{1}},
		{[][2]int{{1024, 1024}}, 0, []int{1024}},
		{[][2]int{{1025, 4}}, 0, nil},
		{[][2]int{{1024, 1025}}, 0, nil},
		{[][2]int{{1024, 4}}, 1025, nil},
		{[][2]int{{9, 9}, {1, 2}, {2000, 9}, {9, 9}}, 0, []int{9, 2}},
	} {
		var e Entry
		for _, pair := range tc.pairs {
			e.Turns = append(e.Turns, Turn{Prompt: strings.Repeat("a", pair[0]), Reply: strings.Repeat("a", pair[1])})
		}
		if got := ReplyLengths(e, func(text string) int { return len(text) }, tc.length); !slices.Equal(got, tc.want) {
			t.Errorf("%v at %d gave %v, want %v", tc.pairs, tc.length, got, tc.want)
		}
	}
}

func TestTheShuffleIsPythons(t *testing.T) {
	for seed, want := range map[uint32][]int32{0: {7, 8, 1, 5, 3, 4, 2, 0, 9, 6}, 7: {7, 11, 3, 10, 8, 4, 9, 1, 0, 6, 2, 5}} {
		if got := Shuffled(len(want), seed); !slices.Equal(got, want) {
			t.Errorf("seed %d gave %v, want %v", seed, got, want)
		}
	}
}

func TestALineKeepsItsOwnFields(t *testing.T) {
	const request = `{"model": "x", "messages": [{"role": "user", "content": "a"}], "max_completion_tokens": 9, "stream": false,
		"temperature": 1.0, "seed": null, "id": 4, "n": 1, "tools": [{"type": "function"}]}`
	line := strings.ReplaceAll(request, "\n", "")
	contents, entries := read(t, line+"\n"+`{"custom_id": "1", "method": "POST", "url": "/v1/chat/completions", "body": `+line+"}", Options{Drop: []string{"id"}})
	for _, e := range entries {
		if fields, _ := ordered.Marshal(e.Fields); string(fields) != `{"model":"x","temperature":1.0,"n":1,"tools":[{"type":"function"}]}` || e.Turns[0].Output != 9 {
			t.Errorf("got %s and %+v", fields, e.Turns)
		}
	}
	if contents.Records != 2 || contents.Unstreamed != 2 || contents.Unlimited != 0 || !slices.Equal(contents.Models, []string{"x"}) {
		t.Errorf("got %+v", contents)
	}
}

func TestConversationsOfLines(t *testing.T) {
	const chat = `{"messages": [{"role": "system"}, {"role": "user"}, {"role": "assistant"}, {"role": "user"},` +
		`{"role": "assistant", "tool_calls": [{}]}, {"role": "tool"}, {"role": "assistant"}]}`
	const turns = `{"messages": [{"role": "system"}], "turns": ["a", {"prompt": "b", "output_tokens": 2, "think_time": 3}, "c"], "max_tokens": 5}`
	for _, tc := range []struct {
		line  string
		turns int
		want  string // messages/output of each turn
	}{{chat, 0, "7/0 "}, {chat, 5, "2/0 3/0 "}, {turns, 0, "2/5 1/2 1/5 "}, {turns, 2, "2/5 1/2 "}} {
		var got string
		_, entries := read(t, tc.line, Options{Turns: tc.turns})
		for _, turn := range entries[0].Turns {
			got += fmt.Sprintf("%d/%d ", len(turn.Chat()), turn.Output)
		}
		if got != tc.want {
			t.Errorf("%s at %d turns gave %q, want %q", tc.line, tc.turns, got, tc.want)
		}
	}
}

func TestEveryBadRecordIsNamed(t *testing.T) {
	for _, tc := range []struct {
		text string
		o    Options
		want []int
	}{
		{`{"prompt": "fine"}
{"prompt": "cut

{"text": "wrong key"}
{"prompt": [1, 2]}
{"prompt": "a", "max_tokens": 0}
{"messages": [{"content": "no role"}]}
{"prompt": "a", "messages": [{"role": "user"}]}
[]
{"prompt": "a", "n": 2}
{"url": "/v1/embeddings", "body": {"prompt": "a"}}
{"turns": ["a", ""]}
{"turns": [{"prompt": "a", "temperature": 1}]}
{"turns": ["a"], "think_time": -1}
{"prompt": "a", "max_tokens": "many"}`, Options{}, []int{2, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}},
		{"\n", Options{}, []int{0}},
		{"[\n" + hello + ",\n7,\n{\n\"conversations\": [{}, {}]},\n" + hello, Options{ShareGPT: true}, []int{3, 4, 6}},
		{"[" + hello + "]\n" + hello, Options{ShareGPT: true}, []int{2}},
		{"[" + hello + ",\n", Options{ShareGPT: true}, []int{2}},
	} {
		if _, err := Open(saved(t, tc.text), tc.o); !slices.Equal(faultLines(err), tc.want) {
			t.Errorf("want faults on lines %v, got:\n%v", tc.want, err)
		}
	}
}

func TestOnlyTheRecordsWithinReachAreHeld(t *testing.T) {
	c, err := Options{Keep: 2}.index("file", strings.NewReader(strings.Repeat(`{"prompt": "a"}`+"\n", 5)))
	if err != nil || c.Records != 5 || len(c.spans) != 2 {
		t.Errorf("got %+v and %v", c, err)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add([]byte("["+hello+","+long+"]"), true, 2)
	f.Add([]byte(`{"turns": ["a", {"messages": [{"role": "a"}]}]}`+"\r\n\r\n"+`{"body": {"prompt": "a"}}`), false, 0)
	f.Fuzz(func(t *testing.T, data []byte, shareGPT bool, turns int) {
		o := Options{ShareGPT: shareGPT, Turns: turns, Keep: 100}
		c, err := o.index("fuzz", iotest.HalfReader(bytes.NewReader(data)))
		if err != nil {
			return
		}
		for _, at := range c.spans {
			if e, usable, err := o.parse(data[at.offset:][:at.size]); err != nil || !usable || len(e.Turns) == 0 {
				t.Fatalf("an accepted record does not read back: %v", err)
			}
		}
	})
}

const azure = "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46.5000000,374,44\n2023-11-16 18:15:47.0000000,1396,109\n2023-11-16 18:15:49.7500000,879,55\n"

func TestLogsGiveTimesAndLengths(t *testing.T) {
	want := []Row{{0, 374, 44}, {0.5, 1396, 109}, {3.25, 879, 55}}
	for name, tc := range map[string]struct{ text, columns string }{
		"Azure":           {text: azure},
		"gzip and CRLF":   {text: zipped("\uFEFF" + strings.ReplaceAll(azure, "\n", "\r\n"))},
		"CR":              {text: strings.ReplaceAll(azure, "\n", "\r")},
		"zones":           {text: "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-10 00:00:00.5+00:00,374,44\n2024-05-10 02:00:01+02:00,1396,109\n2024-05-10 00:00:03.75Z,879,55"},
		"BurstGPT":        {text: "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n5,a,374,44,1,b\n5.25,a,9,0,9,b\n5.5,a,1396,109,1,b\n8.25,a,879,55,1,b\n"},
		"a spreadsheet's": {text: "My log\n;;\ntime;input tokens;output tokens\n0;374;44\n;;\n0,5;1 396;109\n3,25;879;55\n"},
		"named, unsorted": {text: "b\ta\tat\n55\t879\t3250\n44\t374\t0\n109\t1396.0\t500\n", columns: "time=at, input=a,output=b,unit=ms"},
		"Unix ms":         {text: "timestamp,input_length,output_length,text\n1700000000000,374,44,\"a\nb\"\n1700000000500,\"1,396\",109,\n1700000003250,879,55,\n"},
	} {
		columns, _ := ParseColumns(tc.columns)
		log, err := ReadLog(saved(t, tc.text), columns, Window{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if !slices.EqualFunc(log.Rows, want, func(a, b Row) bool {
			return math.Abs(a.Seconds-b.Seconds) < 1e-6 && a.Input == b.Input && a.Output == b.Output
		}) {
			t.Errorf("%s: got %v", name, log.Rows)
		}
	}
}

func TestASpreadsheetsDatesAreNotTakenForSeconds(t *testing.T) {
	path := saved(t, "time,input_len,output_len\n45246.5,3,4\n45246.75,3,4\n")
	if _, err := ReadLog(path, Columns{}, Window{}); err == nil || !strings.Contains(err.Error(), "dates in days") {
		t.Errorf("with no unit: %v", err)
	}
	for unit, want := range map[string]float64{"unit=d": 6 * 3600, "unit=s": 0.25} {
		columns, _ := ParseColumns(unit)
		if log, err := ReadLog(path, columns, Window{}); err != nil || log.Seconds() != want {
			t.Errorf("%s: got %v, %v", unit, log, err)
		}
	}
}

func TestALogInJSONIsCalledSo(t *testing.T) {
	const row = `{"timestamp": 0, "input_length": 3, "output_length": 4}`
	for _, text := range []string{row + "\n" + row, "[\n  " + row + "\n]"} {
		if _, err := ReadLog(saved(t, text), Columns{}, Window{}); err == nil || !strings.Contains(err.Error(), "the file is JSON") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestAWindowHoldsTheEarliestRows(t *testing.T) {
	text := []byte("time,input_len,output_len\n")
	for i := range 20000 {
		text = fmt.Appendf(text, "%d,%d,1\n", i*7919%20000, 1+i*7919%20000)
	}
	for _, w := range []Window{{Rows: 3}, {Seconds: 3}, {Rows: 3, Seconds: 9}} {
		log, err := readLog("log", bytes.NewReader(text), Columns{}, w)
		if err != nil || !slices.Equal(log.Rows, []Row{{0, 1, 1}, {1, 2, 1}, {2, 3, 1}}) || log.Total != 20000 || log.Rate() != 1 || cap(log.Rows) > 10000 {
			t.Errorf("%+v gave %+v and %v", w, log, err)
		}
	}
}

func TestEveryBadRowIsNamed(t *testing.T) {
	for text, want := range map[string][]int{
		"title\n" + azure + "16/11/2023 18:15,1,1\n2023-11-16 18:15:50,-1,1\n2023-11-16 18:15:50,1\n2023-11-16 18:15:50,1.5,1\n\"open": {6, 7, 8, 9, 10},
		"time,input_len,output_len\nNaN,1,1":           {2},
		"title\ntime,input_len,reply\n1,1,1":           {2},
		"time,timestamp,input_len,output_len\n1,1,1,1": {1},
		"time,input_len,output_len\n1,1,1\n1,2,2":      {0},
		"": {0},
	} {
		if _, err := ReadLog(saved(t, text), Columns{}, Window{}); !slices.Equal(faultLines(err), want) {
			t.Errorf("want faults on lines %v, got:\n%v", want, err)
		}
	}
}

func FuzzLog(f *testing.F) {
	f.Add(azure, "")
	f.Add("a;b;c\n1,5;2;3\n\"2\";3;4", "time=a,input=b,output=c,unit=us")
	f.Fuzz(func(t *testing.T, text, names string) {
		columns, _ := ParseColumns(names)
		log, err := readLog("fuzz", strings.NewReader(text), columns, Window{})
		if err != nil {
			return
		}
		for i, row := range log.Rows {
			if row.Input < 1 || row.Output < 1 || !(row.Seconds >= log.Rows[max(i-1, 0)].Seconds) || !(log.Rate() > 0) {
				t.Fatalf("accepted %+v", log.Rows)
			}
		}
	})
}
