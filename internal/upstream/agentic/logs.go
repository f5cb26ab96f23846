package agentic

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// findLogs returns server.log, and each watchtower-*.out in the result folder or
// up to three levels above.
func findLogs(dir string) []string {
	logs := []string{filepath.Join(dir, "server.log")}
	for range 4 {
		entries, _ := os.ReadDir(dir) // a folder that cannot be read has no log
		for _, e := range entries {
			if matched, _ := filepath.Match("watchtower-*.out", e.Name()); matched {
				logs = append(logs, filepath.Join(dir, e.Name()))
			}
		}
		dir = filepath.Dir(dir)
	}
	var found []string
	for _, path := range logs {
		if path, err := filepath.EvalSymlinks(path); err == nil && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// capacity adds up the KV tokens that the start of each log states.
func capacity(logs []string, parse func(string) int) (sum Figure) {
	const head = 64 << 20
	for _, path := range logs {
		if info, err := os.Stat(path); parse == nil || err != nil || !info.Mode().IsRegular() {
			continue
		}
		f, err := os.Open(path)
		if err != nil {
			continue
		}
		text, _ := io.ReadAll(io.LimitReader(f, head)) // what was read still counts
		f.Close()
		if tokens := parse(strings.NewReplacer("\x00", "", "\r", "\n").Replace(string(text))); tokens > 0 {
			sum = sum.plus(Known(tokens))
		}
	}
	return sum
}

var (
	vllmSize   = regexp.MustCompile(`GPU KV cache size:\s*([\d,]+)\s*tokens`)
	vllmRank   = regexp.MustCompile(`\((EngineCore(?:_DP\d+)?)\s+pid=\d+\)`)
	sglangSize = regexp.MustCompile(`\bmax_total_num_tokens=(\d+)\b`)
	sglangRank = regexp.MustCompile(`\b(DP\d+\s+TP\d+\s+EP\d+)\b`)
	sglangDP   = regexp.MustCompile(`\bdp_size=(\d+)\b`)
)

// sizes adds up the last size of each rank or, with no ranks, every size. It
// also says how many it added.
func sizes(log, hint string, size, rank *regexp.Regexp) (sum, n int) {
	ranks := map[string]int{}
	for line := range strings.Lines(log) {
		if !strings.Contains(line, hint) {
			continue
		}
		tokens := firstNumber(size, line)
		if tag := rank.FindStringSubmatch(line); tokens > 0 && tag != nil {
			ranks[tag[1]] = tokens
		} else if tokens > 0 {
			sum, n = sum+tokens, n+1
		}
	}
	if len(ranks) > 0 {
		sum, n = 0, len(ranks)
		for _, tokens := range ranks {
			sum += tokens
		}
	}
	return sum, n
}

func firstNumber(pattern *regexp.Regexp, text string) int {
	if match := pattern.FindStringSubmatch(text); match != nil {
		if n, err := strconv.Atoi(strings.ReplaceAll(match[1], ",", "")); err == nil {
			return n
		}
	}
	return 0
}

func vllmCapacity(log string) int {
	sum, _ := sizes(log, "GPU KV cache size", vllmSize, vllmRank)
	return sum
}

func sglangCapacity(log string) int {
	sum, n := sizes(log, "max_total_num_tokens", sglangSize, sglangRank)
	if n == 1 {
		return sum * max(1, firstNumber(sglangDP, log))
	}
	return sum
}
