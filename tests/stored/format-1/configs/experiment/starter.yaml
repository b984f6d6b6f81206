# @package _global_
# An English normalizer without labelled data or a download: the word list, generated noise, and the
# model-written chat sample. Its own validation scores are no evidence.
defaults:
  - override /model: ranker
  - override /data: chat_sample

model:
  language: en
  generated: 8000
  threshold: 0.5
