# How each engine's command line reads. Flags are in their preset's usual spelling.
#
# programs       words that start the engine, and take the preset's arguments
# renamed        words that start it in another way, which the first of programs, or else the preset's, replaces
# images         parts of the names of images whose entrypoint is the engine, and that entrypoint
# abbreviates    it takes the start of a flag's name for the flag, as argparse does
# spellings      other names of the flags here, beyond the preset's aliases
# config-file    the flag whose YAML file holds further flags
# config-false   the release since which false in that file gives --no-KEY, and the keys that are off anyway
# model          flags that name the model; with none of them, the first plain word does
# owned          flags that a run sets, or that would keep its client out
# refused        flags and variables that no config can stand for, as patterns of NAME=VALUE, and why
# on-cpu         a pattern of NAME=VALUE that shows the CPU build
# ep-implied     a flag that spreads the experts over all GPUs, unless its value is none
# slots          the flag that says how many requests divide the context, and the one with which each may use all of it
# speculation    flags that turn it on; it is mtp if their value matches that
# option-flags   keys of the file of options that mean the same as a flag
- engine: vllm
  programs: [vllm serve]
  renamed: [vllm.entrypoints.openai.api_server, vllm.entrypoints.cli.main serve]
  images: {vllm-openai: vllm serve}
  abbreviates: true
  spellings: {-n: --nnodes, --tensor-parallel: --tensor-parallel-size, --pipeline-parallel: --pipeline-parallel-size, --data-parallel: --data-parallel-size}
  config-file: --config
  config-false:
    since: "0.28.0"
    off: [enforce-eager, trust-remote-code, enable-expert-parallel, enable-lora, enable-auto-tool-choice, enable-log-requests, disable-custom-all-reduce]
  model: [--model]
  owned: [--host, --port, --uds, --served-model-name, --root-path, --ssl-keyfile, --ssl-certfile, --ssl-ca-certs, --ssl-cert-reqs]
  refused:
    - {pattern: '^(--headless|--data-parallel-(rank|start-rank|size-local|hybrid-lb|external-lb)|-dp[nrl]|VLLM_DP_(SIZE|RANK))=', why: &part makes this server one part of a larger deployment}
    - &transfer {pattern: '^--kv-transfer-config.*kv_(producer|consumer)', why: *part}
    - {pattern: ^--grpc=, why: &grpc "serves gRPC, and not the OpenAI API"}
  on-cpu: ^(--device=cpu|VLLM_CPU_)
  sizes:
    tp: --tensor-parallel-size
    pp: --pipeline-parallel-size
    dp: --data-parallel-size
    dcp: --decode-context-parallel-size
    pcp: --prefill-context-parallel-size
    nodes: --nnodes
  ep-switch: --enable-expert-parallel
  context: --max-model-len
  quantization: --quantization
  speculation: [--speculative-config, --speculative-config.method, --speculative-config.model, --spec-method, --spec-model]
- engine: sglang
  programs: [sglang.launch_server, sglang serve]
  abbreviates: true
  spellings:
    --tensor-parallel-size: --tp-size
    --pipeline-parallel-size: --pp-size
    --data-parallel-size: --dp-size
    --expert-parallel-size: --ep-size
    --decode-context-parallel-size: --dcp-size
    --speculative-draft-model: --speculative-draft-model-path
  config-file: --config
  model: [--model-path]
  owned: [--host, --port, --served-model-name, --ssl-keyfile, --ssl-certfile, --ssl-ca-certs, --ssl-keyfile-password]
  refused:
    - {pattern: '^--disaggregation-mode=(prefill|decode)', why: *part}
    - {pattern: ^--(smg-)?grpc-mode=, why: *grpc}
  on-cpu: ^--device=cpu
  sizes: {tp: --tp-size, pp: --pp-size, dp: --dp-size, attention-dp: --attn-dp-size, ep: --ep-size, dcp: --dcp-size, nodes: --nnodes}
  dp-attn-switch: --enable-dp-attention
  dp-attn-needs-dp: true
  ep-implied: --moe-a2a-backend
  context: --context-length
  quantization: --quantization
  speculation: [--speculative-algorithm]
  # EAGLE with no draft of its own uses the model's MTP layers.
  mtp: ^(EAGLE|NEXTN)$
  draft: [--speculative-draft-model-path]
- engine: trtllm
  programs: [trtllm-serve serve, trtllm-serve]
  owned: [--host, --port, --served_model_name]
  refused:
    - {pattern: '^--(cp_size|context_parallel_size)=([2-9]|\d\d)', why: takes GPUs that no size of a config counts}
    - {pattern: ^--(server_role|disagg_cluster_uri)=, why: *part}
    - {pattern: ^--set=, why: "wins over the sizes of a config; its setting belongs in the file of --config"}
    - {pattern: ^--grpc=, why: *grpc}
  sizes: {tp: --tp_size, pp: --pp_size, ep: --ep_size}
  context: --max_seq_len
  options-file: --extra_llm_api_options
  option-flags:
    tensor_parallel_size: --tp_size
    pipeline_parallel_size: --pp_size
    moe_expert_parallel_size: --ep_size
    context_parallel_size: --cp_size
    max_seq_len: --max_seq_len
    max_batch_size: --max_batch_size
    max_num_tokens: --max_num_tokens
    backend: --backend
  dp-attn-switch: --enable_attention_dp
  dp-attn-option: enable_attention_dp
  speculation-option: speculative_config
- engine: atom
  programs: [atom.entrypoints.openai_server]
  abbreviates: true
  model: [--model]
  owned: [--host, --port, --server-port, --served-model-name]
  refused: [*transfer]
  sizes:
    tp: --tensor-parallel-size
    pp: --pipeline-parallel-size
    dp: --data-parallel-size
    dcp: --decode-context-parallel-size
    pcp: --prefill-context-parallel-size
  ep-switch: --enable-expert-parallel
  dp-attn-switch: --enable-dp-attention
  dp-attn-keeps-dp: true
  context: --max-model-len
  speculation: [--method]
- engine: llama.cpp
  programs: [llama-server]
  images: {llama.cpp: /app/llama-server}
  spellings:
    -ts: --tensor-split
    -dev: --device
    -hfr: --hf-repo
    -hft: --hf-token
    -md: --model-draft
    --spec-draft-model: --model-draft
    -hfd: --hf-repo-draft
    -hfrd: --hf-repo-draft
    --spec-draft-hf: --hf-repo-draft
  model: [--model, --hf-repo]
  owned: [--host, --port, --alias, --api-key-file, --api-prefix, --ssl-key-file, --ssl-cert-file]
  refused:
    - {pattern: ^LLAMA_ARG_, why: "stands for a flag, and the preset's flags would win over it"}
    - {pattern: ^--rpc=, why: *part}
    - {pattern: ^--spec-default=, why: "turns on speculation without naming its kind, as --spec-type does"}
  # It spreads a model over all the GPUs that it sees.
  split: {mode: --split-mode, lists: [--device, --tensor-split]}
  context: --ctx-size
  slots: {flag: --parallel, default: 4, unified: --kv-unified}
  speculation: [--spec-type, --model-draft, --hf-repo-draft]
- engine: sim
  renamed: [infersweep sim]
  model: [--model]
  owned: [--listen]
  sizes: {tp: --tp}
  context: --max-model-len
  speculation: [--draft-tokens]
  mtp: .
