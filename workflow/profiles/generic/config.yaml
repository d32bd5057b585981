# Any scheduler: edit the command, to which Snakemake appends a job script. This one is for PBS.
executor: cluster-generic
cluster-generic-submit-cmd: >-
  qsub -V -l select=1:ncpus={threads}:mem={resources.mem_mb}mb
  -l walltime=$(({resources.runtime} * 60))
cluster-generic-cancel-cmd: qdel
# Without a status command, a job that the scheduler kills outright is waited for forever.
# cluster-generic-status-cmd: ./my_status_script
jobs: 100
retries: 2
latency-wait: 60
