# Copy this into the recipes folder of an InferenceX checkout. It launches what
# the config's script does, and infersweep measures it.
engine: sglang
env:
  SGLANG_USE_AITER: 1
  SGLANG_USE_AITER_UNIFIED_ATTN: 1
  SGLANG_MAMBA_SSM_DTYPE: bfloat16
  AITER_FLYDSL_FORCE: 1
args:
  - --trust-remote-code
  - --attention-backend=aiter
  - --enable-aiter-allreduce-fusion
  - --mem-fraction-static=0.8
  - --page-size=16
  - --watchdog-timeout=1200
  - [--model-loader-extra-config, '{"enable_multithread_load": true}']
  # This costs a boot a point. Without it the preset sizes one boot for a curve.
  - --max-running-requests=${conc}
drop: [--context-length, --enable-metrics, --enable-cache-report]
