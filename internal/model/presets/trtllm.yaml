preset:
  frameworks: [trt, trtllm]
  gpus: required
  model-name: --served-model-name
  context: --max-seq-len
  image: nvcr.io/nvidia/tensorrt-llm/release:1.3.0rc24
  install: give the pool a container runtime, or install Open MPI and pip install tensorrt_llm
  # The image adds to LD_LIBRARY_PATH in the file that BASH_ENV names.
  image-shell: true
  ask-flags: {worker: [serve, --help], refusal: no such option}
  opposites: {--telemetry: --no-telemetry}
  # In older releases, the file of options overrides the flags.
  size-options: {tensor_parallel_size: tp, pipeline_parallel_size: pp, moe_expert_parallel_size: ep, context_parallel_size: pcp-size, enable_attention_dp: dp-attn}
  # In later ones a flag overrides the file, and --set KEY=VALUE overrides both.
  option-flags: {max_batch_size: --max_batch_size, max_num_tokens: --max_num_tokens, max_seq_len: --max_seq_len, backend: --backend}
  set-option: --set
  # A worker that spans nodes runs this once for each GPU, in one MPI world.
  mpi-command: [trtllm-llmapi-launch, trtllm-serve]
  aliases:
    --tensor_parallel_size: --tp_size
    --pipeline_parallel_size: --pp_size
    --moe_expert_parallel_size: --ep_size
    --config: --extra_llm_api_options
  acceptance:
    draft-tokens: [options.speculative_config.num_nextn_predict_layers, options.speculative_config.max_draft_len]
    # It counts the accepted drafts, without the token that every step yields.
    set: {env.TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS: "${round(100 * (acceptance_length - 1)) / 100}"}
  limits:
    batch-limit: arg.max_batch_size
    try:
      kv-cache-full:
        - {vary: arg.kv_cache_free_gpu_memory_fraction, default: 0.9, if: value < 0.95, to: 0.95}
      batch-limit:
        - {vary: arg.max_batch_size, default: peak_running, to: "max(value + 1, min(4 * value, peak_requests))"}
command: [mpirun, -n, 1, --oversubscribe, --allow-run-as-root, trtllm-serve]
args:
  - ["${model}"]
  - [--host, "${host}"]
  - [--port, "${port}"]
  - [--backend, pytorch]
  - [--extra_llm_api_options, "${options_file}"]
  - [--tp_size, "${tp}"]
  # With no size the engine chooses one, which need not be 1.
  - [--ep_size, "${ep}"]
  - {if: pp > 1, args: [[--pp_size, "${pp}"]]}
  - {if: spec_decoding == "mtp", options: {speculative_config: {decoding_type: MTP, num_nextn_predict_layers: 3}}}
  - {if: max_model_len > 0, args: [[--max_seq_len, "${max_model_len}"]]}
  # A prompt that is longer than a batch's tokens is refused.
  - if: isl > 0
    args: [[--max_batch_size, "${max_conc}"], [--max_num_tokens, "${max(8192, max_model_len + 4 * max_conc)}"]]
  - if: isl > 0 and shared_prefix == 0
    options: {kv_cache_config: {enable_block_reuse: false}}
options:
  enable_attention_dp: ${dp_attn}
  return_perf_metrics: true
routes: {health: /health, metrics: /prometheus/metrics, version: /version}
