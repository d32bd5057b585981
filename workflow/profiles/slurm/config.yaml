# Needs the `slurm` extra. Rules size their own memory and time, and ask for more on each retry.
executor: slurm
jobs: 100
retries: 2
latency-wait: 60
# Most clusters also want these:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
# A cluster without job accounting needs this one:
# slurm-status-command: squeue
