# @package _global_
# The published schedule and split too: days on a CPU. The paper also pre-trains for 500 epochs.
defaults:
  - normalizer_paper
  - _self_

refit: false
data:
  split: paper
model:
  normalizer: {pretrain_epochs: 250, epochs: 5000, learning_rate: 0.0005}
  flagger: {pretrain_epochs: 250, epochs: 5000, learning_rate: 0.0005}
  distinct_pairs: false
  anneal: false
  patience: 150
  min_confidence: 0
  max_distance: null
