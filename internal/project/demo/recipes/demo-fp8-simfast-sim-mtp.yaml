engine: sim
args:
  - --weight-time=5ms
  - --decode-time=190us
  - --prefill-time=10us
  - --effect=KERNEL=new:-30% # the regression that the demo plants, by setting KERNEL
# Fewer requests than a real sweep sends, to keep the demo short.
bench:
  num-prompts: ${7 * conc}
  num-warmups: ${conc}
