# How each engine's command line reads. Flags are in their preset's usual spelling,
# and the first of a list stands for the others.
#
# programs     words that start the engine, and take the preset's arguments
# renamed      words that start it in another way, which the preset's replace
# images       parts of the names of images whose entrypoint is the engine, and that entrypoint
# model        flags that name the model; with none of them, the first plain word does
# owned        flags that a run sets, or that would keep its client out
# speculation  flags that turn it on; it is mtp if their value matches that
- engine: vllm
  programs: [vllm serve]
  renamed: [vllm.entrypoints.openai.api_server]
  images: {vllm-openai: vllm serve}
  underscores-are-dashes: true
  model: [--model]
  owned: [--host, --port, --uds, --served-model-name, --api-key]
  sizes:
    tp: [--tensor-parallel-size, --tensor-parallel]
    pp: [--pipeline-parallel-size, --pipeline-parallel]
    dp: [--data-parallel-size, --data-parallel]
    dcp: [--decode-context-parallel-size]
    pcp: [--prefill-context-parallel-size]
    nodes: [--nnodes]
  ep-switch: --enable-expert-parallel
  context: --max-model-len
  speculation: [--speculative-config, --speculative-config.method, --speculative-config.model]
- engine: sglang
  programs: [sglang.launch_server, sglang serve]
  model: [--model-path]
  owned: [--host, --port, --served-model-name, --api-key]
  sizes:
    tp: [--tp-size, --tensor-parallel]
    pp: [--pp-size, --pp]
    dp: [--dp-size]
    ep: [--ep-size]
    dcp: [--dcp-size]
    nodes: [--nnodes]
  dp-attn-switch: --enable-dp-attention
  context: --context-length
  speculation: [--speculative-algorithm, --speculative-algo]
  # EAGLE with no draft of its own uses the model's MTP layers.
  mtp: ^(EAGLE|NEXTN)$
  draft: [--speculative-draft-model-path, --speculative-draft-model]
- engine: trtllm
  programs: [trtllm-serve serve, trtllm-serve]
  owned: [--host, --port, --served_model_name]
  sizes: {tp: [--tp_size], pp: [--pp_size], ep: [--ep_size]}
  context: --max_seq_len
  options-file: --extra_llm_api_options
  dp-attn-option: enable_attention_dp
  speculation-option: speculative_config
- engine: atom
  programs: [atom.entrypoints.openai_server]
  model: [--model]
  owned: [--host, --port, --server-port, --served-model-name]
  sizes:
    tp: [--tensor-parallel-size]
    pp: [--pipeline-parallel-size]
    dcp: [--decode-context-parallel-size]
    pcp: [--prefill-context-parallel-size]
  ep-switch: --enable-expert-parallel
  dp-attn-switch: --enable-dp-attention
  context: --max-model-len
  speculation: [--method]
- engine: llama.cpp
  programs: [llama-server]
  images: {llama.cpp: /app/llama-server}
  model: [--model, --hf-repo]
  owned: [--host, --port, --alias, --api-key, --api-key-file]
  speculation: [--spec-type, --model-draft, -md]
- engine: sim
  renamed: [infersweep sim]
  model: [--model]
  owned: [--listen]
  sizes: {tp: [--tp]}
  context: --max-model-len
  speculation: [--draft-tokens]
  mtp: .
