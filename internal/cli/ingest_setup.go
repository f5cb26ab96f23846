package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/report/peer"
)

// setupVars declares what the files of other load generators cannot say.
func setupVars(cmd *cobra.Command, s *peer.Setup) {
	f := cmd.Flags()
	count := func(into *int) func(string) error {
		return func(text string) (err error) {
			*into, err = numeral.Plain.Int(text)
			if err != nil || *into < 1 {
				return errors.New("give a whole number from 1")
			}
			return nil
		}
	}
	f.StringVar(&s.Hardware, "hardware", "", "other clients' files: the GPUs' `NAME`, as in h200")
	f.Func("gpus", "other clients' files: `N` GPUs served the load", count(&s.GPUs))
	f.StringVar(&s.Framework, "framework", "", "other clients' files: the engine's `NAME`")
	f.StringVar(&s.Precision, "precision", "", "other clients' files: the `NAME` of the weights' precision, as in fp8")
	f.StringVar(&s.Label, "label", "", "other clients' files: a `NAME` that keeps their curves apart from others")
	f.StringVar(&s.Model, "model", "", "other clients' files: the model's `NAME`, in place of their own")
	f.Func("sequence", "other clients' files: their `WORKLOAD`, as lengths (8k/1k) or a name (sharegpt)", func(text string) (err error) {
		s.Workload, err = peer.ParseWorkload(text)
		return err
	})
	f.Func("num-prompts", "other clients' files: `N` requests were sent, where a file does not count failures", count(&s.Requests))
	f.BoolVar(&s.WholeStreams, "whole-streams", false, "other clients' files: no stream broke, which vLLM's cannot show under a named workload")
	f.BoolVar(&s.Simulated, "simulated", false, "other clients' files: the engine was infersweep sim")
}
