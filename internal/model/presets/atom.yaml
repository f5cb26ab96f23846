preset:
  frameworks: [atom]
  gpus: required
  weights: --model
  context: --max-model-len
  # No release up to 0.1.5 has the flags for pp, context parallelism and a forced acceptance.
  image: rocm/atom-dev:nightly_202608201032
  install: give the pool a container runtime, or install ATOM from its source
  ask-flags: {worker: [--help], refusal: unrecognized arguments|ambiguous option}
  underscores: true
  abbreviated: true
  opposites:
    --enable_prefix_caching: --no-enable_prefix_caching
    --enable_chunked_prefill: --no-enable_chunked_prefill
  aliases:
    -tp: --tensor-parallel-size
    -pp: --pipeline-parallel-size
    -dcp: --decode-context-parallel-size
    -pcp: --prefill-context-parallel-size
    -dp: --data-parallel-size
  acceptance:
    draft-tokens: [--num-speculative-tokens]
    set: {--spec-decode-acceptance-length: "${acceptance_length}"}
    unset: [--spec-decode-acceptance-rate]
command: [python3, -m, atom.entrypoints.openai_server]
args:
  - [--model, "${model}"]
  - [--host, "${host}"]
  - [--server-port, "${port}"]
  # This one is for the engine's own processes.
  - [--port, "${aux_port}"]
  - [--tensor-parallel-size, "${tp}"]
  - {if: pp > 1, args: [[--pipeline-parallel-size, "${pp}"]]}
  - {if: dcp_size > 1, args: [[--decode-context-parallel-size, "${dcp_size}"]]}
  - {if: pcp_size > 1, args: [[--prefill-context-parallel-size, "${pcp_size}"]]}
  - {if: ep > 1 and ep == tp, args: [--enable-expert-parallel]}
  - {if: dp_attn, args: [--enable-dp-attention]}
  - {if: spec_decoding == "mtp", args: [[--method, mtp], [--num-speculative-tokens, 3]]}
  - {if: max_model_len > 0, args: [[--max-model-len, "${max_model_len}"]]}
  - {if: isl > 0, args: [[--max-num-seqs, "${max_conc}"]]}
  - {if: isl > 0 and shared_prefix == 0, args: [--no-enable_prefix_caching]}
routes: {health: /health}
