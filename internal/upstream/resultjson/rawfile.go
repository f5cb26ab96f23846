package resultjson

import (
	"fmt"
	"math"
	"path"

	"github.com/infersweep/infersweep/internal/upstream/pyjson"
)

// EncodeRaw writes a raw file, on one line as upstream's client does.
func EncodeRaw(raw any) ([]byte, error) { return pyjson.Style{}.Marshal(raw) }

// RawFileName returns the name that upstream's client gives a raw file. A rate or a
// concurrency of zero means no limit.
func RawFileName(backend string, rate float64, concurrency int, model, date string) string {
	rateText, limit := []byte("inf"), ""
	if rate > 0 && !math.IsInf(rate, 1) {
		rateText, _ = pyjson.Style{}.Marshal(rate) // it is finite
	}
	if concurrency > 0 {
		limit = fmt.Sprintf("-concurrency%d", concurrency)
	}
	return fmt.Sprintf("%s-%sqps%s-%s-%s.json", backend, rateText, limit, path.Base(model), date)
}
