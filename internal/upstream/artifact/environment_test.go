package artifact

import (
	"strings"
	"testing"
)

func TestAWrongVariableIsNamed(t *testing.T) {
	const (
		base   = "RUNNER_TYPE=h FRAMEWORK=f PRECISION=p SPEC_DECODING= MODEL_PREFIX=m IMAGE=i ISL=1 OSL=1 DISAGG=false "
		single = base + "TP=4 EP_SIZE=8 DP_ATTENTION=True PP_SIZE=2 "
		multi  = base + "IS_MULTINODE=TRUE PREFILL_GPUS=4 PREFILL_NUM_WORKERS=1 PREFILL_TP=4 PREFILL_EP=1 PREFILL_DP_ATTN=false " +
			"DECODE_GPUS=4 DECODE_NUM_WORKERS=2 DECODE_TP=2 DECODE_EP=1 DECODE_DP_ATTN=true "
	)
	for settings, want := range map[string]string{
		single:                              "",
		multi:                               "",
		base:                                "TP, EP_SIZE, DP_ATTENTION",
		single + "TP=0":                     `TP is "0"`,
		single + "TP=99999999999":           "TP is",
		single + "PCP_SIZE=":                `PCP_SIZE is ""`,
		single + "DISAGG=true":              "IS_MULTINODE",
		single + `ROUTER_METADATA={"a":""}`: "ROUTER_METADATA",
		multi + "DECODE_GPUS=-1":            "DECODE_GPUS",
		multi + "DECODE_HARDWARE=b200":      "together",
	} {
		env := environment{lookup: lookupIn(settings)}
		id := env.identity()
		if err := env.err(); want == "" && (err != nil || id.GPUs != 8 || len(env.warnings) > 0) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %d GPUs, %v, %v; want %q", settings, id.GPUs, env.warnings, err, want)
		}
	}
}
