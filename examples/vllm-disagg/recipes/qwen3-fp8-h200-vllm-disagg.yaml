# The preset connects the workers and the router. The image must also hold the
# router: add `pip install vllm-router` to the one that the config names.
engine: vllm
args: [--kv-cache-dtype=fp8]
roles:
  prefill:
    args: [--enforce-eager, --max-num-batched-tokens=16384]
  decode:
    args:
      - [--compilation-config, '{"cudagraph_mode":"FULL_DECODE_ONLY"}']
  router:
    args: [--request-timeout-secs=3600]
