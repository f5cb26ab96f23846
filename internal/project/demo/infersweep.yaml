# The simulated engine needs no GPU, so its jobs may run side by side.
pools:
  simfast: {executor: local, pack: true}
  simwide: {executor: local, pack: true}
  cluster:simwide: {executor: local, pack: true}
