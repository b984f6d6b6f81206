# @package _global_
# The cores are divided among the jobs that run at once.
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    n_jobs: 2
    batch_size: 1
