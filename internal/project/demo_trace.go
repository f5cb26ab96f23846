package project

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
)

// demoTrace makes up coding sessions in the Weka format: each turn's prompt is
// the one before and a little more.
func demoTrace() []byte {
	const sessions, turns, blockSize = 24, 40, 64
	random := rand.New(rand.NewPCG(1, 2))
	var out bytes.Buffer
	for session := range sessions {
		var requests []map[string]any
		var ids []int
		for turn, blocks := 0, 40+random.IntN(20); turn < turns; turn, blocks = turn+1, blocks+1+random.IntN(2) {
			for len(ids) < blocks {
				ids = append(ids, len(ids))
			}
			requests = append(requests, map[string]any{
				"type": "n", "model": "demo", "t": float64(turn) / 4, "api_time": float64(18+random.IntN(6)) / 100,
				"in": blocks * blockSize, "out": 16 + random.IntN(16), "hash_ids": ids,
			})
		}
		_ = json.NewEncoder(&out).Encode(map[string]any{ // plain data, into memory
			"id": fmt.Sprint("made-up-", session), "models": []string{"demo"}, "block_size": blockSize, "hash_id_scope": "local", "requests": requests,
		})
	}
	return out.Bytes()
}
