preset:
  frameworks: [sim]
  gpus: unused
  context: --max-model-len
  simulated: true
  acceptance:
    draft-tokens: [--draft-tokens]
    set: {--acceptance-length: "${acceptance_length}"}
command: ["${infersweep}", sim]
args:
  - [--listen, "${host}:${port}"]
  - [--model, "${model}"]
  - [--tp, "${tp}"]
  - {if: max_model_len > 0, args: [[--max-model-len, "${max_model_len}"]]}
  - {if: spec_decoding != "none", args: [[--draft-tokens, 3]]}
routes: {health: /health, metrics: /metrics, reset: /reset_prefix_cache}
timeouts: {boot: 1m, idle: 1m}
bench: {tokenizer: none}
