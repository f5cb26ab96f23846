package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func TestFlagsMayBeSpelledAsInOtherCommands(t *testing.T) {
	for _, tc := range []struct{ call, flag, want string }{
		{"bench --conc 1 4", "max-concurrency", "1 4"},
		{"bench --disable-tqdm", "quiet", "true"},
		{"bench --format table", "format", "text"},
		{"run --format text", "format", "table"},
		{"run --boot-timeout 90", "boot-timeout", "1m30s"},
		{"sim --tpot 0.02", "tpot", "20ms"},
		{"results best --max-ttft 500ms", "max-ttft", "0.5"},
		{"replay --concurrency 4", "conc", "4"},
		{"bot step --repository a/b", "repo", "a/b"},
		{"matrix priority --pr 7", "pr-number", "7"},
		{"changelog check --repository a/b", "repo", "a/b"},
	} {
		root := Root()
		cmd, args, err := root.Find(splitWordFlags(root, strings.Fields(tc.call)))
		if err == nil {
			err = cmd.ParseFlags(args)
		}
		if err != nil {
			t.Errorf("%s: %v", tc.call, err)
		} else if got := cmd.Flag(tc.flag).Value.String(); got != tc.want || !cmd.Flags().Changed(tc.flag) {
			t.Errorf("%s: --%s is %q, want %q", tc.call, tc.flag, got, tc.want)
		}
	}
}

func TestNoTimeIsMadeOfWhatIsNotOne(t *testing.T) {
	for _, text := range []string{"", "soon", "NaN", "inf", "1e30"} {
		if d, err := parseTime(text); err == nil {
			t.Errorf("parseTime(%q) = %v, want an error", text, d)
		}
	}
	if err := (secondsFlag{new(time.Duration)}).Set("0"); err == nil {
		t.Error("0 was taken as a time above zero")
	}
}

func TestEveryTimeMayBeBareSeconds(t *testing.T) {
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Value.Type() == "duration" {
				t.Errorf("%s --%s is pflag's duration; declare it with timeVar", cmd.CommandPath(), f.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	walk(Root())
}
