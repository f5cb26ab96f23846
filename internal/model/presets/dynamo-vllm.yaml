preset:
  frameworks: [dynamo-vllm]
  wraps: vllm
  frontend: dynamo
  gpus: required
  weights: --model
  model-name: --served-model-name
  context: --max-model-len
  image: nvcr.io/nvidia/ai-dynamo/vllm-runtime:1.6.0
  install: give the pool a container runtime, or pip install 'ai-dynamo[vllm]' (and install etcd for several nodes)
  ask-flags: {worker: [--help], router: [--help], refusal: unrecognized arguments|ambiguous option|unknown arguments}
  router-flags: [--router-mode]
  limits:
    try:
      uneven-load:
        - {vary: arg.router-mode, of-router: true, default: '"round-robin"', to: 'text == "round-robin" ? "kv" : "round-robin"'}
command: [python3, -m, dynamo.vllm]
# These belong to vLLM's HTTP server, which the worker does not have.
drop: [--host, --port, --enable-prompt-tokens-details]
args:
  - if: router_mode == "kv" and role != "decode"
    args: [[--kv-events-config, '{"publisher":"zmq","topic":"kv-events","endpoint":"tcp://*:${events_port}","enable_kv_cache_events":true}']]
roles:
  prefill: {args: [[--disaggregation-mode, prefill]]}
  decode: {args: [[--disaggregation-mode, decode]]}
