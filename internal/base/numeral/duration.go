package numeral

import "time"

// Duration converts the seconds that files and figures hold.
func Duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
