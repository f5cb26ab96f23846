pools:
  # Add your partition and account.
  h200: {executor: slurm, gpus-per-node: 8, container: enroot}
