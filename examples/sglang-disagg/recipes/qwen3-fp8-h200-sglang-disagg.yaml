# The preset connects the workers and the router.
engine: sglang
args: [--kv-cache-dtype=fp8_e4m3]
roles:
  prefill:
    args: [--chunked-prefill-size=16384, --mem-fraction-static=0.8]
  decode:
    args: [--mem-fraction-static=0.85]
  router:
    args: [--request-timeout-secs=3600]
