# @package _global_
# The paper's classifier: word counts and dropout, with next to no other regularization.
defaults:
  - override /model: dropout

model:
  dropout_rate: 0.5
  l2: 0.001  # the paper has none, and then no optimum on separable data at δ = 0
  nb_power: 0
  class_weight: none
  word_ngrams: 1
  char_ngrams: 0
  pair_window: 0
  length_power: 0
  counts: true
  min_count: 1
  tolerance: 0.001
