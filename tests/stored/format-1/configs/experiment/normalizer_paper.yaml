# @package _global_
# The published architecture, on a schedule that suits a CPU.
defaults:
  - override /model: normalizer
  - override /data: wnut2015

model:
  normalizer:
    units: 2000
    dropout_rate: 0.5
    learning_rate: 0.0015
    repeats: 8
    pretrain_epochs: [2, 22]
    epochs: 16
    refit_epochs: 12
  flagger:
    units: 1000
    dropout_rate: 0.75
    repeats: 5
    pretrain_epochs: [2, 50]
    epochs: 40
    refit_epochs: 30
  patience: 30
