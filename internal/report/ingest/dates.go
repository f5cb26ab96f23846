package ingest

import (
	"fmt"
	"time"
)

// clockSkew is how far another machine's clock may be ahead of ours.
const clockSkew = 10 * time.Minute

// InFuture reports whether a time has not come. A run of such a date would hold
// its curves against every real run until then.
func InFuture(t time.Time) bool { return t.After(time.Now().Add(clockSkew)) }

// ParseTime reads a day, which starts at midnight in UTC, or a time with its zone.
// It refuses the future. A day that has begun here, and not yet in UTC, is now.
func ParseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02 15:04:05Z07"} {
		t, err := time.Parse(layout, text)
		switch now := time.Now(); {
		case err != nil || t.UTC().Year() < 1970:
		case !InFuture(t):
			return t.UTC(), nil
		case text == now.Format(time.DateOnly):
			return now.UTC(), nil
		default:
			return time.Time{}, fmt.Errorf("%s is in the future: it is now %s", text, now.UTC().Format(time.RFC3339))
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a date, such as 2026-05-13 or 2026-05-13T09:30:00Z", text)
}

// BestKnownStart returns the start with the more reliable source. Of two that the caller
// gave, the second is a correction. Of two file times the earlier wins, and of any other
// two the later.
func BestKnownStart(a time.Time, aBy DateSource, b time.Time, bBy DateSource) (time.Time, DateSource) {
	if bBy > aBy || bBy == aBy && (bBy == ByCaller || a.IsZero() || b.After(a) == (bBy != ByFileTime)) {
		return b, bBy
	}
	return a, aBy
}
