# @package _global_
# A job's objective is its task's: validation F1, for the built-in ones.
defaults:
  - override /hydra/sweeper: optuna

hydra:
  sweeper:
    direction: ${altitude.direction:${oc.select:model.task,classification}}
    n_trials: 20
    n_jobs: 1
    sampler:
      seed: 0
