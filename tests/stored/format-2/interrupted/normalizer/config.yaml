model:
  _target_: altitude_normalizer.learner.PipelineLearner
  task: normalization
  window: 6
  embedding: 4
  normalizer:
    layers: 1
    units: 24
    dropout_rate: 0
    learning_rate: 0.004
    repeats: 6
    pretrain_epochs: 2
    epochs: 6
    refit_epochs: 5
  flagger:
    layers: 1
    units: 24
    dropout_rate: 0
    learning_rate: 0.003
    repeats: 4
    pretrain_epochs: 2
    epochs: 6
    refit_epochs: 6
  use_flagger: true
  use_conformer: true
  pretrain: true
  threshold: 0.5
  min_confidence: 0.3
  max_distance: 1
  distinct_pairs: true
  batch_size: 256
  anneal: true
  patience: 6
data:
  _target_: framework.tasks.files.read_splits
  task: normalization
  with_test: true
  limits:
    document_characters: null
    token_characters: null
    classes: null
    unpacked_bytes: null
    compression_ratio: null
  train: slang.norm
  val: null
  test: null
  format: null
  encoding: null
  delimiter: null
  quoted: null
  sheet: null
  header: null
  text_column: null
  label_column: null
  group_column: null
  label_separator: null
  skip_unlabelled: false
trainer:
  accelerator: auto
  devices: 1
  precision: 32-true
  max_epochs: null
  enable_progress_bar: true
logger: {}
callbacks: {}
split:
  val_fraction: 0.1
  train_fraction: 1.0
  folds: 5
  fold: null
  cross_validate: auto
limits:
  document_characters: null
  token_characters: null
  classes: null
  unpacked_bytes: null
  compression_ratio: null
seed: 0
test: true
refit: false
report: false
preprocess: null
teacher: null
unlabelled: null
output_dir: interrupted/normalizer
overwrite: false
resume: null
