preset:
  frameworks: [sim]
  gpus: unused
  context: --max-model-len
  simulated: true
  # It moves no cache.
  handles: [kv-p2p-transfer]
  acceptance:
    draft-tokens: [--draft-tokens]
    set: {--acceptance-length: "${acceptance_length}"}
  router-flags: [--policy]
  limits:
    batch-limit: arg.max-batch
    try:
      kv-cache-full:
        - {vary: arg.kv-tokens, default: 1048576, to: 2 * value}
      batch-limit:
        - {vary: arg.max-batch, default: peak_running, to: "max(value + 1, min(4 * value, peak_requests))"}
      prefill-stalls-decode:
        - {vary: arg.max-step-tokens, default: 8192, if: value > 64, to: "max(64, min(floor(value / 4), 32 * floor(mean_prompt_tokens / 512)))"}
      drafts-rejected:
        - {vary: arg.draft-tokens, default: 3, if: value > 1, to: 1}
      uneven-load:
        - {vary: arg.policy, of-router: true, default: '"round-robin"', to: '"round-robin"'}
      gpu-throttled:
        - {vary: arg.clock, default: '"50%"', to: '"100%"'}
  profile:
    start: /start_profile
    stop: /stop_profile
    args: [--profile-dir, "${profile_dir}"]
command: ["${infersweep}", sim]
args:
  - [--listen, "${host}:${port}"]
  - [--model, "${model}"]
  - [--tp, "${tp}"]
  - {if: max_model_len > 0, args: [[--max-model-len, "${max_model_len}"]]}
  - {if: spec_decoding != "none", args: [[--draft-tokens, 3]]}
roles:
  router:
    command: ["${infersweep}", sim, router]
    args:
      - [--listen, "${host}:${port}"]
      - {each: prefill, args: [[--prefill, "http://${host}:${port}"]]}
      - {each: decode, args: [[--worker, "http://${host}:${port}"]]}
      - {each: worker, args: [[--worker, "http://${host}:${port}"]]}
routes: {health: /health, metrics: /metrics, reset: /reset_prefix_cache}
timeouts: {boot: 1m, idle: 1m}
bench: {tokenizer: none}
