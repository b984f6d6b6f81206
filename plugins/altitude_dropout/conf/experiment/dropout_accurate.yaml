# @package _global_
# For long texts, when the last tenths of a point are worth several times the time and memory.
defaults:
  - override /model: dropout

model:
  word_ngrams: 4
  tolerance: 0.001
