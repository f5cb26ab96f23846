package eval

import (
	"slices"

	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// approve asks a meter whether the requests may be sent. starts calls add with the
// start of each, as [asker.send] takes it.
func (a *asker) approve(meter *spend.Meter, starts func(add func(start []byte))) error {
	return meter.Approve(func() (e spend.Estimate, err error) {
		e.Attempts = a.retrier.Attempts
		starts(func(start []byte) {
			if err == nil {
				err = e.AddBody(withSettings(start, a.settings), stream.Chat)
			}
		})
		return e, err
	})
}

func withSettings(start, settings []byte) []byte {
	return slices.Concat(start, []byte(","), settings[1:])
}
