_target_: own_plugin.learners.LinearLearner
task: classification

optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  params: ???
  lr: 0.1
epochs: 3
data: loaders
dropout: 0.0
monitor: val/loss
mode: null
patience: null
scores: null
anything: null
notes_file: null
column: null
pretrained: null
rate_path: null
