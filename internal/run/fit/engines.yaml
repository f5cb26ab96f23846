# How each preset's engine limits its context, its parallel size and its memory.
#
# rule        whose way of deriving the limit from config.json it has; with none, the more generous
# context     the flag that sets the context. The engine does not start if that is above the limit
# allow-long  the variable that lifts the limit
# overrides   the flag whose JSON replaces parts of config.json
# tp          the flag of the tensor-parallel size
# memory-share  the flag that gives the share of each GPU for the weights and the KV cache
vllm: &vllm {rule: vllm, context: --max-model-len, allow-long: VLLM_ALLOW_LONG_MAX_MODEL_LEN, overrides: --hf-overrides,
  tp: --tensor-parallel-size, memory-share: --gpu-memory-utilization}
sglang: &sglang {rule: sglang, context: --context-length, allow-long: SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN, overrides: --json-model-override-args,
  tp: --tp-size, memory-share: --mem-fraction-static}
trtllm: {allow-long: TLLM_ALLOW_LONG_MAX_MODEL_LEN, tp: --tp_size}
dynamo-vllm: *vllm
dynamo-sglang: *sglang
dynamo-trt: {allow-long: TLLM_ALLOW_LONG_MAX_MODEL_LEN, tp: --tensor-parallel-size}
atom: {overrides: --hf-overrides, tp: --tensor-parallel-size, memory-share: --gpu-memory-utilization}
