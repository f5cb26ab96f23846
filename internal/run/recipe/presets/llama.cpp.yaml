preset:
  frameworks: [llama.cpp, llamacpp]
  gpus: optional
  context: --ctx-size
  install: install llama.cpp (conda-forge and Homebrew have it) and put llama-server on the PATH
  split-equals: true
  aliases: {-m: --model, -a: --alias, -c: --ctx-size, -np: --parallel, -cram: --cache-ram, -hf: --hf-repo, -sm: --split-mode,
    -t: --threads, -tb: --threads-batch, -b: --batch-size, -ub: --ubatch-size, -fa: --flash-attn}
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
  - {if: isl > 0 or eval, args: [--no-cache-prompt, [--cache-ram, 0]]}
  # A reply that is not valid UTF-8 would abort its request.
  - {if: not eval, args: [[--grammar, 'root ::= [\t\n -~]*']]}
  - --metrics
routes: {health: /health, metrics: /metrics, version: /props}
timeouts: {boot: 20m}
bench: {tokenizer: none}
