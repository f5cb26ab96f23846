package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
)

// declareData declares the flags of a user's own traffic.
func (o *benchOptions) declareData(cmd *cobra.Command) {
	f, p := cmd.Flags(), &o.Spec.Prompts
	f.StringVar(&p.DatasetName, "dataset-name", prompts.Random, "random; or for --dataset-path, custom (your prompts, or an OpenAI batch file), sharegpt, or log (times and lengths in CSV)")
	f.StringVar(&p.Dataset, "dataset-path", "", "send the prompts, chats or request log of this `FILE`")
	f.IntVar(&p.ShareGPTOutputLen, "sharegpt-output-len", 0, "most tokens in a reply to ShareGPT (default: those of the recorded reply)")
	wordsVar(cmd, &p.DropFields, "drop-fields", "fields of the file's lines that are not sent, as in id,model")
	f.StringVar(&p.InputDist, "input-len-dist", "", "the `DISTRIBUTION` of prompt lengths: uniform, normal, lognormal or exponential, as in lognormal:mean=1000,sd=800,max=8k")
	f.StringVar(&p.OutputDist, "output-len-dist", "", "the `DISTRIBUTION` of reply lengths, as in uniform:min=50,max=500")
	f.StringVar(&p.Mix, "length-mix", "", "a weighted `MIX` of input and output lengths, as in 1k/128:70,8k/1k:30")
	f.IntVar(&p.Turns, "turns", 0, "send conversations of up to this many turns, with the real replies fed back; counts and concurrency are then of conversations")
	f.StringVar(&p.ThinkTime, "think-time", "", "the `WAIT` between a reply and the next turn, as in 2s or exponential:mean=5s")
	f.Float64Var(&p.LogSpeed, "log-speed", 1, "play a log this many times as fast; or give --request-rate, for its schedule at that mean rate")
	f.StringVar(&p.LogColumns, "log-columns", "", "a log's `COLUMNS`, as in time=at,input=in,output=out,unit=ms (default: the names of Azure's traces, BurstGPT and the like)")
	f.StringVar(&p.WorkloadName, "workload-name", "", "the `NAME` of the workload's curves (default: that of the file)")
}

// parseData completes the flags of a user's own traffic.
func (o *benchOptions) parseData() error {
	p := &o.Spec.Prompts
	p.DropFields = append([]string(nil), strings.FieldsFunc(strings.Join(p.DropFields, ","), func(r rune) bool { return r == ',' || r == ' ' })...)
	lengthsOwn := p.Mix != "" || p.Format() == prompts.ShareGPT || p.Format() == prompts.Log
	switch {
	case !(p.LogSpeed > 0):
		return errors.New("--log-speed must be a positive number")
	case o.Given("turns") && p.Turns < 1:
		return fmt.Errorf("--turns must be from 1 to %d", prompts.MaxTurns)
	case o.Given("random-input-len") && (p.InputDist != "" || lengthsOwn):
		return errors.New("--random-input-len would have no effect, since a distribution, a mix or the file sets the lengths")
	case o.Given("random-output-len") && (p.OutputDist != "" || lengthsOwn):
		return errors.New("--random-output-len would have no effect, since a distribution, a mix or the file sets the lengths; ShareGPT takes --sharegpt-output-len")
	}
	if !o.Given("log-speed") {
		p.LogSpeed = 0
	}
	if p.DatasetName == prompts.Random {
		p.DatasetName = ""
	}
	return nil
}

// benchTurns is the table of a conversation's turns.
func benchTurns(turns []metrics.Turn) string {
	header := table.Row{"Turn", "requests", "tokens in", "tokens out", "TTFT ms mean", "median", "p90", "p99", "cached"}
	t := benchTable(header, len(header)-1)
	for _, turn := range turns {
		cached := "-"
		if turn.CachedShare != nil {
			cached = fmt.Sprintf("%.0f%%", 100**turn.CachedShare)
		}
		t.AppendRow(table.Row{
			fmt.Sprint(turn.Turn), turn.Requests, fmt.Sprintf("%.0f", turn.MeanInput), fmt.Sprintf("%.0f", turn.MeanOutput),
			benchNumber(turn.MeanTTFTMS), benchNumber(turn.MedianTTFTMS), benchNumber(turn.P90TTFTMS), benchNumber(turn.P99TTFTMS), cached,
		})
	}
	return t.Render()
}
