engine: sim
args:
  - --weight-time=5ms
  - --decode-time=170us
  - --prefill-time=10us
# Fewer requests than a real sweep sends, to keep the demo short.
bench:
  num-prompts: ${7 * conc}
  num-warmups: ${conc}
