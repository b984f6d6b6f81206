# @package _global_
# An Optuna search of the two regularizers: altitude train -m experiment=dropout_search data=...
defaults:
  - override /model: dropout
  - override /sweeper: optuna

test: false
hydra:
  sweeper:
    params:
      model.dropout_rate: interval(0.0, 0.95)
      model.l2: tag(log, interval(1, 1000))
