# @package _global_
# A classifier from the classes' names and descriptions, which unlabelled texts make better:
#   altitude train experiment=zero_shot classes=classes.csv unlabelled=pool.csv
# It learns from labelled rows too (data.train=FILE), and is scored on data.val and data.test.
defaults:
  - override /model: embedding
  - override /data: file
  - _self_
