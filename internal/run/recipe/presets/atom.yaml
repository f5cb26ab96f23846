preset:
  frameworks: [atom]
  gpus: required
  weights: --model
  context: --max-model-len
  image: rocm/atom:rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.10.0_atom0.1.3
  install: give the pool a container runtime, or install ATOM from its source
  aliases:
    -tp: --tensor-parallel-size
    -pp: --pipeline-parallel-size
    -dcp: --decode-context-parallel-size
    -pcp: --prefill-context-parallel-size
    --enable_prefix_caching: --no-enable_prefix_caching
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
  - {if: isl > 0, args: [[--max-num-seqs, "${max_conc}"], --no-enable_prefix_caching]}
routes: {health: /health}
