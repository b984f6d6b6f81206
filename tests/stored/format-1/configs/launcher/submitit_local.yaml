# @package _global_
# Tries a Slurm sweep out on this machine.
defaults:
  - override /hydra/launcher: submitit_local

hydra:
  launcher:
    timeout_min: 120
