# @package _global_
# Add hydra.launcher.partition=NAME.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    timeout_min: 120
    cpus_per_task: 4
    mem_gb: 8
