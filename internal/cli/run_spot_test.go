package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/experiment/spot"
)

func TestOnlyAQuietNightSaysThatNothingMoved(t *testing.T) {
	for status, quiet := range map[spot.Status]bool{spot.Quiet: true, spot.Undecided: false, spot.Dropped: false} {
		var out strings.Builder
		cmd := new(cobra.Command)
		cmd.SetOut(&out)
		printSpotCheck(cmd, &spot.Report{Curves: []spot.Result{{Status: spot.Quiet}, {Status: status}}})
		if strings.Contains(out.String(), "Nothing moved") != quiet {
			t.Errorf("with a curve that is %s:\n%s", status, &out)
		}
	}
}
