# @package _global_
# For long texts, when a tenth of a point is worth several times the time and memory.
defaults:
  - override /model: dropout

model:
  pair_window: 3
  length_power: 0.25
  dropout_rate: 0.65
  tolerance: 0.002
