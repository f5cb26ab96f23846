preset:
  frameworks: [llama.cpp, llamacpp]
  gpus: optional
  context: --ctx-size
  cpu:
    recipe: |
      args:
        - [--threads, THREADS]
  install: install llama.cpp (conda-forge and Homebrew have it) and put llama-server on the PATH
  api-key: [--api-key, LLAMA_API_KEY]
  ask-flags: {worker: [--help], refusal: invalid argument}
  split-equals: true
  underscores: true
  on-off: [--flash-attn, --fit, --reasoning, --log-colors]
  opposites:
    --perf: --no-perf
    --escape: --no-escape
    --kv-offload: --no-kv-offload
    --repack: --no-repack
    --mmap: --no-mmap
    --direct-io: --no-direct-io
    --op-offload: --no-op-offload
    --log-prefix: --no-log-prefix
    --log-timestamps: --no-log-timestamps
    --kv-unified: --no-kv-unified
    --cache-idle-slots: --no-cache-idle-slots
    --context-shift: --no-context-shift
    --warmup: --no-warmup
    --cont-batching: --no-cont-batching
    --mmproj-auto: --no-mmproj-auto
    --mmproj-offload: --no-mmproj-offload
    --webui-mcp-proxy: --no-webui-mcp-proxy
    --ui-mcp-proxy: --no-ui-mcp-proxy
    --webui: --no-webui
    --ui: --no-ui
    --cache-prompt: --no-cache-prompt
    --slots: --no-slots
    --models-autoload: --no-models-autoload
    --jinja: --no-jinja
    --skip-chat-parsing: --no-skip-chat-parsing
    --prefill-assistant: --no-prefill-assistant
  aliases: {-m: --model, -a: --alias, -c: --ctx-size, -np: --parallel, -cram: --cache-ram, -hf: --hf-repo, -sm: --split-mode,
    -t: --threads, -tb: --threads-batch, -b: --batch-size, -ub: --ubatch-size, -fa: --flash-attn, -fit: --fit, -rea: --reasoning,
    -e: --escape, -kvo: --kv-offload, -nkvo: --no-kv-offload, -nr: --no-repack, -dio: --direct-io, -ndio: --no-direct-io,
    -kvu: --kv-unified, -no-kvu: --no-kv-unified, -cb: --cont-batching, -nocb: --no-cont-batching, --no-mmproj: --no-mmproj-auto}
  limits:
    batch-limit: arg.parallel
    try:
      batch-limit:
        - {vary: arg.parallel, default: peak_running, to: "max(value + 1, min(4 * value, peak_requests))"}
      prefill-stalls-decode:
        - {vary: arg.batch-size, default: 2048, if: value > 256, to: "max(256, min(floor(value / 4), 32 * floor(mean_prompt_tokens / 512)))"}
      drafts-rejected:
        - {vary: arg.spec-draft-n-max, if: value > 1, to: 1}
command: [llama-server]
args:
  - {if: lower(model) endsWith ".gguf", args: [[--model, "${model}"]]}
  - {if: not (lower(model) endsWith ".gguf"), args: [[--hf-repo, "${model}"]]}
  - [--alias, "${model}"]
  - [--host, "${host}"]
  - [--port, "${port}"]
  # The slots share the context, and a reply that does not fit is cut short in silence.
  - [--parallel, "${max_conc}"]
  - [--ctx-size, "${max_conc * max_model_len}"]
  # It takes all the GPUs that it sees, and splits a model in one way only.
  - {if: tp > 1 and pp == 1, args: [[--split-mode, row]]}
  - {if: pp > 1 and tp == 1, args: [[--split-mode, layer]]}
  - {if: spec_decoding == "mtp", args: [[--spec-type, draft-mtp], [--spec-draft-n-max, 3]]}
  - {if: (isl > 0 and shared_prefix == 0) or eval, args: [--no-cache-prompt, [--cache-ram, 0]]}
  # A reply that is not valid UTF-8 would abort its request.
  - {if: not eval, args: [[--grammar, 'root ::= [\t\n -~]*']]}
  - --metrics
routes: {health: /health, metrics: /metrics, version: /props}
timeouts: {boot: 20m}
bench: {tokenizer: none}
