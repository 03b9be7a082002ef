executor: slurm
jobs: 100
local-cores: 2
cores: 4 # the most that one group of jobs asks for
retries: 2 # each doubles the job's memory and time
keep-going: true
latency-wait: 60
slurm-status-command: squeue # works with and without an accounting database

default-resources:
  mem_mb: 2000 * attempt
  runtime: 30 * attempt

# Submitting a job costs seconds, so short ones travel together.
groups:
  measure_dataset: prepare
  prepare_dataset: prepare
  split_dataset: prepare
  normalise_dataset: prepare
  rank_dataset: prepare
group-components:
  short: 8
