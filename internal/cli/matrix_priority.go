package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/upstream/matrixjson"
)

func newPriorityCommand() *cobra.Command {
	var trigger matrix.Trigger
	var policyFile, input, labels, criteria string
	cmd := &cobra.Command{
		Use:     "priority",
		Short:   "Add a priority and a queue token to each row of a matrix or a plan",
		Example: "  infersweep matrix full-sweep | infersweep matrix priority --event-name push",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(parseStringsFlag("labels-json", labels, &trigger.Labels), parseStringsFlag("criteria-json", criteria, &trigger.Criteria)); err != nil {
				return err
			}
			if policyFile == "" {
				var err error
				if policyFile, err = matrix.FindPolicy(os.DirFS(".")); err != nil {
					return err
				}
			}
			policy, err := matrix.ReadPolicy(catalog.Machine{}, policyFile)
			if err != nil {
				return err
			}
			printBriefWarnings(cmd, policy.Warnings)
			payload, err := readMatrixInput(cmd.InOrStdin(), input)
			if err != nil {
				return err
			}
			if payload, err = policy.Annotate(payload, trigger); err != nil {
				return err
			}
			data, err := matrixjson.Prioritized(payload)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(append(data, '\n'))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&input, "input", "", "read the matrix or plan from `FILE` (default: standard input)")
	flags.StringVar(&policyFile, "policy", "", "the policy `FILE` (default: "+matrix.PolicyFile+")")
	flags.StringVar(&trigger.Event, "event-name", "", "the `NAME` of the event that asks for the sweep, such as push")
	flags.StringVar(&labels, "labels-json", "", "the pull request's labels, as a `JSON` array")
	flags.StringVar(&criteria, "criteria-json", "", "count only the adjustments named in this `JSON` array")
	flags.StringVar(&trigger.QueueNamespace, "queue-namespace", "local", "the `TEXT` that sets this sweep's queue tokens apart")
	flags.Var(optionalInt{&trigger.PRNumber}, "pr-number", "the pull request's number, for its skip-queue label")
	alias(cmd, "pr-number", "pr")
	formatVar(cmd, new(string), "json")
	return cmd
}

// parseStringsFlag fails with status 1 and not as a wrong call, as upstream does.
func parseStringsFlag(flag, text string, into *[]string) error {
	if text != "" && json.Unmarshal([]byte(text), into) != nil {
		return diag.WithFix(fmt.Errorf("--%s is not a JSON array of strings", flag), `write it as --%s '["one", "two"]'`, flag)
	}
	return nil
}

func readMatrixInput(r io.Reader, file string) (any, error) {
	const mostMiB = 256
	const fix = "give it the JSON of 'infersweep matrix full-sweep' or 'infersweep changelog plan'"
	name := cmp.Or(file, "standard input")
	if file != "" {
		f, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		r = f
	} else if f, ok := r.(*os.File); ok && isTerminal(f) {
		return nil, diag.WithFix(wrongCall("there is no matrix to read"), "%s, through a pipe or with --input", fix)
	}
	data, err := io.ReadAll(io.LimitReader(r, mostMiB<<20+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if len(data) > mostMiB<<20 {
		return nil, fmt.Errorf("read %s: it is larger than %d MiB", name, mostMiB)
	}
	payload, err := ordered.Decode(data)
	if err != nil {
		return nil, diag.WithFix(fmt.Errorf("read %s: %w", name, err), fix)
	}
	return payload, nil
}
