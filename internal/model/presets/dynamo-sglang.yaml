preset:
  frameworks: [dynamo-sglang]
  wraps: sglang
  frontend: dynamo
  gpus: required
  weights: --model-path
  model-name: --served-model-name
  context: --context-length
  image: nvcr.io/nvidia/ai-dynamo/sglang-runtime:1.6.0
  install: give the pool a container runtime, or pip install 'ai-dynamo[sglang]' (and install etcd for several nodes)
  ask-flags: {worker: [--help], router: [--help], refusal: unrecognized arguments|ambiguous option|unknown arguments}
  router-flags: [--router-mode]
  limits:
    try:
      uneven-load:
        - {vary: arg.router-mode, of-router: true, default: '"round-robin"', to: 'text == "round-robin" ? "kv" : "round-robin"'}
command: [python3, -m, dynamo.sglang]
args:
  - if: router_mode == "kv" and role != "decode"
    args: [[--kv-events-config, '{"publisher":"zmq","topic":"kv-events","endpoint":"tcp://*:${events_port}"}']]
roles:
  # It tells decode workers this address, which must be the one that it listens on.
  prefill: {env: {SGLANG_HOST_IP: "${host}"}}
