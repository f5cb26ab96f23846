package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/infersweep/infersweep/internal/base/numeral"
)

// choice is a flag value that must be one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(s string) error {
	if !slices.Contains(c.allowed, s) {
		return fmt.Errorf("choose one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = s
	return nil
}

// choiceVar declares a flag that takes one of allowed. The first is the default.
func choiceVar(cmd *cobra.Command, value *string, name, usage string, allowed ...string) {
	*value = allowed[0]
	cmd.Flags().Var(choice{value, allowed}, name, usage)
	// This fails only for a flag that is unknown or has a function already.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

// optionalChoiceVar is choiceVar for a flag that is empty unless it is given.
func optionalChoiceVar(cmd *cobra.Command, value *string, name, usage string, allowed ...string) {
	choiceVar(cmd, value, name, usage, allowed...)
	*value, cmd.Flag(name).DefValue = "", ""
}

// formatChoice takes "text" and "table" for each other, since a command has only one of them.
type formatChoice struct{ choice }

func (c formatChoice) Set(s string) error {
	if other := map[string]string{"text": "table", "table": "text"}[s]; slices.Contains(c.allowed, other) {
		s = other
	}
	return c.choice.Set(s)
}

// formatVar declares --format. The first of formats is the default.
func formatVar(cmd *cobra.Command, value *string, formats ...string) {
	choiceVar(cmd, value, "format", "how to print the result", formats...)
	cmd.Flag("format").Value = formatChoice{choice{value, formats}}
}

// alias lets a flag be given by another name too, which its help then says.
func alias(cmd *cobra.Command, name, other string) {
	flags := cmd.Flags()
	flags.Lookup(name).Usage += " (also --" + other + ")"
	rest := flags.GetNormalizeFunc()
	flags.SetNormalizeFunc(func(f *pflag.FlagSet, given string) pflag.NormalizedName {
		if given == other {
			given = name
		}
		return rest(f, given)
	})
}

// wordSeparator joins the words of one flag on their way through pflag. No
// argument of a process can hold it.
const wordSeparator = "\x00"

// words is a flag value that takes every word up to the next flag, as
// argparse's nargs does in upstream's scripts. A repeated flag replaces the
// earlier one.
type words struct{ value *[]string }

func (w words) String() string { return strings.Join(*w.value, " ") }
func (w words) Type() string   { return "WORD..." }

func (w words) Set(s string) error {
	*w.value = strings.Split(s, wordSeparator)
	return nil
}

func (words) takesWords() {}

// wordsVar declares a flag that takes one or more words.
func wordsVar(cmd *cobra.Command, value *[]string, name, usage string) {
	cmd.Flags().Var(words{value}, name, usage)
}

// splitWordFlags rewrites args so that each flag declared by wordsVar has all
// its words in one argument, since pflag gives a flag only one.
func splitWordFlags(root *cobra.Command, args []string) []string {
	out := make([]string, 0, len(args))
	cmd, _, err := root.Find(args)
	if err != nil {
		return append(out, args...)
	}
	for i := 0; i < len(args); i++ {
		out = append(out, args[i])
		if args[i] == "--" {
			return append(out, args[i+1:]...)
		}
		if !takesWords(cmd, args[i]) {
			continue
		}
		n := slices.IndexFunc(args[i+1:], isFlag)
		if n < 0 {
			n = len(args) - i - 1
		}
		if n == 0 {
			return out // with the flag last, pflag says that it needs a value
		}
		out = append(out, strings.Join(args[i+1:i+1+n], wordSeparator))
		i += n
	}
	return out
}

func takesWords(cmd *cobra.Command, arg string) bool {
	name, ok := strings.CutPrefix(arg, "--")
	flag := cmd.Flags().Lookup(name)
	if !ok || flag == nil {
		return false
	}
	_, ok = flag.Value.(interface{ takesWords() })
	return ok
}

// isFlag reports whether arg starts a flag. A negative number is a value.
func isFlag(arg string) bool {
	_, err := strconv.ParseFloat(arg, 64)
	return len(arg) > 1 && arg[0] == '-' && err != nil
}

// optionalInt is a flag value that stays nil unless it is given.
type optionalInt struct{ value **int }

func (o optionalInt) Type() string { return "N" }

func (o optionalInt) String() string {
	if *o.value == nil {
		return ""
	}
	return strconv.Itoa(**o.value)
}

func (o optionalInt) Set(s string) error {
	n, err := numeral.Plain.Int(s)
	if err != nil {
		return err
	}
	*o.value = &n
	return nil
}

// parseConcs reads the words of a --conc that keeps some of a config's concurrencies.
func parseConcs(given []string) (concs []int, err error) {
	for _, word := range numeral.Split(given...) {
		conc, err := numeral.Plain.Int(word)
		if err != nil {
			return nil, wrongCall("--conc takes whole numbers, such as 4 16 64, not %q", word)
		}
		concs = append(concs, conc)
	}
	if len(given) > 0 && len(concs) == 0 {
		return nil, wrongCall("--conc is empty")
	}
	return concs, nil
}
