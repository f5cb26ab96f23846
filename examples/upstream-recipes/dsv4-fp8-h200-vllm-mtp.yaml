# Copy this into the recipes folder of an InferenceX checkout. It launches what
# the config's script does. Nothing depends on conc, so a curve takes one boot.
engine: vllm
env:
  VLLM_ENGINE_READY_TIMEOUT_S: 3600
  VLLM_MEMORY_PROFILER_ESTIMATE_CUDAGRAPHS: 0
args:
  - --trust-remote-code
  - --quantization=deepseek_v4_fp8
  - --tokenizer-mode=deepseek_v4
  - --reasoning-parser=deepseek_v4
  - --tool-call-parser=deepseek_v4
  - --enable-auto-tool-choice
  - --kv-cache-dtype=fp8
  - --block-size=256
  - --gpu-memory-utilization=0.95
  - --max-num-seqs=512
  - --max-num-batched-tokens=512
  - --no-enable-flashinfer-autotune
  - [--compilation-config, '{"mode":0,"cudagraph_mode":"FULL_DECODE_ONLY"}']
  - [--speculative-config, '{"method":"mtp","num_speculative_tokens":2}']
  - {if: not dp_attn, args: [--data-parallel-size=1]}
drop: [--enable-prompt-tokens-details]
bench: {dsv4: true}
timeouts: {boot: 90m}
