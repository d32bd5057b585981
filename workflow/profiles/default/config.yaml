# Snakemake reads this profile by itself, beside any that --profile names.
scheduler: greedy # the default solver is slow on thousands of small jobs
rerun-incomplete: true # resume an interrupted run
